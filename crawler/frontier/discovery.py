"""Adds rows to the frontier."""

from collections.abc import Iterable
from itertools import filterfalse, islice
from typing import NamedTuple

from crawler.frontier.transaction import ROBOTS_WAVE, CrawlTransaction
from crawler.hashing import short_hash
from crawler.models import Crawl, CrawlUrl, Document, Kind, Outcome, Site
from crawler.models.frontier import NO_NOTES, Notes
from crawler.policy import scope
from crawler.policy.codes import Code
from crawler.policy.identity import key_of
from crawler.policy.scope import Verdict
from jobs.db.batches import batched
from jobs.outbound.urls import MAX_LENGTH, origin_of

MAX_OFFSITE_LINKS = 1000
MAX_LISTINGS = 500
MAX_CARRIED_OVER = 5000
# Pages that were never stored have rank 0; the others, the time when they were last checked.
START_RANK, LISTING_RANK = -2, -1


class Link(NamedTuple):
    url: str
    depth: int
    found_on: str = ""
    kind: str = Kind.PAGE
    notes: Notes = NO_NOTES


def add_links(tx: CrawlTransaction, links: Iterable[Link], *, wave: int | None = None) -> None:
    """Gives each URL a row, pending or skipped with its reason, unless it has one."""
    tx.flush()
    by_key: dict[int, Link] = {}
    depths: dict[str, int] = {}
    for link in sorted(links, key=lambda link: link.depth):
        if link.url not in depths:
            depths[link.url] = link.depth
            if tx.crawl.offsite_links < MAX_OFFSITE_LINKS or not _is_offsite(tx, link):
                by_key.setdefault(key_of(link.url), link)
    for keys in batched(list(by_key), 900):
        for key, depth in tx.rows.filter(key__in=keys).values_list("key", "depth"):
            link = by_key.pop(key)
            if link.depth < depth and tx.rules.depth_limit:
                _lower_depth(tx, key, link)
    rows = [row for key, link in by_key.items() if (row := _new_row(tx, key, link, wave))]
    _add(tx, rows)
    tx.plan.remember(depths)


def without_known(tx: CrawlTransaction, links: list[Link]) -> list[Link]:
    """Spares `add_links`, which needs the job's lock, the links whose rows are already there."""
    by_key = {key_of(url): url for url in {link.url for link in links}}
    for keys in batched(by_key, 900):
        rows = tx.rows.filter(key__in=keys).values_list("key", "depth")
        tx.plan.remember({by_key[key]: depth for key, depth in rows})
    firsts: dict[str, Link] = {}
    for link in sorted(links, key=lambda link: link.depth):
        firsts.setdefault(link.url, link)
    return [link for link in firsts.values() if is_news(tx, link.url, link.depth)]


def is_news(tx: CrawlTransaction, url: str, depth: int) -> bool:
    known = tx.plan.seen.get(url)
    return known is None or (depth < known and tx.rules.depth_limit is not None)


def _lower_depth(tx: CrawlTransaction, key: int, link: Link) -> None:
    """A redirect keeps its depth, so it can reach a page sooner than the links to it did."""
    row = tx.rows.filter(key=key)
    fields = {"depth": link.depth, "wave": max(tx.wave_of(link.depth), tx.crawl.wave)}
    row.update(**fields)
    if not tx.rules.judge(link.url, link.depth) and tx.reopen(row.filter(code=Code.DEPTH)):
        add_site(tx, origin_of(link.url))


def _is_offsite(tx: CrawlTransaction, link: Link) -> bool:
    return not tx.rules.scope.is_on_site(link.url) and _verdict(tx, link) is scope.OFFSITE


def _verdict(tx: CrawlTransaction, link: Link) -> Verdict | None:
    is_named = link.kind == Kind.START or (link.kind == Kind.RECHECK and not link.found_on)
    return None if is_named else tx.rules.judge(link.url, link.depth)


def _new_row(tx: CrawlTransaction, key: int, link: Link, wave: int | None) -> CrawlUrl | None:
    verdict = _verdict(tx, link)
    if verdict is scope.OFFSITE and tx.crawl.offsite_links >= MAX_OFFSITE_LINKS:
        return None
    row = CrawlUrl(key=key, url=link.url[: MAX_LENGTH + 1], kind=link.kind, depth=link.depth)
    row.found_on = link.found_on
    row.wave = max(tx.wave_of(link.depth) if wave is None else wave, tx.crawl.wave)
    if verdict is scope.OFFSITE:
        tx.crawl.offsite_links += 1
    elif len(origin_of(link.url)) < 300:
        row.origin = origin_of(link.url)
    if verdict:
        row.outcome, (row.code, row.reason) = Outcome.SKIPPED, verdict
    else:
        row.notes, row.rank = link.notes.as_json(), START_RANK if link.kind == Kind.START else 0
    return row


def _add(tx: CrawlTransaction, rows: list[CrawlUrl]) -> None:
    pending = [row for row in rows if row.outcome == Outcome.PENDING]
    if tx.crawl.known:
        _rank_by_age(tx, {row.key: row for row in pending if row.kind == Kind.PAGE})
    tx.add(rows)
    for origin in dict.fromkeys(row.origin for row in pending):
        add_site(tx, origin)


def _rank_by_age(tx: CrawlTransaction, rows: dict[int, CrawlUrl]) -> None:
    documents = Document.objects.filter(definition_id=tx.step.definition_id)
    for keys in batched(rows, 900):
        for key, at in documents.filter(key_hash__in=keys).values_list("key_hash", "checked_at"):
            rows[key].rank = int(at.timestamp() * 1000)


def robots_key(origin: str) -> int:
    return short_hash(f"robots {origin}")


def add_site(tx: CrawlTransaction, origin: str) -> None:
    if origin not in tx.sites:
        whole = tx.job.full or origin in tx.collection.state.get("false_validators", [])
        tx.sites[origin] = Site.objects.create(crawl=tx.crawl, origin=origin, fetch_whole=whole)
        place = {"url": f"{origin}/robots.txt", "origin": origin, "found_on": origin}
        row = CrawlUrl(key=robots_key(origin), kind=Kind.ROBOTS, depth=0, wave=ROBOTS_WAVE, **place)
        tx.add([row])


def add_listings(
    tx: CrawlTransaction, urls: Iterable[str], kind: str, found_on: str = "", nesting: int = 0
) -> None:
    """Sitemaps and feeds. One that the definition does not name must be on the crawl's site."""
    on_site = {url: not found_on or tx.rules.scope.is_on_site(url) for url in urls}
    allowed = list(filter(on_site.get, on_site))
    if kind == Kind.SITEMAP and (other := next(filterfalse(on_site.get, on_site), "")):
        tx.note(f"The sitemap {other[:200]} is on another site; allowed_hosts would add it")
    if not allowed:
        return
    by_key = {short_hash(f"listing {url}"): url for url in allowed if len(url) <= MAX_LENGTH}
    by_key = dict(islice(by_key.items(), MAX_LISTINGS + 1))
    for key in tx.rows.filter(key__in=by_key).values_list("key", flat=True):
        del by_key[key]
    room = MAX_LISTINGS - tx.crawl.listings
    if len(by_key) > room:
        tx.note(f"Only the first {MAX_LISTINGS} sitemaps and feeds were read")
    shared = {
        "kind": kind,
        "depth": 1,
        "found_on": found_on,
        "notes": Notes(nesting=nesting).as_json(),
    }
    shared |= {"wave": tx.crawl.wave, "rank": LISTING_RANK}
    rows = [
        CrawlUrl(key=key, url=url, origin=origin_of(url), **shared)
        for key, url in islice(by_key.items(), room)
    ]
    tx.crawl.listings += len(rows)
    _add(tx, rows)


def add_sitemaps_of(tx: CrawlTransaction, site: Site) -> None:
    if site.robots_read_at and not site.failure:
        urls = tx.rules.sitemaps_of(site.origin, tx.plan.robots_of(site))
        add_listings(tx, urls, Kind.SITEMAP, f"{site.origin}/robots.txt")


def add_folder(tx: CrawlTransaction, folder: str, start: int) -> None:
    """Widens the scope, and takes in links that another start page gave before this was known."""
    if tx.crawl.folders.get(folder, start + 1) <= start:
        return
    tx.crawl.folders[folder] = start
    tx.update_scope()
    tx.flush()
    outside = tx.rows.filter(outcome=Outcome.SKIPPED, code=scope.OUTSIDE_FOLDER.code)
    for row in outside.filter(url__contains=folder.rstrip("/").partition("/")[2]):
        if (verdict := tx.rules.judge(row.url, row.depth)) is None:
            tx.reopen(tx.rows.filter(pk=row.pk))
            add_site(tx, row.origin)
        elif verdict is not scope.OUTSIDE_FOLDER:
            tx.move(tx.rows.filter(pk=row.pk), Outcome.SKIPPED, *verdict)


def after_start_pages(tx: CrawlTransaction) -> None:
    """With the scope settled, adds what no page links to."""
    tx.crawl.starts_read = True
    for kind, urls in tx.rules.named_listings():
        add_listings(tx, urls, kind)
    for site in list(tx.sites.values()):
        add_sitemaps_of(tx, site)
    _carry_over(tx)


def _carry_over(tx: CrawlTransaction) -> None:
    """Takes up what a limit kept the last run from, or a large site would never be covered."""
    step = tx.step
    earlier = Crawl.objects.filter(step__definition_id=step.definition_id, step__name=step.name)
    last = earlier.filter(run=tx.crawl.run - 1).exclude(step__status="cancelled").first()
    if last is None or last.step.snapshot["config"]["start_urls"] != tx.plan.config.start_urls:
        return
    cut = last.urls.filter(outcome=Outcome.PENDING) | last.urls.filter(
        outcome=Outcome.SKIPPED, code=Code.LIMIT
    )
    rows = cut.filter(kind=Kind.PAGE).order_by("rank", "pk")
    if tx.wave_of(1):
        rows = rows.filter(rank=0)  # Stored pages are reached by links, in order of depth.
    links = [Link(*row) for row in rows.values_list("url", "depth", "found_on")[:MAX_CARRIED_OVER]]
    wanted = [link for link in links if not tx.rules.judge(link.url, link.depth)]
    add_links(tx, wanted, wave=tx.crawl.wave)

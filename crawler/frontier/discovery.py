"""Adds rows to the frontier."""

from collections.abc import Iterable
from itertools import filterfalse, islice
from typing import Any, NamedTuple

from crawler.frontier.transaction import ROBOTS_WAVE, Ledger
from crawler.hashing import short_hash
from crawler.models import Crawl, CrawlUrl, Document, Kind, Outcome, Site
from crawler.policy import listings, scope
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
    notes: dict[str, Any] | None = None


def add_links(ledger: Ledger, links: Iterable[Link], *, wave: int | None = None) -> None:
    """Gives each URL a row, pending or skipped with its reason, unless it has one."""
    ledger.flush()
    by_key: dict[int, Link] = {}
    depths: dict[str, int] = {}
    for link in sorted(links, key=lambda link: link.depth):
        if link.url not in depths:
            depths[link.url] = link.depth
            by_key.setdefault(key_of(link.url), link)
    for keys in batched(list(by_key), 900):
        for key, depth in ledger.rows.filter(key__in=keys).values_list("key", "depth"):
            link = by_key.pop(key)
            if link.depth < depth and ledger.rules.depth_limit:
                _raise_row(ledger, key, link)
    rows = [row for key, link in by_key.items() if (row := _new_row(ledger, key, link, wave))]
    _add(ledger, rows)
    ledger.plan.remember(depths)


def is_news(ledger: Ledger, url: str, depth: int) -> bool:
    known = ledger.plan.seen.get(url)
    return known is None or (depth < known and ledger.rules.depth_limit is not None)


def _raise_row(ledger: Ledger, key: int, link: Link) -> None:
    """A redirect keeps its depth, so it can reach a page sooner than the links to it did."""
    row = ledger.rows.filter(key=key)
    fields = {"depth": link.depth, "wave": max(ledger.wave_of(link.depth), ledger.crawl.wave)}
    row.update(**fields)
    if not ledger.rules.judge(link.url, link.depth) and ledger.reopen(row.filter(code="depth")):
        add_site(ledger, origin_of(link.url))


def _verdict(ledger: Ledger, link: Link) -> Verdict | None:
    if "@" in origin_of(link.url):
        return Verdict("bad_link", "The link holds a user name")
    if link.kind == Kind.START or (link.kind == Kind.RECHECK and not link.found_on):
        return None
    return ledger.rules.judge(link.url, link.depth)


def _new_row(ledger: Ledger, key: int, link: Link, wave: int | None) -> CrawlUrl | None:
    row = CrawlUrl(key=key, url=link.url[: MAX_LENGTH + 1], kind=link.kind, depth=link.depth)
    row.found_on = link.found_on
    row.wave = max(ledger.wave_of(link.depth) if wave is None else wave, ledger.crawl.wave)
    verdict = _verdict(ledger, link)
    if verdict is scope.OFFSITE:
        if ledger.crawl.offsite_links >= MAX_OFFSITE_LINKS:
            return None
        ledger.crawl.offsite_links += 1
    elif len(origin_of(link.url)) < 300:
        row.origin = origin_of(link.url)
    if verdict:
        row.outcome, (row.code, row.reason) = Outcome.SKIPPED, verdict
    else:
        row.notes, row.rank = link.notes, START_RANK if link.kind == Kind.START else 0
    return row


def _add(ledger: Ledger, rows: list[CrawlUrl]) -> None:
    pending = [row for row in rows if row.outcome == Outcome.PENDING]
    if ledger.crawl.known:
        _rank_by_age(ledger, {row.key: row for row in pending if row.kind == Kind.PAGE})
    ledger.add(rows)
    for origin in dict.fromkeys(row.origin for row in pending):
        add_site(ledger, origin)


def _rank_by_age(ledger: Ledger, rows: dict[int, CrawlUrl]) -> None:
    documents = Document.objects.filter(definition_id=ledger.step.definition_id)
    for keys in batched(rows, 900):
        for key, at in documents.filter(key_hash__in=keys).values_list("key_hash", "checked_at"):
            rows[key].rank = int(at.timestamp() * 1000)


def robots_key(origin: str) -> int:
    return short_hash(f"robots {origin}")


def add_site(ledger: Ledger, origin: str) -> None:
    if origin not in ledger.sites:
        ledger.sites[origin] = Site.objects.create(crawl=ledger.crawl, origin=origin)
        place = {"url": f"{origin}/robots.txt", "origin": origin, "found_on": origin}
        row = CrawlUrl(key=robots_key(origin), kind=Kind.ROBOTS, depth=0, wave=ROBOTS_WAVE, **place)
        ledger.add([row])


def add_listings(
    ledger: Ledger, urls: Iterable[str], kind: str, found_on: str = "", nesting: int = 0
) -> None:
    """Sitemaps and feeds. One that the definition does not name must be on the crawl's site."""
    on_site = {url: not found_on or ledger.rules.scope.is_on_site(url) for url in urls}
    allowed = list(filter(on_site.get, on_site))
    if kind == Kind.SITEMAP and (other := next(filterfalse(on_site.get, on_site), "")):
        ledger.note(f"The sitemap {other[:200]} is on another site; allowed_hosts would add it")
    if not allowed:
        return
    by_key = {short_hash(f"listing {url}"): url for url in allowed if len(url) <= MAX_LENGTH}
    by_key = dict(islice(by_key.items(), MAX_LISTINGS + 1))
    for key in ledger.rows.filter(key__in=by_key).values_list("key", flat=True):
        del by_key[key]
    room = MAX_LISTINGS - ledger.crawl.listings
    if len(by_key) > room:
        ledger.note(f"Only the first {MAX_LISTINGS} sitemaps and feeds were read")
    shared = {"kind": kind, "depth": 1, "found_on": found_on, "notes": {"nesting": nesting}}
    shared |= {"wave": ledger.crawl.wave, "rank": LISTING_RANK}
    rows = [
        CrawlUrl(key=key, url=url, origin=origin_of(url), **shared)
        for key, url in islice(by_key.items(), room)
    ]
    ledger.crawl.listings += len(rows)
    _add(ledger, rows)


def add_sitemaps_of(ledger: Ledger, site: Site) -> None:
    config = ledger.plan.config
    wanted = config.depth_limit is None if config.sitemaps is None else config.sitemaps
    if wanted and site.robots_read_at and not site.failure:
        urls = listings.absolute(ledger.plan.robots_of(site).sitemaps, site.origin)
        add_listings(ledger, urls, Kind.SITEMAP, f"{site.origin}/robots.txt")


def add_folder(ledger: Ledger, folder: str) -> None:
    """Widens the scope, and takes in links that another start page gave before this was known."""
    if folder in ledger.crawl.folders:
        return
    ledger.crawl.folders.append(folder)
    ledger.rules.scope.folders = tuple(ledger.crawl.folders)
    ledger.flush()
    outside = ledger.rows.filter(outcome=Outcome.SKIPPED, code=scope.OUTSIDE_FOLDER.code)
    for row in outside.filter(url__contains=folder.rstrip("/").partition("/")[2]):
        if (verdict := ledger.rules.judge(row.url, row.depth)) is None:
            ledger.reopen(ledger.rows.filter(pk=row.pk))
            add_site(ledger, row.origin)
        elif verdict is not scope.OUTSIDE_FOLDER:
            ledger.move(ledger.rows.filter(pk=row.pk), Outcome.SKIPPED, *verdict)


def after_start_pages(ledger: Ledger) -> None:
    """With the scope settled, adds what no page links to."""
    ledger.crawl.starts_read = True
    config = ledger.plan.config
    for urls, kind in ((config.sitemaps, Kind.SITEMAP), (config.feeds, Kind.FEED)):
        if isinstance(urls, list):
            add_listings(ledger, urls, kind)
    for site in list(ledger.sites.values()):
        add_sitemaps_of(ledger, site)
    _carry_over(ledger)


def _carry_over(ledger: Ledger) -> None:
    """Takes up what a limit kept the last run from, or a large site would never be covered."""
    step = ledger.step
    earlier = Crawl.objects.filter(step__definition_id=step.definition_id, step__name=step.name)
    last = earlier.filter(run=ledger.crawl.run - 1).exclude(step__status="cancelled").first()
    if last is None or last.step.snapshot["config"]["start_urls"] != ledger.plan.config.start_urls:
        return
    cut = last.urls.filter(outcome=Outcome.PENDING) | last.urls.filter(
        outcome="skipped", code="limit"
    )
    rows = cut.filter(kind=Kind.PAGE).order_by("rank", "pk")
    if ledger.wave_of(1):
        rows = rows.filter(rank=0)  # Only these are worth taking out of their turn.
    links = [Link(*row) for row in rows.values_list("url", "depth", "found_on")[:MAX_CARRIED_OVER]]
    wanted = [link for link in links if not ledger.rules.judge(link.url, link.depth)]
    add_links(ledger, wanted, wave=ledger.crawl.wave)

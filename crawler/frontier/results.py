"""Records a batch of readings: outcomes, documents, changes and new URLs, in one transaction."""

from datetime import timedelta

from crawler.documents import store
from crawler.frontier import discovery, duplicates, redirects, rewrites
from crawler.frontier.discovery import Link
from crawler.frontier.transaction import Ledger
from crawler.models import Content, CrawlUrl, Kind, Outcome
from crawler.pages.replies import Reading
from crawler.policy import robots, traps
from jobs.outbound.urls import MAX_LENGTH, origin_of

MAX_NESTING = 4
MAX_LOOKALIKES = 500
LOGGED_ONE_BY_ONE = 5


def record(ledger: Ledger, token: str, readings: list[Reading]) -> None:
    readings = _still_ours(token, readings)
    ledger.counts["requests"] += len(readings)
    ledger.counts["downloaded_bytes"] += sum(reading.size for reading in readings)
    pages = []
    for reading in readings:
        if reading.give_up:
            give_up(ledger, reading.row.origin, "host_down", reading.give_up)
        if reading.code == "sign_in":
            ledger.failure = reading.reason
        if reading.retryable and _retry_later(ledger, reading):
            continue
        if reading.row.kind == Kind.ROBOTS:
            _record_robots(ledger, reading)
        elif not reading.row.is_page:
            _record_listing(ledger, reading)
        elif reading.redirect:
            redirects.follow(ledger, reading)
        else:
            pages.append(reading)
    _record_pages(ledger, pages)
    if not ledger.crawl.starts_read:
        ledger.flush()
        if ledger.crawl.folders and not ledger.pending.filter(kind=Kind.START).exists():
            discovery.after_start_pages(ledger)


def _still_ours(token: str, readings: list[Reading]) -> list[Reading]:
    claimed = CrawlUrl.objects.filter(token=token, pk__in=[reading.row.pk for reading in readings])
    now = {pk: rest for pk, *rest in claimed.values_list("pk", "kind", "depth")}
    readings = [reading for reading in readings if reading.row.pk in now]
    for reading in readings:  # A start URL's redirect may have reached it meanwhile.
        reading.row.kind, reading.row.depth = now[reading.row.pk]  # type: ignore[assignment]
    return readings


def give_up(ledger: Ledger, origin: str, code: str, reason: str) -> None:
    """The site's remaining URLs fail as they are claimed, without a request."""
    site = ledger.sites.get(origin)
    if site and not site.failure:
        site.failure_code, site.failure = code, reason
        site.robots_read_at = site.robots_read_at or ledger.now
        site.save(update_fields=["failure_code", "failure", "robots_read_at"])
        ledger.log("error", reason)


def _retry_later(ledger: Ledger, reading: Reading) -> bool:
    row, config = reading.row, ledger.plan.config
    tries = row.note("tries")
    # A 429 says nothing about the page, so it gets more patience.
    if reading.give_up or tries >= config.retry_attempts * (2 if reading.status == 429 else 1):
        return False
    wait = min(config.retry_backoff * 2**tries, max(config.retry_backoff, timedelta(minutes=5)))
    fields = {"not_before": ledger.now + wait, "notes": (row.notes or {}) | {"tries": tries + 1}}
    ledger.rows.filter(pk=row.pk).update(token=None, **fields)
    ledger.log("warn", f"{row.url}: {reading.reason}. It will be tried again")
    return True


def _settle(ledger: Ledger, reading: Reading) -> None:
    ledger.settle(reading.row, reading.outcome, reading.code, reading.reason, reading.status)
    if reading.outcome == Outcome.FAILED and reading.row.kind != Kind.ROBOTS:
        ledger.log("warn", f"{reading.row.url}: {reading.reason}")


def _record_robots(ledger: Ledger, reading: Reading) -> None:
    row, site = reading.row, ledger.sites[reading.row.found_on]
    hops = row.note("hops")
    if reading.redirect and hops < robots.MAX_REDIRECTS and len(reading.redirect) <= MAX_LENGTH:
        place = {"url": reading.redirect, "origin": origin_of(reading.redirect)[:300]}
        ledger.rows.filter(pk=row.pk).update(token=None, notes={"hops": hops + 1}, **place)
        return
    _settle(ledger, reading)
    if (bar := reading.bars_the_site())[0]:
        if not site.robots_read_at:  # Otherwise the rules that we have still stand.
            give_up(ledger, site.origin, *bar)
        return
    site.robots, site.robots_read_at = reading.robots_text, ledger.now
    site.crawl_delay = ledger.plan.robots_of(site).crawl_delay
    site.save(update_fields=["robots", "robots_read_at", "crawl_delay"])
    if site.crawl_delay > ledger.rules.limits().delay:
        ledger.log("info", f"{site.origin} asks for {site.crawl_delay:g} s between requests")
    if ledger.crawl.starts_read:
        discovery.add_sitemaps_of(ledger, site)


def _record_listing(ledger: Ledger, reading: Reading) -> None:
    row = reading.row
    _settle(ledger, reading)
    if (nesting := row.note("nesting")) < MAX_NESTING:
        further = [reading.redirect] if reading.redirect else reading.sitemaps
        discovery.add_listings(ledger, further, row.kind, row.url, nesting + 1)
    discovery.add_links(ledger, links_of(ledger, reading))
    if reading.outcome == Outcome.STORED:
        ledger.log("info", f"Read the {row.kind} {row.url}")


def links_of(ledger: Ledger, reading: Reading) -> list[Link]:
    row = reading.row
    if row.kind == Kind.RECHECK or (row.is_page and not ledger.plan.config.follow_links):
        return []
    depth = row.depth + 1
    urls = [url for url in reading.links if discovery.is_news(ledger, url, depth)]
    if row.kind == Kind.SITEMAP:  # It may list a million pages of which we want one folder.
        urls = [url for url in urls if not ledger.rules.scope.judge(url)]
    notes = {"parent": reading.text} if reading.text else None
    return [Link(url, depth, row.url, notes=notes) for url in urls]


def _record_pages(ledger: Ledger, readings: list[Reading]) -> None:
    if not readings:
        return
    _add_stored_links(readings)
    for reading in readings:
        _check_for_trap(ledger, reading)
        if reading.row.kind == Kind.START and reading.outcome != Outcome.FAILED:
            _read_start_page(ledger, reading)
    # Settled first, as a page that is gone no longer makes a duplicate of another.
    for reading in readings:
        if reading.draft is None:
            _settle(ledger, reading)
    drafted = [reading for reading in readings if reading.draft]
    _store(ledger, drafted)
    for reading in drafted:
        _settle(ledger, reading)
    same = [
        r.stored.pk for r in readings if r.stored and r.outcome == Outcome.UNCHANGED and not r.draft
    ]
    if same:
        store.touch(ledger.plan.author, same)
        ledger.counts["unchanged"] += len(same)
    discovery.add_links(ledger, [link for r in readings for link in links_of(ledger, r)])
    _log_pages(ledger, readings)


def _add_stored_links(readings: list[Reading]) -> None:
    unmodified = {r.stored.pk: r for r in readings if r.stored and r.status == 304}
    for pk, links in Content.objects.filter(pk__in=unmodified).values_list("pk", "links"):
        unmodified[pk].links = links.split("\n") if links else []


def _check_for_trap(ledger: Ledger, reading: Reading) -> None:
    row, parent = reading.row, reading.row.note("parent", None)
    if not (reading.text and parent):
        return
    if pattern := traps.pattern(row.url, reading.text, row.found_on, traps.Text(*parent)):
        counts = ledger.crawl.lookalikes
        counts[pattern.key] = counts.get(pattern.key, 0) + 1
        if counts[pattern.key] > pattern.allowed:
            reading.skip("trap", pattern.reason).links = []
        if len(counts) > MAX_LOOKALIKES:
            del counts[min(counts, key=counts.get)]


def _read_start_page(ledger: Ledger, reading: Reading) -> None:
    row, config = reading.row, ledger.plan.config
    discovery.add_folder(ledger, reading.folder)
    discovery.add_listings(ledger, reading.sitemaps, Kind.SITEMAP, row.url)
    if config.feeds is not False and config.depth_limit != 1:
        discovery.add_listings(ledger, reading.feeds[:10], Kind.FEED, row.url)


def _store(ledger: Ledger, readings: list[Reading]) -> None:
    author = ledger.plan.author
    keys = [reading.draft.key for reading in readings if reading.draft]
    existing = store.find(author.definition_id, keys) if ledger.crawl.known else {}
    new = []
    for reading, key in zip(readings, keys, strict=True):
        if (old := existing.get(key)) and not old.removed_at:
            rewrites.screen(ledger, reading, old)
        else:
            new.append(reading)
    duplicates.drop_duplicates(ledger, new)
    written = store.write(author, [reading.draft for reading in readings if reading.draft])
    ledger.counts.update(written.values())
    for reading in readings:
        if reading.draft and written[reading.draft.key] == store.UNCHANGED:
            reading.outcome = Outcome.UNCHANGED


def _log_pages(ledger: Ledger, readings: list[Reading]) -> None:
    ledger.progress["current_url"] = readings[-1].row.url
    for reading in readings:
        if reading.bad_links:
            links = ", ".join(link[:200] for link in reading.bad_links[:5])
            ledger.log("warn", f"{reading.row.url} has links that are not valid URLs: {links}")
    read = [reading for reading in readings if reading.outcome != Outcome.FAILED]
    if len(read) > LOGGED_ONE_BY_ONE:
        ledger.log("info", f"Read {len(read)} pages, up to {read[-1].row.url}")
        return
    for reading in read:
        line = f"{reading.outcome.title()} {reading.row.url}"
        ledger.log("info", f"{line}: {reading.reason}" if reading.reason else line)

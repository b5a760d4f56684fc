"""Records a batch of results: outcomes, documents, changes and new URLs, in one transaction."""

from dataclasses import replace
from datetime import timedelta
from itertools import compress
from operator import not_

from django.db.models import F
from django.db.models.functions import Length

from crawler.documents import store
from crawler.frontier import discovery, duplicates, edits, redirects
from crawler.frontier.claims import RowResult
from crawler.frontier.discovery import Link
from crawler.frontier.transaction import CrawlTransaction
from crawler.models import Content, CrawlUrl, Kind, Notes, Outcome
from crawler.pages.rules import usual_sitemap
from crawler.policy import codes, robots, traps
from crawler.policy.codes import Code
from crawler.policy.identity import key_of
from jobs import db
from jobs.outbound.urls import MAX_LENGTH, origin_of

MAX_NESTING = 4
MAX_LOOKALIKES = 500
LOGGED_ONE_BY_ONE = 5


def record(tx: CrawlTransaction, token: str, results: list[RowResult]) -> None:
    results = _still_ours(token, results)
    tx.counts["requests"] += len(results)
    tx.counts["downloaded_bytes"] += sum(result.size for result in results)
    if flipped := [result.row.pk for result in results if result.rendered != result.row.rendered]:
        CrawlUrl.objects.filter(pk__in=flipped).update(rendered=~F("rendered"))
    # Pages with one text must see each other, to be found duplicates.
    db.take_turns(result.draft.text_hash for result in results if result.draft)
    # Storing and indexing is most of the work, and for most pages it needs no lock on the job.
    is_plain = [tx.crawl.starts_read and _is_plain(result) for result in results]
    links = _record_pages(tx, list(compress(results, is_plain)))
    if not tx.is_locked:
        links = discovery.without_known(tx, links)
    tx.lock()
    pages = []
    for result in compress(results, map(not_, is_plain)):
        if result.give_up:
            give_up(tx, result.row.origin, Code.HOST_DOWN, result.give_up)
        if result.code == Code.SIGN_IN:
            tx.failure = result.reason
        if result.retryable and not _is_a_guess(result) and _retry_later(tx, result):
            continue
        if result.kind == Kind.ROBOTS:
            _record_robots(tx, result)
        elif not result.is_page:
            _record_listing(tx, result)
        elif result.redirect:
            redirects.follow(tx, result)
        else:
            _check_for_trap(tx, result)
            pages.append(result)
    discovery.add_links(tx, links + _record_pages(tx, pages))
    if not tx.crawl.starts_read:
        tx.flush()
        if tx.crawl.folders and not tx.pending.filter(kind=Kind.START).exists():
            discovery.after_start_pages(tx)


def _is_plain(result: RowResult) -> bool:
    """Whether recording it changes only its own row and document."""
    is_read = result.outcome in (Outcome.STORED, Outcome.UNCHANGED)
    return is_read and result.kind in (Kind.PAGE, Kind.RECHECK) and not _trap_pattern(result)


def _still_ours(token: str, results: list[RowResult]) -> list[RowResult]:
    claimed = CrawlUrl.objects.filter(token=token, pk__in=[result.row.pk for result in results])
    now = {pk: (kind, depth) for pk, kind, depth in claimed.values_list("pk", "kind", "depth")}
    results = [result for result in results if result.row.pk in now]
    for result in results:  # A start URL's redirect may have reached it meanwhile.
        result.row.kind, result.row.depth = now[result.row.pk]
        result.kind = result.row.kind
    return results


def give_up(tx: CrawlTransaction, origin: str, code: str, reason: str) -> None:
    """The site's remaining URLs fail as they are claimed, without a request."""
    site = tx.sites.get(origin)
    if site and not site.failure:
        site.failure_code, site.failure = code, reason
        site.robots_read_at = site.robots_read_at or tx.now
        site.save(update_fields=["failure_code", "failure", "robots_read_at"])
        tx.log("error", reason)


def _retry_later(tx: CrawlTransaction, result: RowResult) -> bool:
    row, config = result.row, tx.plan.config
    tries = row.noted.tries
    # A 429 says nothing about the page, so it gets more patience.
    if result.give_up or tries >= config.retry_attempts * (2 if result.status == 429 else 1):
        return False
    wait = min(config.retry_backoff * 2**tries, max(config.retry_backoff, timedelta(minutes=5)))
    tx.ask_again(row, replace(row.noted, tries=tries + 1), not_before=tx.now + wait)
    tx.log("warn", f"{row.url}: {result.reason}. It will be tried again")
    return True


def _settle(tx: CrawlTransaction, result: RowResult) -> None:
    tx.settle(result.row, result.outcome, result.code, result.reason, result.status)
    if result.outcome == Outcome.FAILED and result.kind != Kind.ROBOTS and not _is_a_guess(result):
        tx.log("warn", f"{result.url}: {result.reason}")


def _is_a_guess(result: RowResult) -> bool:
    """The usual sitemap is asked for on the chance that it exists, which is no failure if not."""
    is_usual = result.kind == Kind.SITEMAP and result.url == usual_sitemap(result.row.origin)
    return is_usual and result.status is not None and result.status not in (429, 502, 503, 504)


def _record_robots(tx: CrawlTransaction, result: RowResult) -> None:
    row, site = result.row, tx.sites[result.row.found_on]
    hops = row.noted.hops
    if result.redirect and hops < robots.MAX_REDIRECTS and len(result.redirect) <= MAX_LENGTH:
        place = {"url": result.redirect, "origin": origin_of(result.redirect)[:300]}
        tx.ask_again(row, Notes(hops=hops + 1), **place)
        return
    _settle(tx, result)
    if failure := result.site_failure():
        if not site.robots_read_at:  # Otherwise the rules that we have still stand.
            give_up(tx, site.origin, *failure)
        return
    site.robots, site.robots_read_at = result.robots_text, tx.now
    site.crawl_delay = tx.plan.robots_of(site).crawl_delay
    site.save(update_fields=["robots", "robots_read_at", "crawl_delay"])
    if site.crawl_delay > tx.rules.limits().delay:
        tx.log("info", f"{site.origin} asks for {site.crawl_delay:g} s between requests")
    if tx.crawl.starts_read:
        discovery.add_sitemaps_of(tx, site)


def _record_listing(tx: CrawlTransaction, result: RowResult) -> None:
    row = result.row
    _settle(tx, result)
    if (nesting := row.noted.nesting) < MAX_NESTING:
        further = [result.redirect] if result.redirect else result.sitemaps
        discovery.add_listings(tx, further, row.kind, row.url, nesting + 1)
    discovery.add_links(tx, links_of(tx, result))
    if result.outcome == Outcome.STORED:
        tx.log("info", f"Read the {row.kind} {row.url}")


def links_of(tx: CrawlTransaction, result: RowResult) -> list[Link]:
    """Those of its links that may still need a row."""
    depth = result.row.depth + 1
    news = replace(result, links=[url for url in result.links if discovery.is_news(tx, url, depth)])
    own = result.row.noted
    is_suspect = own.old_marks or own.waiting_parent is not None or result.kind == Kind.START
    waiting = (
        result.draft.title if result.draft and result.code == Code.WAITING and is_suspect else None
    )
    notes = Notes(parent=result.text or (), waiting_parent=waiting)
    return [Link(url, depth, result.url, notes=notes) for url in tx.rules.links_of(news)]


def _record_pages(tx: CrawlTransaction, results: list[RowResult]) -> list[Link]:
    """Returns the links that they lead to."""
    if not results:
        return []
    results = edits.screen(tx, results)
    add_stored_links(results)
    for result in results:
        if result.kind == Kind.START and result.outcome != Outcome.FAILED:
            _read_start_page(tx, result)
    write_pages(tx, results)
    _log_pages(tx, results)
    return [link for result in results for link in links_of(tx, result)]


def write_pages(tx: CrawlTransaction, results: list[RowResult]) -> None:
    """Settles the rows, and stores or touches their documents."""
    drafted = [result for result in results if result.to_store]
    for result in results:  # First, as a page that is gone no longer makes a duplicate of another.
        if not result.to_store:
            _settle(tx, result)
    unchanged = [result for result in results if result.outcome == Outcome.UNCHANGED]
    tx.counts["unchanged"] += len(unchanged)
    earlier = tx.plan.earlier_steps
    if own := [r.stored.pk for r in unchanged if r.stored and r.stored.step not in earlier]:
        store.touch(tx.plan.author, own)
    duplicates.drop_duplicates(tx, [result for result in drafted if not result.stored])
    written = store.write(tx.plan.author, [draft for r in drafted if (draft := r.to_store)])
    tx.counts.update(written.values())
    for result in drafted:
        if result.to_store and written[result.to_store.key] == store.UNCHANGED:
            result.outcome = Outcome.UNCHANGED
        _settle(tx, result)


def add_stored_links(results: list[RowResult], shortest: int = 0) -> None:
    """The crawl goes on from a document's own links if its page was not sent, or may be a stub.

    Lists of fewer characters than `shortest` are left out.
    """
    unread = {
        result.stored.pk: result
        for result in results
        if result.stored
        and (result.status == 304 or result.code in codes.STUBS or result.row.noted.is_stub)
    }
    if not unread:
        return
    contents = Content.objects.filter(pk__in=unread)
    if shortest:
        contents = contents.alias(length=Length("links")).filter(length__gte=shortest)
    for pk, links in contents.values_list("pk", "links"):
        unread[pk].links = [*unread[pk].links, *filter(None, links.split("\n"))]


def _trap_pattern(result: RowResult) -> traps.Pattern | None:
    if not (result.text and (parent := result.row.noted.parent)):
        return None
    return traps.pattern(result.url, result.text, result.row.found_on, traps.Text(*parent))


def _check_for_trap(tx: CrawlTransaction, result: RowResult) -> None:
    pattern = _trap_pattern(result)
    if pattern and not (pattern.may_be_a_list and _lists_new_pages(tx, result)):
        counts = tx.crawl.lookalikes
        counts[pattern.key] = counts.get(pattern.key, 0) + 1
        if counts[pattern.key] > pattern.allowed and not result.stored:
            result.skip(Code.TRAP, pattern.reason).links = []
        if len(counts) > MAX_LOOKALIKES:
            del counts[min(counts, key=counts.get)]


def _lists_new_pages(tx: CrawlTransaction, result: RowResult) -> bool:
    """A list's pages all read alike if `content_selector` leaves the list itself out."""
    listed = (url for url in result.links[:900] if traps.leads_elsewhere(result.url, url))
    keys = {key_of(url) for url in listed if not tx.rules.scope.judge(url)}
    return tx.rows.filter(key__in=keys).count() < len(keys)


def _read_start_page(tx: CrawlTransaction, result: RowResult) -> None:
    discovery.add_folder(tx, result.folder, result.row.noted.start)
    for kind, urls in tx.rules.listings_of(result):
        discovery.add_listings(tx, urls, kind, result.url)


def _log_pages(tx: CrawlTransaction, results: list[RowResult]) -> None:
    for result in results:
        tx.progress["current_url"] = result.url
        if result.bad_links:
            links = ", ".join(link[:200] for link in result.bad_links[:5])
            tx.log("warn", f"{result.url} has links that are not valid URLs: {links}")
    read = [result for result in results if result.outcome != Outcome.FAILED]
    if len(read) > LOGGED_ONE_BY_ONE:
        tx.log("info", f"Read {len(read)} pages, up to {read[-1].url}")
        return
    for result in read:
        line = f"{result.outcome.title()} {result.url}"
        tx.log("info", f"{line}: {result.reason}" if result.reason else line)

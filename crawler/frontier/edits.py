"""Compares each page of a recrawl with its document, and decides whether it may be written now.

A page that still says most of what it said is written at once. One that was rewritten waits on its
row for the crawl's end, when `closing.verdict` can see what became of the other pages. A new page
may be a wall at another address, or belong to one. So it waits too if it is short, if a redirect or
a rewritten page led to it, or if a start page is waiting.
"""

from dataclasses import asdict, replace
from typing import Any

from django.utils.http import parse_http_date_safe

from crawler.documents import store
from crawler.documents.store import Draft
from crawler.frontier.claims import RowResult
from crawler.frontier.transaction import CrawlTransaction
from crawler.models import Document, Kind, Outcome
from crawler.policy import stubs, varying_links
from crawler.policy.codes import Code
from crawler.search.text import plain_text

LONGEST_WALL = 3000  # Characters. A longer new page is stored at once.
WAITS = "It is stored when the crawl ends, if the site proves to be itself"


def screen(tx: CrawlTransaction, results: list[RowResult]) -> list[RowResult]:
    """Returns the results less those whose pages are to be asked for again."""
    if not tx.crawl.known:
        return results
    keys = [result.draft.key for result in results if result.draft]
    documents = store.find(tx.plan.author.definition_id, keys)
    waiting_starts = tx.rows.filter(kind=Kind.START, code=Code.WAITING)
    any_new = len(keys) > sum(not document.removed_at for document in documents.values())
    start_waits = any_new and waiting_starts.exists()
    kept = []
    for result in results:
        if draft := result.draft:
            old = documents.get(draft.key)
            result.stored = old = None if old is None or old.removed_at else old
            if old is None or old.gone:  # A page that comes back need not be what it was.
                _screen_new_page(tx, result, draft, start_waits)
            elif old.step in tx.plan.earlier_steps:
                result.outcome = Outcome.UNCHANGED if result.to_store else result.outcome
            elif (old.title, old.text_hash) != (draft.title, draft.text_hash):
                _screen_edit(tx, result, draft, old)
            elif old.content_hash != draft.content_hash and _is_asked_again(tx, result, draft, old):
                continue
        kept.append(result)
    return kept


def _screen_new_page(
    tx: CrawlTransaction, result: RowResult, draft: Draft, start_waits: bool
) -> None:
    text, parent_title = stubs.Text(draft.title, draft.text), result.row.noted.waiting_parent
    is_suspect = start_waits or result.redirected or parent_title is not None
    if result.to_store and (is_suspect or len(text.body) < LONGEST_WALL):
        _wait(tx, result, draft, marks=stubs.new_marks_of(text, draft.url))
        if parent_title == draft.title:  # A parked domain links to copies of itself without end.
            result.links = []


def _screen_edit(tx: CrawlTransaction, result: RowResult, draft: Draft, old: Document) -> None:
    says_noindex = result.code == Code.NOINDEX
    if not (result.to_store or says_noindex):
        return
    before = stubs.Text(old.title, plain_text(old.content_markdown))
    after = stubs.Text(draft.title, draft.text)
    # Other selectors, or another extractor, may well keep a small part of the same page. So may
    # a wall, which is told by its password field or its noindex.
    may_be_a_wall = result.has_password_field or says_noindex
    is_excerpt = (
        old.recipe != draft.recipe and not may_be_a_wall and stubs.is_excerpt(before, after)
    )
    # A rendered page has lost words, along with a request that used not to fail.
    failed, failed_before = (set(page.metadata.get("failed_requests", ())) for page in (draft, old))
    lacks_data = bool(failed - failed_before) and stubs.share_kept(before.body, after.body) < 1
    if not lacks_data and (is_excerpt or not stubs.is_rewrite(before, after)):
        _check_validators(tx, result, draft, old)
        return
    is_stub = stubs.is_stub(before, after, has_password_field=result.has_password_field)
    is_stub |= lacks_data
    if says_noindex and not is_stub and stubs.share_kept(before.body, after.body) >= 0.5:
        return
    _check_validators(tx, result, draft, old)
    _wait(
        tx,
        result,
        None if says_noindex else draft,
        marks=stubs.new_marks_of(after, draft.url),
        old_marks=stubs.marks_of(before, draft.url),
        sample=stubs.sample_of(after),
        old_sample=stubs.sample_of(before),
        is_stub=is_stub or says_noindex,
    )
    if stubs.became_not_found(before, after):
        result.skip(Code.SOFT_404, "A soft 404: it says that nothing is here")


def _wait(tx: CrawlTransaction, result: RowResult, draft: Draft | None, **notes: Any) -> None:
    fields = asdict(draft) if draft else None
    tx.write_notes(result.row, replace(result.row.noted, draft=fields, **notes))
    result.outcome, result.code, result.reason = Outcome.STORED, Code.WAITING, WAITS


def _is_asked_again(tx: CrawlTransaction, result: RowResult, draft: Draft, old: Document) -> bool:
    """For a page whose words are the same. A second response shows which of its links vary."""
    if not result.to_store or old.recipe != draft.recipe:
        return False
    stored, varying = old.content_markdown, old.content.varying_links
    targets, first = varying_links.targets_of(draft.markdown), result.row.noted.link_targets
    if first:
        varying = varying | varying_links.learn(first, targets)
        store.note_varying_links(old, varying)
    if varying_links.are_equal(stored, draft.markdown, varying):
        result.draft = replace(draft, markdown=stored, anchors=old.content.anchors or ())
    elif not first and targets and targets != varying_links.targets_of(stored):
        tx.ask_again(result.row, replace(result.row.noted, link_targets=targets))
        return True
    else:
        _check_validators(tx, result, draft, old)
    return False


def _looks_unmodified(old: Document, draft: Draft) -> bool:
    """Whether the server could have answered 304. It would to a date that went back, too."""
    was, now = map(parse_http_date_safe, (old.last_modified, draft.last_modified))
    is_older = not draft.etag and was is not None and now is not None and now < was
    pairs = (old.etag, draft.etag), (old.last_modified, draft.last_modified)
    return is_older or any(before and before == after for before, after in pairs)


def _check_validators(tx: CrawlTransaction, result: RowResult, draft: Draft, old: Document) -> None:
    """For a changed page. If it kept its validator, the site's other pages may be stale too."""
    is_spot_check = not result.conditional_on and old.recipe == draft.recipe
    is_missed = is_spot_check and _looks_unmodified(old, draft)
    if is_missed and not tx.sites[result.row.origin].fetch_whole:
        tx.lock()
        site = tx.sites[result.row.origin]
        site.fetch_whole = True
        site.save(update_fields=["fetch_whole"])
        tx.collection.state.setdefault("false_validators", []).append(site.origin)
        tx.collection.save(update_fields=["state"])
        tx.note(
            f"{result.url} changed with no new ETag or later Last-Modified, so from now on "
            f"every page of {site.origin} is fetched whole"
        )

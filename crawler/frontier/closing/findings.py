"""What each URL's outcome says about the document that the crawl could not refresh."""

from collections.abc import Iterator

from django.db.models import QuerySet

from crawler.documents import removals, store
from crawler.documents.removals import Evidence, Finding
from crawler.frontier.transaction import CrawlTransaction
from crawler.models import CrawlUrl, Document, Outcome
from crawler.pages.replies import MAX_HOPS, PASSING_TROUBLE
from crawler.policy import codes, link_rules
from crawler.policy.codes import Code
from jobs.db.batches import batched

_READ = (Outcome.STORED, Outcome.UNCHANGED)


def unchecked(tx: CrawlTransaction) -> Iterator[tuple[Document, CrawlUrl | None]]:
    """The step's documents that this run has not confirmed, each with its row if it has one."""
    documents = removals.owned_by(tx.plan.author).filter(checked_at__lt=tx.crawl.began_at)
    documents = documents.only("key", "key_hash", "title", "text_hash")
    for batch in batched(documents.iterator(), 900):
        rows = {row.key: row for row in tx.rows.filter(key__in=[d.key_hash for d in batch])}
        yield from ((document, rows.get(document.key_hash)) for document in batch)


def was_asked(row: CrawlUrl) -> bool:
    """Silence is never evidence: a page that the crawl did not ask for says nothing."""
    return row.outcome != Outcome.PENDING and row.code not in codes.NOT_ASKED


def finding_of(tx: CrawlTransaction, document: Document, row: CrawlUrl) -> Finding:
    if row.code in codes.REDIRECTS:
        return _finding_of_redirect(tx, document, row)
    if row.code in (Code.GONE, Code.NOINDEX):
        return Finding(Evidence.GONE, row.reason)
    if row.code == Code.SOFT_404:
        return Finding(Evidence.MISSING, row.reason)
    if _is_failing(row):
        return Finding(Evidence.FAILING, row.reason)
    return Finding(Evidence.UNCLEAR, row.reason, row.noted.draft)


def hops_from(rows: QuerySet[CrawlUrl], row: CrawlUrl) -> list[CrawlUrl]:
    """The row, and those that its redirects lead through. The last may be a redirect still."""
    hops = [row]
    while hops[-1].code in codes.REDIRECTS and len(hops) <= MAX_HOPS:
        if (target := rows.filter(key=hops[-1].noted.target).first()) is None:
            break
        hops.append(target)
    return hops


def _finding_of_redirect(tx: CrawlTransaction, document: Document, row: CrawlUrl) -> Finding:
    *hops, end = hops_from(tx.rows, row)
    is_permanent = all(hop.code == Code.MOVED for hop in hops or [end])
    if end.code == Code.SIGN_IN_PAGE or link_rules.is_sign_in_url(end.url):
        return Finding(Evidence.UNCLEAR, f"The site wants a sign-in. {row.reason}")
    if _is_failing(end):
        return Finding(Evidence.FAILING, f"{row.reason}: {end.reason}")
    is_dead_end = end.code in (Code.GONE, Code.SOFT_404)
    title, text_hash = _page_at(tx, end)
    is_same_text = text_hash == document.text_hash
    if is_permanent and is_same_text and end.outcome in _READ:
        return Finding(Evidence.MOVED, row.reason)
    if is_permanent:
        has_moved = is_dead_end or end.outcome != Outcome.FAILED
        return Finding(Evidence.GONE if has_moved else Evidence.UNCLEAR, row.reason)
    has_moved = is_dead_end or is_same_text or title == document.title
    return Finding(Evidence.MISSING if has_moved else Evidence.UNCLEAR, row.reason)


def _page_at(tx: CrawlTransaction, row: CrawlUrl) -> tuple[str | None, int]:
    """The title and the text's hash of the page that this run read there, as far as known."""
    if row.noted.draft:
        draft = store.Draft(**row.noted.draft)
        return draft.title, draft.text_hash
    documents = removals.present(tx.step.definition_id).filter(key_hash=row.key)
    page = documents.values_list("title", "text_hash").first() if row.outcome in _READ else None
    return page or (row.noted.title, row.noted.text)


def _is_failing(row: CrawlUrl) -> bool:
    status = row.status_code
    return row.outcome == Outcome.FAILED and (
        not status or status >= 500 or status in PASSING_TROUBLE
    )

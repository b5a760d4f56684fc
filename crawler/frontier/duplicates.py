"""One page is one document, however many URLs serve it."""

from collections import defaultdict
from collections.abc import Iterable

from crawler.documents import store
from crawler.documents.store import Draft
from crawler.frontier.ledger import Ledger
from crawler.frontier.reading import Reading
from crawler.models import Document, Kind, Outcome
from crawler.policy.identity import identity

# A row with one of these codes says that its document has no place any more.
LEAVING = ("gone", "moved", "noindex", "follow_only")
OUT_OF_SCOPE = ("offsite", "excluded", "not_included", "folder", "link_rule")

Page = Document | Draft


def drop_duplicates(ledger: Ledger, readings: list[Reading]) -> None:
    """For readings of pages that have no document yet. The losers are turned to skipped."""
    drafts = [(reading, reading.draft) for reading in readings if reading.draft]
    rivals = standing_documents(ledger, [draft.text_hash for _, draft in drafts])
    for reading, draft in sorted(drafts, key=lambda pair: _preference(pair[1])):
        rival = next((page for page in rivals[draft.text_hash] if _are_same(page, draft)), None)
        if isinstance(rival, Document) and _gives_way(ledger, rival, draft):
            _replace(ledger, rival, draft)
            rivals[draft.text_hash].remove(rival)
        elif rival:
            reading.skip("duplicate", f"The same content as {rival.url}")
            ledger.rows.filter(pk=reading.row.pk).update(notes={"text": draft.text_hash})
            continue
        rivals[draft.text_hash].append(draft)


def standing_documents(ledger: Ledger, text_hashes: Iterable[int]) -> dict[int, list[Page]]:
    """The documents with these texts, less those that this crawl has found to be leaving."""
    documents = list(
        Document.objects.filter(
            definition_id=ledger.step.definition_id, text_hash__in=list(text_hashes)
        )
    )
    found: dict[int, list[Page]] = defaultdict(list)
    if not documents:
        return found
    ledger.flush()
    rows = ledger.rows.filter(key__in=[document.key_hash for document in documents])
    codes = dict(rows.values_list("key", "code"))
    for document in documents:
        present = document.action == "crawl" and not (document.removed_at or document.gone)
        code = codes.get(document.key_hash)
        if code is None and (verdict := ledger.rules.scope.judge(document.key)):
            code = verdict.code if ledger.crawl.starts_read else None
        if present and not document.held and code not in (*LEAVING, *OUT_OF_SCOPE):
            found[document.text_hash].append(document)
    return found


def _canonical(page: Page) -> str:
    return identity(page.metadata.get("canonical_url") or page.url)


def _are_same(one: Page, other: Page) -> bool:
    """For pages with the same text."""
    return one.title == other.title or _canonical(one) == _canonical(other)


def _preference(page: Page) -> tuple[bool, int, str]:
    return _canonical(page) != page.url, len(page.url), page.url


def _gives_way(ledger: Ledger, rival: Document, draft: Draft) -> bool:
    """A document from an earlier run keeps its place. Within a run, order must not decide."""
    return rival.created_at >= ledger.crawl.began_at and _preference(draft) < _preference(rival)


def _replace(ledger: Ledger, rival: Document, draft: Draft) -> None:
    reason = f"The same content as {draft.url}"
    row = ledger.rows.filter(key=rival.key_hash).exclude(kind=Kind.ROBOTS)
    if ledger.move(row, Outcome.SKIPPED, "duplicate", reason, notes={"text": draft.text_hash}):
        ledger.counts["added"] -= 1
    store.remove([rival.pk], reason, ledger.job.pk)

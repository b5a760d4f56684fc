"""One page is one document, however many URLs serve it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet

from crawler.documents import removals, store
from crawler.documents.store import Draft
from crawler.frontier.transaction import Ledger
from crawler.models import CrawlUrl, Document, Kind, Outcome
from crawler.pages.replies import Reading
from crawler.policy.identity import identity

# A row with one of these codes says that its document has no place any more.
LEAVING = ("gone", "moved", "noindex", "follow_only")
OUT_OF_SCOPE = ("offsite", "excluded", "not_included", "folder", "link_rule")

Page = Document | Draft


def drop_duplicates(ledger: Ledger, readings: list[Reading]) -> None:
    """For readings of pages that have no document yet. The losers are turned to skipped."""
    drafts = [(reading, reading.draft) for reading in readings if reading.draft]
    texts = _documents_with(ledger, [draft.text_hash for _, draft in drafts])
    # Most texts are new, and spare the long filter.
    taken = set(texts.values_list("text_hash", flat=True).distinct())
    alike = _alike([draft for _, draft in drafts if draft.text_hash in taken])
    rivals = standing_documents(ledger, taken, alike) if taken else defaultdict(list)
    former = _former_duplicates(ledger, readings)
    for reading, draft in sorted(drafts, key=lambda pair: _preference(pair[1])):
        rival = next((page for page in rivals[draft.text_hash] if _are_same(page, draft)), None)
        if isinstance(rival, Document) and _gives_way(ledger, rival, draft):
            _replace(ledger, rival, draft)
            rivals[draft.text_hash].remove(rival)
        elif rival or reading.row.key in former:
            reason = f"The same content as {rival.url}" if rival else former[reading.row.key]
            reading.skip("duplicate", reason)
            notes = {"text": draft.text_hash, "title": None if rival else draft.title}
            ledger.rows.filter(pk=reading.row.pk).update(notes=notes)
            continue
        rivals[draft.text_hash].append(draft)


def _former_duplicates(ledger: Ledger, readings: list[Reading]) -> dict[int, str]:
    """Their document may be about to get the same edit. If not, the closing asks for them again."""
    keys = [reading.row.key for reading in readings if not reading.row.note("orphan")]
    # A crawl that ends at a limit would never come back for them.
    limited = 0 < ledger.plan.config.max_pages <= ledger.crawl.known or ledger.job.seconds_left
    if not ledger.crawl.known or not keys or limited:
        return {}
    rows = ledger.rows_of_other_runs.filter(key__in=keys, code="duplicate")
    return dict(rows.values_list("key", "reason"))


def is_orphan(row: CrawlUrl, standing: list[Page]) -> bool:
    """Whether no document repeats this duplicate. One that was only presumed has a title."""
    return not any(row.note("title", None) in (None, page.title) for page in standing)


def merge_with_edited(ledger: Ledger) -> bool:
    """A new page gives way to a document that got the same text later in the run."""
    if not ledger.crawl.known:
        return False
    documents, began = removals.present(ledger.step.definition_id), ledger.crawl.began_at
    edited = documents.filter(action="crawl", created_at__lt=began, changed_at__gte=began)
    twins = edited.filter(text_hash=OuterRef("text_hash"))
    for new in documents.filter(Exists(twins), created_at__gte=began, step=ledger.step.name):
        olds = edited.filter(_alike([new]), text_hash=new.text_hash)
        if old := next((old for old in olds if _are_same(old, new)), None):
            _replace(ledger, new, old)
    return False


def standing_documents(
    ledger: Ledger, text_hashes: Iterable[int], *conditions: Q
) -> dict[int, list[Page]]:
    """The documents with these texts, less those that this crawl has found to be leaving."""
    documents = list(_documents_with(ledger, text_hashes).filter(*conditions))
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


def _documents_with(ledger: Ledger, text_hashes: Iterable[int]) -> QuerySet[Document]:
    own = Document.objects.filter(definition_id=ledger.step.definition_id)
    return own.filter(text_hash__in=list(text_hashes))


def _canonical(page: Page) -> str:
    return identity(page.metadata.get("canonical_url") or page.url)


def _are_same(one: Page, other: Page) -> bool:
    """For pages with the same text."""
    return one.title == other.title or _canonical(one) == _canonical(other)


def _alike(pages: Sequence[Page]) -> Q:
    """What `_are_same` could hold for. One paywall's text may stand under thousands of titles."""
    urls = {url for p in pages for url in (_canonical(p), p.metadata.get("canonical_url")) if url}
    titles = {page.title for page in pages}
    return Q(title__in=titles) | Q(url__in=urls) | Q(metadata__canonical_url__in=urls)


def _preference(page: Page) -> tuple[bool, int, str]:
    return _canonical(page) != page.url, len(page.url), page.url


def _gives_way(ledger: Ledger, rival: Document, draft: Draft) -> bool:
    """A document from an earlier run keeps its place. Within a run, order must not decide."""
    return rival.created_at >= ledger.crawl.began_at and _preference(draft) < _preference(rival)


def _replace(ledger: Ledger, rival: Document, winner: Page) -> None:
    reason = f"The same content as {winner.url}"
    row = ledger.rows.filter(key=rival.key_hash).exclude(kind=Kind.ROBOTS)
    if ledger.move(row, Outcome.SKIPPED, "duplicate", reason, notes={"text": winner.text_hash}):
        ledger.counts["added"] -= 1
    store.remove([rival.pk], reason, ledger.job.pk)

"""One page is one document, however many URLs serve it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet

from crawler.documents import removals, store, temporary
from crawler.documents.store import Draft
from crawler.frontier.claims import RowResult
from crawler.frontier.transaction import CrawlTransaction
from crawler.models import CrawlUrl, Document, Doubt, Notes, Outcome, TemporaryDocument
from crawler.policy import codes
from crawler.policy.codes import Code
from crawler.policy.duplicates import are_same, canonical_of, preference
from jobs.db.batches import batched

Page = Document | Draft


def drop_duplicates(tx: CrawlTransaction, results: list[RowResult]) -> None:
    """For results of pages that have no document yet. The losers are turned to skipped."""
    drafts = [(result, result.draft) for result in results if result.draft]
    if temporary.uuid_of(tx.step.definition_id):
        # Where each URL was asked for by name, each is answered.
        _drop_temporary_duplicates(tx, drafts if tx.plan.config.follow_links else [])
        return
    texts = _documents_with(tx, [draft.text_hash for _, draft in drafts])
    # Most texts are new, and spare the long filter.
    taken = set(texts.values_list("text_hash", flat=True).distinct())
    alike = _alike([draft for _, draft in drafts if draft.text_hash in taken])
    rivals = standing_documents(tx, taken, alike) if taken else defaultdict(list)
    former = _former_duplicates(tx, results)
    for result, draft in sorted(drafts, key=lambda pair: preference(pair[1], tx.rules.scope)):
        rival = next((page for page in rivals[draft.text_hash] if are_same(page, draft)), None)
        if isinstance(rival, Document) and _gives_way(tx, rival, draft):
            _replace(tx, rival, draft)
            rivals[draft.text_hash].remove(rival)
        elif rival or result.row.key in former:
            reason = f"The same content as {rival.url}" if rival else former[result.row.key]
            result.skip(Code.DUPLICATE, reason)
            title, orphan = None if rival else draft.title, result.row.noted.orphan
            tx.write_notes(result.row, Notes(text=draft.text_hash, title=title, orphan=orphan))
            continue
        rivals[draft.text_hash].append(draft)


def _drop_temporary_duplicates(tx: CrawlTransaction, drafts: list[tuple[RowResult, Draft]]) -> None:
    """The first page stays, as the caller may have collected it already."""
    hashes = [draft.text_hash for _, draft in drafts]
    earlier = TemporaryDocument.objects.filter(job=tx.job, text_hash__in=hashes)
    urls = {
        (text, title): url for text, title, url in earlier.values_list("text_hash", "title", "url")
    }
    for result, draft in sorted(drafts, key=lambda pair: preference(pair[1], tx.rules.scope)):
        if (url := urls.setdefault((draft.text_hash, draft.title), draft.url)) != draft.url:
            result.skip(Code.DUPLICATE, f"The same content as {url}")
            tx.write_notes(result.row, Notes(orphan=True))  # So that it is not asked for again.


def _former_duplicates(tx: CrawlTransaction, results: list[RowResult]) -> dict[int, str]:
    """The reasons, by key, of those that were duplicates in earlier runs and are presumed so still.

    The original may be about to get the same edit. If it does not, `reopen_orphans` asks for the
    duplicate again.
    """
    keys = [result.row.key for result in results if not result.row.noted.orphan]
    # A crawl that ends at a limit would never come back for them.
    limited = 0 < tx.plan.config.max_pages <= tx.crawl.known or tx.job.seconds_left
    if not tx.crawl.known or not keys or limited:
        return {}
    rows = tx.rows_of_other_runs.filter(key__in=keys, code=Code.DUPLICATE)
    return dict(rows.values_list("key", "reason"))


def reopen_orphans(tx: CrawlTransaction) -> None:
    """A duplicate is needed after all if the document that it repeated has changed or gone."""
    rows = tx.rows.filter(outcome=Outcome.SKIPPED, code=Code.DUPLICATE)
    for batch in batched([row for row in rows.only("notes") if not row.noted.orphan], 500):
        standing = standing_documents(tx, [row.noted.text for row in batch])
        if orphans := [row.pk for row in batch if _is_orphan(row, standing[row.noted.text])]:
            tx.reopen(rows.filter(pk__in=orphans), notes=Notes(orphan=True).as_json())
            tx.crawl.fetching = True


def _is_orphan(row: CrawlUrl, standing: list[Page]) -> bool:
    """Whether no document has this duplicate's text, and its title if the row noted one."""
    return not any(row.noted.title in (None, page.title) for page in standing)


def merge_with_edited(tx: CrawlTransaction) -> None:
    """A new page gives way to a document that got the same text later in the run."""
    documents, began = removals.present(tx.step.definition_id), tx.crawl.began_at
    edited = documents.filter(action="crawl", created_at__lt=began, changed_at__gte=began)
    twins = edited.filter(text_hash=OuterRef("text_hash"))
    for new in documents.filter(Exists(twins), created_at__gte=began, step=tx.step.name):
        olds = edited.filter(_alike([new]), text_hash=new.text_hash)
        if old := next((old for old in olds if are_same(old, new)), None):
            _replace(tx, new, old)


def standing_documents(
    tx: CrawlTransaction, text_hashes: Iterable[int], *conditions: Q
) -> dict[int, list[Page]]:
    """The documents with these texts, less those that this crawl has found to be leaving."""
    documents = list(_documents_with(tx, text_hashes).filter(*conditions))
    found: dict[int, list[Page]] = defaultdict(list)
    if not documents:
        return found
    tx.flush()
    rows = tx.rows.filter(key__in=[document.key_hash for document in documents])
    found_as = dict(rows.values_list("key", "code"))
    # One more temporary redirect settles that these have moved.
    doubts = Doubt.objects.filter(pk__in=[document.pk for document in documents])
    moving = {doubt.pk for doubt in doubts.filter(missing_runs__gte=removals.RUNS_OF_DOUBT - 1)}
    for document in documents:
        present = document.action == "crawl" and not (document.removed_at or document.gone)
        code = found_as.get(document.key_hash)
        if code is None and (verdict := tx.rules.scope.judge(document.key)):
            code = verdict.code if tx.crawl.starts_read else None
        present &= not (document.pk in moving and code == Code.REDIRECT)
        if present and not document.held and code not in codes.LEAVING:
            found[document.text_hash].append(document)
    return found


def _documents_with(tx: CrawlTransaction, text_hashes: Iterable[int]) -> QuerySet[Document]:
    own = Document.objects.filter(definition_id=tx.step.definition_id)
    return own.filter(text_hash__in=list(text_hashes))


def _alike(pages: Sequence[Page]) -> Q:
    """Narrows a query to what `are_same` might accept, as thousands of pages may share a text."""
    urls = {url for p in pages for url in (canonical_of(p), p.metadata.get("canonical_url")) if url}
    titles = {page.title for page in pages}
    return Q(title__in=titles) | Q(url__in=urls) | Q(metadata__canonical_url__in=urls)


def _gives_way(tx: CrawlTransaction, rival: Document, draft: Draft) -> bool:
    """A document from an earlier run keeps its place, except against an earlier start URL."""
    ours, theirs = (preference(page, tx.rules.scope) for page in (draft, rival))
    if rival.created_at >= tx.crawl.began_at:
        return ours < theirs
    return ours[0] < theirs[0] and tx.is_current


def _replace(tx: CrawlTransaction, rival: Document, winner: Page) -> None:
    reason = f"The same content as {winner.url}"
    tx.flush()
    row = tx.rows.filter(key=rival.key_hash, outcome__in=(Outcome.STORED, Outcome.UNCHANGED))
    is_new = rival.created_at >= tx.crawl.began_at
    for outcome in row.filter(code="").values_list("outcome", flat=True):
        counted = "changed" if outcome == Outcome.STORED else "unchanged"
        tx.counts["added" if is_new else counted] -= 1
    notes = Notes(text=winner.text_hash).as_json()
    tx.move(row.filter(code=""), Outcome.SKIPPED, Code.DUPLICATE, reason, notes=notes)
    tx.counts["removed"] += not is_new
    store.remove([rival.pk], reason, tx.job.pk)

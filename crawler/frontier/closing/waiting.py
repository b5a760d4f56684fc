"""Refuses or writes the pages that `edits` left waiting for the crawl's end."""

from collections.abc import Iterable

from django.db.models import QuerySet

from crawler.documents import removals, store
from crawler.frontier import results
from crawler.frontier.claims import RowResult
from crawler.frontier.closing import findings
from crawler.frontier.transaction import REFUSED_BY_DATABASE, CrawlTransaction
from crawler.models import CrawlUrl, Document, Notes, Outcome
from crawler.policy import stubs
from crawler.policy.codes import Code
from jobs.db.batches import batched

BATCH = 100
CUT_SHORT = "The crawl ended before this page could be trusted"


def rows(tx: CrawlTransaction) -> QuerySet[CrawlUrl]:
    return tx.rows.filter(outcome=Outcome.STORED, code=Code.WAITING)


def refuse_stubs(tx: CrawlTransaction) -> None:
    """Fails the rewrites that are stubs by themselves, or have turned into the same as others."""
    rewrites = tx.rows.filter(code__in=(Code.WAITING, Code.ERROR_PAGE, Code.NOTICE))
    rewrites = rewrites.filter(
        outcome__in=(Outcome.STORED, Outcome.FAILED), notes__has_key="old_marks"
    )
    marked = list(rewrites.values_list("pk", "notes__old_marks", "notes__marks"))
    if not marked:
        return
    confirmed = removals.owned_by(tx.plan.author).filter(checked_at__gte=tx.crawl.began_at)
    many = max(min(stubs.MANY, len(marked) + confirmed.count()), 2)  # A run may ask for only two.
    shared = stubs.shared_marks(((old, new) for _, old, new in marked), many)
    alike = {pk for pk, _, new in marked if not shared.isdisjoint(new)}
    # A wall may vary a few words. Pages made from one template were nearly the same before, too.
    now = dict(rewrites.values_list("pk", "notes__sample"))
    before = dict(rewrites.values_list("pk", "notes__old_sample"))
    alike |= stubs.shared_samples(now, many, 0.8) - stubs.shared_samples(before, many, 0.4)
    alone = rows(tx).filter(notes__has_key="is_stub").values_list("pk", flat=True)
    _refuse(tx, alike, Code.NOTICE, "It suddenly shows the same as other pages")
    _refuse(tx, list(alone), Code.ERROR_PAGE, "It has turned into a stub")


def refuse_rewrites(tx: CrawlTransaction, reason: str) -> None:
    ids = list(rows(tx).filter(notes__has_key="old_marks").values_list("pk", flat=True))
    _refuse(tx, ids, Code.UNCONFIRMED, f"It was rewritten, while {reason}")


def refuse_copies_of_stubs(tx: CrawlTransaction) -> None:
    """A new page is not stored if it is what stands in the place of a known one."""
    new_pages = rows(tx).exclude(notes__has_key="old_marks")
    if not new_pages.exists():
        return
    refused = tx.rows.filter(outcome=Outcome.FAILED, notes__has_key="old_marks")
    marks: set[int] = set()
    for old, new in refused.values_list("notes__old_marks", "notes__marks"):
        marks |= {*new} - {*old} - stubs.BLANK
    ids = [pk for pk, own in new_pages.values_list("pk", "notes__marks") if marks & {*own}]
    for document, row in findings.unchecked(tx):
        if row and row.code == Code.REDIRECT:
            end = findings.hops_from(tx.rows, row)[-1]
            draft = None if end.noted.old_marks else end.noted.draft
            if (
                draft
                and draft["title"] != document.title
                and len(draft["markdown"]) < stubs.LONGEST_STUB
            ):
                ids.append(end.pk)
    _refuse(tx, ids, Code.NOTICE, "It shows what has taken the place of other pages")


def drop(tx: CrawlTransaction, reason: str) -> None:
    tx.move(rows(tx), Outcome.FAILED, Code.UNCONFIRMED, f"Not stored: {reason}", notes=None)


def write_some(tx: CrawlTransaction, size: int) -> bool:
    """Returns whether more may be waiting."""
    batch = list(map(RowResult.of, rows(tx).order_by("pk")[:size]))
    keys = [result.row.key for result in batch]
    current = Document.objects.current().filter(definition_id=tx.step.definition_id)
    documents = {document.key_hash: document for document in current.filter(key_hash__in=keys)}
    for result in batch:
        result.draft = store.Draft(**(result.row.noted.draft or {}))
        result.status, result.stored = result.row.status_code, documents.get(result.row.key)
    tx.rows.filter(pk__in=[result.row.pk for result in batch]).update(notes=None)
    results.write_pages(tx, batch)
    return len(batch) == size


def fail_next(tx: CrawlTransaction) -> None:
    row = rows(tx).earliest("pk")
    tx.settle(row, Outcome.FAILED, Code.UNSTORABLE, REFUSED_BY_DATABASE, row.status_code)
    tx.write_notes(row, Notes())


def _refuse(tx: CrawlTransaction, ids: Iterable[int], code: Code, reason: str) -> None:
    """Each row keeps its draft, which a person may yet accept, and its reason quotes that."""
    for batch in batched(ids, BATCH):
        for row in rows(tx).filter(pk__in=batch):
            draft = row.noted.draft
            says = f'"{" ".join(store.Draft(**draft).text.split())[:160]}"' if draft else "noindex"
            tx.settle(row, Outcome.FAILED, code, f"{reason}, and says {says}", row.status_code)
        tx.flush()

"""Applies a run's evidence that documents are gone, unless there is too much to believe."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from django.db import transaction
from django.db.models import QuerySet

from crawler.documents import store
from crawler.models import Collection, Document
from jobs.db import batches

BATCH = 200


def present(definition_id: str) -> QuerySet[Document]:
    return Document.objects.current().filter(definition_id=definition_id, gone=False)


def held(definition_id: str = "") -> QuerySet[Document]:
    documents = Document.objects.filter(held=True)
    return documents.filter(definition_id=definition_id) if definition_id else documents


def is_too_many(definition_id: str, ids: set[int], *, among: int | None = None) -> bool:
    """More than half, of all or of `among`, the number there were when the run began.

    Those held earlier count too, or they would slip out a few at a time.
    """
    if not ids:
        return False
    suspects = ids | set(held(definition_id).values_list("pk", flat=True))
    return len(suspects) * 2 > (among or present(definition_id).count())


@transaction.atomic(savepoint=False)
def apply(reasons: Mapping[int, str], job_id: int | None, *, hold: bool, keep: bool) -> int:
    """Removes up to a `BATCH` of documents by id, or holds them, or keeps them marked as gone.

    Those that are held already stay so. Returns how many were removed or marked as gone.
    """
    by_reason = defaultdict(list)
    for document in store.locked(Document.objects.current_among(reasons).only("held")):
        if not document.held:
            by_reason[reasons[document.pk]].append(document.pk)
    for reason, ids in by_reason.items():
        Document.objects.filter(pk__in=ids).update(removal_reason=reason, held=hold, gone=False)
    if hold:
        return 0
    return _carry_out([pk for ids in by_reason.values() for pk in ids], job_id, keep=keep)


def _carry_out(ids: list[int], job_id: int | None, *, keep: bool) -> int:
    if keep:
        return Document.objects.filter(pk__in=ids).update(held=False, gone=True)
    return store.remove(ids, job_id=job_id)


def confirm(definition_id: str) -> int:
    """Carries out the removals that were held, each as its own step's `keep_removed` says."""
    keepers = Collection.objects.filter(definition_id=definition_id, keep_removed=True)
    keeping = set(keepers.values_list("step", flat=True))

    @transaction.atomic(savepoint=False)
    def settle(ids: list[int]) -> int:
        documents = list(store.locked(held().filter(pk__in=ids).only("step")))
        _carry_out([d.pk for d in documents if d.step in keeping], None, keep=True)
        _carry_out([d.pk for d in documents if d.step not in keeping], None, keep=False)
        return len(documents)

    return _in_batches(held(definition_id), settle)


def delete(documents: QuerySet[Document]) -> int:
    """Removes any number of documents at someone's request. They stay restorable."""
    current = documents.filter(removed_at=None)
    return _in_batches(current, lambda ids: store.remove(ids, "deleted by hand"))


def restore(documents: QuerySet[Document]) -> int:
    return _in_batches(documents.exclude(removed_at=None), store.restore)


def _in_batches(documents: QuerySet[Document], act: Callable[[list[int]], int]) -> int:
    total = 0
    for batch in batches.by_id(documents.only("pk"), BATCH):
        with batches.turn():
            total += act([document.pk for document in batch])
    return total


def dismiss(definition_id: str) -> int:
    """Keeps the held documents. A later run that still finds them gone holds them again."""
    return held(definition_id).update(held=False, removal_reason="")

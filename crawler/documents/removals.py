"""The one guard between what a run could not read and the stored documents.

Crawls and connectors hand in their findings. What is known is acted on, unless there is too much
of it to believe. Anything else leaves the document as it is, and in the end asks a person.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from crawler import models
from crawler.documents import store
from crawler.models import Document, Doubt
from jobs.db import batches

BATCH = 200
RUNS_OF_DOUBT = 3


class Evidence(Enum):
    GONE = auto()  # The site says so, as with a 404.
    MOVED = auto()  # The site says so, and the same text is stored at the new address.
    MISSING = auto()  # It seems so, as with a soft 404. Three runs in a row make it certain.
    UNCLEAR = auto()  # Something else stands in the page's place, or the page is refused.
    FAILING = auto()  # The server is in trouble, as with a 503 or a timeout.


@dataclass(frozen=True)
class Finding:
    evidence: Evidence
    reason: str
    # The fields of a `Draft`: what the page says now, should a person accept that.
    draft: dict[str, Any] | None = None

    @property
    def says_gone(self) -> bool:
        return self.evidence in (Evidence.GONE, Evidence.MISSING)


def present(definition_id: str) -> QuerySet[Document]:
    return Document.objects.current().filter(definition_id=definition_id, gone=False)


def owned_by(author: store.Author) -> QuerySet[Document]:
    return present(author.definition_id).filter(step=author.step, action=author.action)


def held(definition_id: str = "") -> QuerySet[Document]:
    documents = Document.objects.filter(held=True)
    return documents.filter(definition_id=definition_id) if definition_id else documents


def is_too_many(author: store.Author, ids: Collection[int], began: datetime) -> bool:
    """Whether removing these would take over half of a step's documents, now or over time.

    Losses count against the most that the step ever had, so that a series of runs cannot remove
    what one run could not.
    """
    if not ids:
        return False
    own = owned_by(author)
    before = own.filter(created_at__lt=began).count()
    step = models.Collection.objects.filter(definition_id=author.definition_id, step=author.step)
    step.filter(peak__lt=before).update(peak=before)
    peak = max(step.values_list("peak", flat=True), default=before)
    earlier = set(own.filter(doubt__hold=Doubt.Hold.MANY).values_list("pk", flat=True))
    new = len(set(ids) - earlier)
    return new * 2 > before or (own.count() - len(earlier) - new) * 2 < peak


@transaction.atomic(savepoint=False)
def apply(
    findings: Mapping[int, Finding], job_id: int, *, too_many: bool = False, keep: bool = False
) -> Counter[str]:
    """Applies a completed run's findings to up to a `BATCH` of documents, by id.

    Returns how many of them are now `removed`, or marked as gone under `keep`, and `held`.
    """
    doubts, going = [], defaultdict(list)
    for doubt in _doubts_about(findings):
        finding = findings[doubt.pk]
        if not doubt.runs or (doubt.job_id or 0) < job_id:  # A job that is retried counts once.
            doubt.runs += 1
            doubt.missing_runs = (
                doubt.missing_runs + 1 if finding.evidence is Evidence.MISSING else 0
            )
            doubt.job_id = job_id
        doubt.draft = finding.draft
        if doubt.hold == Doubt.Hold.SITE:
            doubt.hold = ""
        is_certain = finding.evidence is Evidence.GONE or doubt.missing_runs >= RUNS_OF_DOUBT
        loses_nothing = finding.evidence is Evidence.MOVED
        if loses_nothing or (is_certain and not doubt.hold and not too_many):
            going[finding.reason].append(doubt.pk)
            continue
        if is_certain:
            doubt.hold = doubt.hold or Doubt.Hold.MANY
        elif not doubt.missing_runs and doubt.runs >= RUNS_OF_DOUBT:
            doubt.hold = doubt.hold or Doubt.Hold.PAGE
        doubts.append(doubt)
    _save(doubts, findings)
    removed = sum(_remove(ids, reason, job_id, keep) for reason, ids in going.items())
    return Counter(removed=removed, held=sum(bool(doubt.hold) for doubt in doubts))


@transaction.atomic(savepoint=False)
def hold_for_now(findings: Mapping[int, Finding], job_id: int) -> None:
    """For a site that is not itself. A person may accept it; no run is counted against a page."""
    # An outage shows nothing that could be accepted.
    doubts = _doubts_about([pk for pk in findings if findings[pk].evidence is not Evidence.FAILING])
    for doubt in doubts:
        if doubt.hold in ("", Doubt.Hold.SITE):
            doubt.hold, doubt.job_id, doubt.draft = (
                Doubt.Hold.SITE,
                job_id,
                findings[doubt.pk].draft,
            )
    _save([doubt for doubt in doubts if doubt.hold == Doubt.Hold.SITE], findings)


def release_site_holds(author: store.Author, unless: Collection[int]) -> None:
    """Ends what `hold_for_now` did to a step's documents, other than these."""
    documents = held(author.definition_id).filter(step=author.step, doubt__hold=Doubt.Hold.SITE)
    _in_batches(documents, lambda ids: store.release([pk for pk in ids if pk not in unless]))


def _doubts_about(ids: Collection[int]) -> list[Doubt]:
    """One for each of these current documents, which it locks."""
    documents = list(store.locked(Document.objects.current_among(ids).only("pk")))
    earlier = Doubt.objects.in_bulk(list(ids))
    return [earlier.get(document.pk) or Doubt(pk=document.pk) for document in documents]


def _save(doubts: list[Doubt], findings: Mapping[int, Finding]) -> None:
    store.doubt(doubts, {pk: finding.reason for pk, finding in findings.items()})


def _remove(ids: list[int], reason: str, job_id: int | None, keep: bool) -> int:
    return (store.mark_gone if keep else store.remove)(ids, reason, job_id)


def confirm(documents: QuerySet[Document]) -> Counter[str]:
    """Accepts what runs found for those that are held.

    Returns how many were `replaced` by their new text, `removed`, or `marked gone`.
    """
    keepers = models.Collection.objects.filter(keep_removed=True)
    keeping = set(keepers.values_list("definition_id", "step"))
    done: Counter[str] = Counter()

    @transaction.atomic
    def accept(ids: list[int]) -> int:
        for document in store.locked(held().filter(pk__in=ids).select_related("doubt")):
            doubt, keep = document.doubt, (document.definition_id, document.step) in keeping
            if doubt.draft:
                store.write(
                    store.Author.who_wrote(document, doubt.job_id), [store.Draft(**doubt.draft)]
                )
            else:
                _remove([document.pk], document.removal_reason, doubt.job_id, keep)
            done["replaced" if doubt.draft else "marked gone" if keep else "removed"] += 1
        return len(ids)

    _forget_peaks(documents.filter(held=True))
    _in_batches(documents.filter(held=True), accept)
    return done


def dismiss(documents: QuerySet[Document]) -> int:
    """Keeps those that are held as they are. Later runs that find the same hold them again."""
    return _in_batches(documents.filter(held=True), store.release)


def delete(documents: QuerySet[Document]) -> int:
    """Removes any number of documents at someone's request. They stay restorable."""
    current = documents.filter(removed_at=None)
    _forget_peaks(current)
    return _in_batches(current, lambda ids: store.remove(ids, "deleted by hand"))


def restore(documents: QuerySet[Document]) -> int:
    return _in_batches(documents.exclude(removed_at=None), store.restore)


def _forget_peaks(documents: QuerySet[Document]) -> None:
    """What a person removes is not a loss that `is_too_many` should count."""
    definitions = set(documents.order_by().values_list("definition_id", flat=True).distinct())
    models.Collection.objects.filter(definition_id__in=definitions).update(peak=0)


def _in_batches(documents: QuerySet[Document], act: Callable[[list[int]], int]) -> int:
    total = 0
    for batch in batches.by_id(documents.only("pk"), BATCH):
        with batches.turn():
            total += act([document.pk for document in batch])
    return total

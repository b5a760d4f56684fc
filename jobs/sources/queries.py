"""Finding sources and their runs, for every interface."""

from uuid import UUID

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Value, When

from jobs.errors import NotFound, Refused
from jobs.models import ACTIVE, Job, Source, Status
from jobs.utils.text import storable

# A managed definition is only ever one of the first three; clients may ask for the others.
STATUSES = ["pending", "running", "paused", "scheduled", "completed", "failed", "cancelled"]


def get(source_id: UUID | str) -> Source:
    key = _as_uuid(source_id)
    source = Source.objects.select_related("definition").filter(pk=key).first() if key else None
    if source is None:
        raise NotFound(f"No source has the id {source_id}")
    return source


def find(reference: str) -> Source:
    """By id, or by a name or URL that only one source has."""
    if _as_uuid(reference):
        return get(reference)
    text = storable(reference)
    found = list(Source.objects.filter(Q(name=text) | Q(url__in=[text, f"{text}/"]))[:2])
    if not found:
        raise NotFound(f"No source has the id, name or URL {reference!r}")
    if len(found) > 1:
        raise Refused(f"Several sources match {reference!r}; give an id")
    return found[0]


def get_by_definition(definition_id: str) -> Source:
    source = managed().filter(definition=storable(definition_id)).first()
    if source is None:
        raise NotFound(f"No source manages a job with the id {definition_id!r}")
    return source


def matching(search: str = "", enabled: bool | None = None) -> QuerySet[Source]:
    sources = Source.objects.order_by("name", "pk")
    if search := storable(search, 200).strip():
        sources = sources.filter(Q(name__icontains=search) | Q(url__icontains=search))
    return sources if enabled is None else sources.filter(enabled=enabled)


def failing(sources: QuerySet[Source]) -> QuerySet[Source]:
    failed = Q(failure_count__gt=0) | Q(current_retry_count__gt=0)
    return sources.filter(failed, enabled=True, paused=False)


def managed(status: str = "", search: str = "") -> QuerySet[Source]:
    """The sources that have a definition. `status` is a comma-separated list."""
    sources = matching(search).exclude(definition=None)
    if not (statuses := set(status.lower().replace(",", " ").split())):
        return sources
    if unknown := statuses - set(STATUSES):
        raise Refused(f"Unknown status {min(unknown)!r}; use {', '.join(STATUSES)}")
    runs = Job.objects.filter(definition_id=OuterRef("definition"), parent=None)
    stopped = Q(enabled=False) | Q(paused=True) | Exists(runs.filter(status=Status.PAUSED))
    current = Case(
        When(stopped, then=Value("paused")),
        When(Exists(runs.filter(status=Status.RUNNING)), then=Value("running")),
        default=Value("pending"),
    )
    return sources.alias(status=current).filter(status__in=statuses)


def executions(source: Source) -> QuerySet[Job]:
    """Its runs, newest first."""
    runs = Job.objects.filter(definition_id=source.definition_id or "", parent=None)
    return runs.filter(Q(run_number__gt=0) | Q(status__in=ACTIVE)).order_by("-pk")


def _as_uuid(value: UUID | str) -> UUID | None:
    try:
        return UUID(str(value))
    except ValueError:
        return None

"""Which definitions need someone's attention, and why."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Case, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce
from django.db.models.lookups import GreaterThan

from jobs import db, registry
from jobs.models import FINISHED, Job, JobDefinition, Status
from jobs.models.jobs import count_in
from jobs.queries import progress_count
from jobs.utils import cron


def _most_failed() -> Q:
    pairs = ((f"failed_{thing}", f"completed_{thing}") for thing in sorted(registry.counted_things))
    return reduce(or_, (Q(GreaterThan(*map(progress_count, pair))) for pair in pairs))


@dataclass(frozen=True)
class Concern:
    definition_id: str
    name: str
    code: str  # "blocked", "failed", "stale" or "failing_pages"
    reason: str
    job_id: int | None

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def concerns(definition_id: str = "") -> list[Concern]:
    """The chief concern of each enabled definition that has one, or of this one."""
    definitions = JobDefinition.objects.filter(enabled=True)
    if definition_id:
        definitions = definitions.filter(pk=definition_id)
    now = db.now()
    paused = Job.objects.filter(status=Status.PAUSED, parent=None)
    blocking = dict(paused.values_list("definition_id", "pk"))
    overdue = definitions.filter(next_run_at__lt=now).exclude(schedule="")
    # Most are well, and reading every history would take a second on a large install.
    suspects = {*blocking, *overdue.values_list("pk", flat=True), *_ended_badly(definitions)}
    rows = _with_history(definitions.filter(pk__in=suspects).order_by("name", "pk"), blocking)
    ids = {row[key] for row in rows for key in ("last", "good", "paused", "second_miss")}
    needed = Job.objects.only("status", "error", "progress", "created_at", "finished_at")
    jobs = needed.annotate(most_failed=_most_failed()).in_bulk(ids - {None})
    found = []
    for row in rows:
        if reason := next(_reasons(row, jobs, now), None):
            found.append(Concern(row["pk"], row["name"], *reason))
    return found


def _ended_jobs() -> QuerySet[Any]:
    """For a subquery: the ids of a definition's, newest first."""
    own = Job.objects.filter(definition_id=OuterRef("pk"), parent=None).order_by("-pk").values("pk")
    # Excluding statuses, rather than naming them, keeps the planner on the definition's index.
    return own.exclude(status__in=set(Status) - set(FINISHED))


def _ended_badly(definitions: QuerySet[JobDefinition]) -> list[str]:
    """Those whose latest job did anything but complete with most of its pages read."""
    verdict = Case(When(~Q(status=Status.COMPLETED) | _most_failed(), then=True), default=False)
    latest = Subquery(_ended_jobs().values(bad=verdict)[:1])
    return list(definitions.alias(bad=latest).filter(bad=True).values_list("pk", flat=True))


def _with_history(
    definitions: QuerySet[JobDefinition], blocking: dict[str, int]
) -> list[dict[str, Any]]:
    """Each definition, with the ids of the jobs that tell how it is doing."""
    ended = _ended_jobs()
    ran = ended.exclude(status__in=[Status.SKIPPED, Status.CANCELLED])
    misses = ended.filter(trigger="schedule", pk__gt=Coalesce(OuterRef("good"), 0))
    own = ["pk", "name", "origin", "schedule", "next_run_at", "spec__timezone"]
    rows = (
        definitions.annotate(good=Subquery(ran.exclude(status=Status.FAILED)[:1]))
        .annotate(last=Subquery(ran[:1]), second_miss=Subquery(misses[1:2]))
        .values(*own, "good", "last", "second_miss")
    )
    return [{**row, "paused": blocking.get(row["pk"])} for row in rows]


def _reasons(
    row: dict[str, Any], jobs: dict[int, Any], now: datetime
) -> Iterator[tuple[str, str, int | None]]:
    last, good, miss = (jobs.get(row[key]) for key in ("last", "good", "second_miss"))
    due = row["next_run_at"]
    if row["paused"] and (due or row["origin"] == JobDefinition.Origin.SOURCE):
        yield "blocked", f"Job {row['paused']} is paused, which blocks its schedule", row["paused"]
    if last and last.status == Status.FAILED:
        yield "failed", f"Its last job failed: {last.error}", last.pk
    # Slots that were skipped while the good run was still under way do not count.
    if due and miss and not (good and good.finished_at and miss.created_at < good.finished_at):
        yield "stale", "Two scheduled slots have passed without a good run", miss.pk
    overdue = due and due < now and row["schedule"]
    if overdue and cron.next_slot(row["schedule"], row["spec__timezone"], due) < now:
        yield "stale", "Two scheduled slots have passed with no worker to start them", None
    if last and last.most_failed:
        failed = count_in(last.progress, "failed")
        tried = failed + count_in(last.progress, "completed")
        yield "failing_pages", f"{failed:,} of {tried:,} pages failed in its last job", last.pk

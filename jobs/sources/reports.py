"""How a source is doing, as the command, the pages and the API tell it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import OuterRef, Subquery

from jobs.models import ACTIVE, Job, JobDefinition, Source, Status
from jobs.sources import fields, schedule
from jobs.utils import cron

_ENDED = (Status.COMPLETED, Status.FAILED, Status.CANCELLED)


@dataclass
class Report:
    source: Source
    due_at: datetime | None = None
    active_job: Job | None = None
    last_job: Job | None = None

    @cached_property
    def interval(self) -> schedule.Interval | None:
        return None if self.source.schedule else schedule.interval(self.source)

    @property
    def next_run_at(self) -> datetime | None:
        """While a run is under way, the time at which it came due: its end decides the next."""
        if self.status == "paused":
            return None
        return self.due_at or (self.active_job.created_at if self.active_job else None)

    @property
    def status(self) -> str:
        if not self.source.should_run:
            return "paused"
        return self.active_job.status if self.active_job else "pending"

    @property
    def health(self) -> str:
        source = self.source
        conditions = {
            "waiting": not source.url,
            "disabled": not source.enabled,
            "paused": self.status == "paused",
            "failing": source.failure_count,
            "retrying": source.current_retry_count,
            "new": not source.has_completed_run,
        }
        return next((word for word, holds in conditions.items() if holds), "healthy")

    @property
    def reasons(self) -> list[str]:
        """Why it runs when it does."""
        source = self.source
        if self.interval:
            reasons = list(self.interval.reasons)
        else:
            reasons = [f"Its own schedule: {cron.in_words(source.schedule)} ({source.timezone})"]
        if source.current_retry_count:
            reasons.append(
                f"Retry {source.current_retry_count} of {source.max_retries} comes first"
            )
        return reasons

    def as_source(self) -> dict[str, Any]:
        source = self.source
        names = ["id", *fields.NAMES, "external", "failure_count", "created_at", "updated_at"]
        return {name: getattr(source, name) for name in names} | {
            "definition_id": source.definition_id,
            "health": self.health,
            "interval_minutes": self.interval and self.interval.minutes,
            "interval_reasons": self.reasons,
            "next_run_at": self.next_run_at,
            "last_job_id": self.last_job and self.last_job.pk,
            "last_result": self.last_job and self.last_job.summary(),
        }

    def as_job(self) -> dict[str, Any]:
        """The managed definition, in the words of the clients that call it a job."""
        source, last, latest = self.source, self.last_job, self.active_job or self.last_job
        names = ["url", "failure_count", "last_failure_at", "backoff_until", "max_retries"]
        names += ["retry_backoff_seconds", "current_retry_count", "created_at", "updated_at"]
        return {name: getattr(source, name) for name in names} | {
            "id": source.definition_id,
            "source_id": source.pk,
            "source_name": str(source),
            "status": self.status,
            "interval_minutes": self.interval and self.interval.minutes,
            "interval_type": self.interval.type if self.interval else "cron",
            "schedule": source.schedule,
            "next_run_at": self.next_run_at,
            "schedule_enabled": True,
            "is_paused": self.status == "paused",
            "auto_managed": True,
            "priority": schedule.TIERS[source.priority].queue_priority,
            "started_at": latest and latest.started_at,
            "completed_at": latest and latest.finished_at,
            "error_message": (last and last.error) or None,
        }


def of(source: Source) -> Report:
    return of_many([source])[0]


def of_many(sources: Iterable[Source]) -> list[Report]:
    """In two queries, however many there are."""
    reports = [Report(source) for source in sources]
    by_id = {r.source.definition_id: r for r in reports if r.source.definition_id}
    runs = Job.objects.filter(definition_id=OuterRef("pk"), parent=None).values("pk")
    rows = JobDefinition.objects.filter(pk__in=by_id).values_list(
        "pk",
        "next_run_at",
        Subquery(runs.filter(status__in=ACTIVE)[:1]),
        Subquery(runs.filter(status__in=_ENDED).order_by("-pk")[:1]),
    )
    job_ids = [job_id for row in rows for job_id in row[2:] if job_id]
    jobs = Job.objects.defer("snapshot", "toml").in_bulk(job_ids)
    for definition_id, due_at, active_id, last_id in rows:
        report = by_id[definition_id]
        report.due_at = due_at
        report.active_job, report.last_job = jobs.get(active_id), jobs.get(last_id)
    return reports

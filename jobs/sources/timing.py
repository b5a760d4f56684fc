"""Decides when a source runs next. Callers hold the source's lock, from `definition.lock`."""

from datetime import datetime

from jobs import db, lifecycle
from jobs.models import Job, JobDefinition, Source, Status
from jobs.sources import definition, schedule
from jobs.utils import cron


def follow(source: Source, before: Source, *, due_now: bool = False) -> None:
    """Saves a changed source, and brings its definition, its run and its next run into line."""
    row = definition.save(source)
    job = lifecycle.active_job(row.pk)
    moved = bool(before.url) and source.url != before.url
    if job and _is_outdated(job, row, moved=moved, resuming=due_now):
        lifecycle.cancel(job)
        source.refresh_from_db()
        job, due_now = None, True
    if moved:  # How the old site fared says nothing of the new one.
        source.failure_count = source.current_retry_count = 0
        source.last_failure_at = source.last_run_ended_at = source.backoff_until = None
        source.has_completed_run, due_now = False, True
        source.save()
    if not source.should_run:
        if job and job.status != Status.PAUSED:
            lifecycle.pause(job)
    elif job:
        if due_now and job.status == Status.PAUSED:
            lifecycle.resume(job)
    elif due_now:
        set_next_run(source, db.now())
    elif row.next_run_at is None or _interval_moved(source, before, row.next_run_at):
        _plan(source)
    elif source.last_run_ended_at is None and source.priority != before.priority:
        set_next_run(source, min(row.next_run_at, _regular_run(source)))


def record_run(source: Source, job: Job) -> None:
    if job.status != Status.SKIPPED:
        number, attempt = place_of(source, job)
        job.change(run_number=number, retry_attempt=attempt)
        source.run_count = max(source.run_count, number)
    source.last_run_ended_at = ended = job.finished_at or db.now()
    if job.status == Status.FAILED:
        source.last_failure_at = ended
    if job.status == Status.FAILED and source.current_retry_count < source.max_retries:
        source.current_retry_count += 1
        retry_at = ended + schedule.retry_wait(source)
        set_next_run(source, min(retry_at, _regular_run(source)) if source.schedule else retry_at)
        return
    source.current_retry_count = 0
    if job.status == Status.FAILED:
        source.failure_count += 1
    elif job.status == Status.COMPLETED:
        source.failure_count, source.has_completed_run = 0, True
    _plan(source)


def place_of(source: Source, job: Job) -> tuple[int, int]:
    """The job's number, and which retry of a failed one it is. This alone needs no lock."""
    if job.run_number:
        return job.run_number, job.retry_attempt
    return source.run_count + 1, source.current_retry_count


def set_next_run(source: Source, moment: datetime | None) -> None:
    moment = moment if source.should_run else None
    failing = source.failure_count or source.current_retry_count
    source.backoff_until = moment if failing and moment and moment > db.now() else None
    source.save()
    JobDefinition.objects.filter(pk=source.definition_id or "").update(next_run_at=moment)


def plan_from_now(source: Source) -> None:
    source.last_run_ended_at = source.last_run_ended_at and min(source.last_run_ended_at, db.now())
    planned = source.definition.next_run_at if source.definition else None
    set_next_run(source, planned and min(planned, _regular_run(source)))


def _plan(source: Source) -> None:
    set_next_run(source, _regular_run(source))


def _regular_run(source: Source) -> datetime:
    if source.schedule:
        return cron.next_slot(source.schedule, source.timezone or "UTC", db.now())
    if source.last_run_ended_at is None:
        return db.now() + schedule.TIERS[source.priority].first_run_after
    return source.last_run_ended_at + schedule.interval(source).length


def _is_outdated(job: Job, row: JobDefinition, *, moved: bool, resuming: bool) -> bool:
    """A running crawl finishes with the options it has, unless it is on the wrong site."""
    waited = resuming and job.status == Status.PAUSED
    return moved or (waited and job.snapshot["steps"] != row.spec["steps"])


def _interval_moved(source: Source, before: Source, next_run_at: datetime) -> bool:
    """The interval does not decide a first run, a retry or a run that is already due."""
    if source.schedule or source.current_retry_count or source.last_run_ended_at is None:
        return False
    changed = schedule.interval(source).minutes != schedule.interval(before).minutes
    return changed and next_run_at > db.now()

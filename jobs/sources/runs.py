"""A source's runs: pausing, resuming and forcing them, and learning how they ended."""

from copy import copy
from datetime import timedelta

from django.db import transaction
from django.db.models import Q

from jobs import db, lifecycle
from jobs.errors import Conflict
from jobs.models import Job, Source, Status
from jobs.sources import definition, schedule, timing


@transaction.atomic
def pause(source: Source) -> None:
    """Unlike disabling, this is not undone by what a source manager lists."""
    source = _lock_enabled(source)
    before, source.paused = copy(source), True
    timing.follow(source, before)


@transaction.atomic
def resume(source: Source) -> None:
    source = _lock_enabled(source)
    job = lifecycle.active_job(definition.id_for(source.pk))
    if source.paused or (job and job.status == Status.PAUSED):
        before, source.paused = copy(source), False
        timing.follow(source, before, due_now=True)


@transaction.atomic
def run_now(source: Source) -> Job:
    source = _lock_enabled(source)
    assert source.definition is not None
    if source.paused:
        raise Conflict(f"{source} is paused; resume it first")
    job = lifecycle.start(source.definition)
    if not source.schedule:
        timing.set_next_run(source, None)
    return job


def job_ended(job: Job) -> None:
    """Also called for a skipped slot. If another run took its place, that one sets the time."""
    source = Source.objects.filter(definition=job.definition_id).first()
    if source and not lifecycle.active_job(job.definition_id):
        source = definition.lock(source.pk)
        if source.definition_id:
            timing.record_run(source, job)


def bring_forward() -> None:
    """Plans again the sources whose times were stored while the clock was ahead."""
    now = db.now()
    too_late = now + timedelta(minutes=schedule.LONGEST_INTERVAL + 1)
    wrong = Q(last_run_ended_at__gt=now + timedelta(minutes=1))
    wrong |= Q(schedule="", definition__next_run_at__gt=too_late)
    for source_id in Source.objects.filter(wrong).values_list("pk", flat=True)[:100]:
        with transaction.atomic():
            timing.plan_from_now(definition.lock(source_id))


def _lock_enabled(source: Source) -> Source:
    locked = definition.lock(source.pk)
    if not locked.url:
        raise Conflict(f"{source} has no URL")
    if not locked.enabled:
        raise Conflict(f"{source} is disabled; enable it first")
    return locked

"""What people do to jobs. Commands, views, the admin and the API all call these verbs.

Each takes any job of a tree, acts on the whole tree, and returns its top-level job as it now is.
"""

from contextlib import suppress

from django.db import IntegrityError, transaction

from jobs import actions, db, logs, registry, signals, steps
from jobs.db import batches
from jobs.definitions.parsing import parse
from jobs.definitions.schema import Definition
from jobs.errors import Conflict, Refused
from jobs.models import ACTIVE, FINISHED, Job, JobDefinition, JobLog, Level, Status
from jobs.queue import control
from jobs.utils.text import storable


def active_job(definition_id: str) -> Job | None:
    return Job.objects.filter(definition_id=definition_id, parent=None, status__in=ACTIVE).first()


def lock_active_job(definition_id: str) -> None:
    """Call it before locking the definition, as a job that is ending takes them in that order."""
    if job := active_job(definition_id):
        steps.lock(job)


@transaction.atomic
def start(
    definition: JobDefinition,
    *,
    trigger: str = "manual",
    started_by: Job | None = None,
    full: bool = False,
) -> Job:
    if not definition.enabled:
        raise Refused(f"{definition.pk} is disabled")
    job = _draft_of(definition, trigger)
    job.started_by, job.full = started_by, full
    job.save()
    return _launch(job)


@transaction.atomic
def start_or_resume(
    definition: JobDefinition, *, trigger: str = "manual", full: bool = False
) -> Job:
    """Goes on with an unfinished job, or replaces it if the definition has changed since."""
    job = active_job(definition.pk)
    if job and job.snapshot == definition.spec and (job.full or not full):
        return resume(job) if job.status == Status.PAUSED else job
    if job:
        cancel(job)
    return start(definition, trigger=trigger, full=full)


@transaction.atomic
def skip(definition: JobDefinition, reason: str, *, trigger: str) -> Job:
    """Records a slot that did not run."""
    job = _draft_of(definition, trigger)
    job.status, job.error, job.finished_at = Status.SKIPPED, reason, db.now()
    job.save()
    signals.slot_skipped.send(Job, job=job)
    return job


@transaction.atomic
def cancel(job: Job) -> Job:
    job = _lock(job, "cancelled", *ACTIVE, Status.DRAFT)
    steps.abort(job, Status.CANCELLED)
    return job


@transaction.atomic
def pause(job: Job) -> Job:
    job = _lock(job, "paused", Status.PENDING, Status.RUNNING)
    job.change(status=Status.PAUSED)
    job.stop_clock(db.now())
    if step := steps.current(job):
        step.stop_clock(db.now())
        steps.withdraw(step, status=Status.PAUSED)
    logs.write(job, Level.INFO, "Paused")
    for started in steps.started_jobs(job).exclude(status=Status.PAUSED):
        with suppress(Conflict):  # It ended just now.
            pause(started)
    return job


@transaction.atomic
def resume(job: Job) -> Job:
    job = _lock(job, "resumed", Status.PAUSED)
    _check_source(job)
    for paused in (job, *job.children.filter(status=Status.PAUSED)):
        status = Status.RUNNING if paused.started_at else Status.PENDING
        paused.change(status=status, counted_at=db.now())
        _start_clock(paused)
    logs.write(job, Level.INFO, "Resumed")
    for started in steps.started_jobs(job).filter(status=Status.PAUSED):
        with suppress(Conflict):
            resume(started)
    steps.advance(job)
    return job


@transaction.atomic
def rerun(job: Job) -> Job:
    """Starts a new job from this one's snapshot."""
    return _launch(_copy_of(steps.lock(job), "rerun"))


@transaction.atomic
def copy(job: Job, name: str = "") -> Job:
    """Makes a draft that can be edited and then started."""
    job = steps.lock(job)
    return rename(_copy_of(job, "copy"), name or f"{job.name[:190]} (copy)")


@transaction.atomic
def edit_draft(job: Job, toml: str, *, trusted: bool) -> Job:
    job = _lock(job, "edited", Status.DRAFT)
    parsed = parse(toml, default_name=job.definition_id)
    spec = parsed.definition
    if parsed.toml.strip() == job.toml.strip():
        return job
    for key in ("name", "description"):  # They follow the text only where that was edited.
        if getattr(spec, key) not in (job.snapshot[key], job.definition_id):
            job.change(**{key: getattr(spec, key)})
    # Under the original's id, a narrower crawl would remove the original's documents.
    suffix = f"-copy-{job.pk}"
    spec.id = spec.id.removesuffix(suffix)[:80] + suffix
    job.change(
        definition_id=spec.id,
        toml=parsed.toml,
        snapshot=spec.as_json(),
        trusted_origins=spec.named_origins() if trusted else [],
    )
    return job


@transaction.atomic
def start_draft(job: Job) -> Job:
    return _launch(_lock(job, "started", Status.DRAFT))


@transaction.atomic
def rename(job: Job, name: str, description: str | None = None) -> Job:
    job = steps.lock(job)
    if not 0 < len(name.strip()) <= 200:
        raise Refused("A job's name needs 1 to 200 characters")
    description = job.description if description is None else storable(description, 4000)
    job.change(name=storable(name.strip()), description=description)
    return job


@transaction.atomic
def retry_failed(job: Job, item: int | None = None) -> Job:
    """Takes up the same job again for what failed: its failed URLs and its unfinished steps."""
    job = steps.lock(job)
    reopened = False
    for step in job.children.order_by("pk"):
        has_items = actions.get(step.action).retry(step, item)
        unfinished = step.is_finished and step.status != Status.COMPLETED and not job.is_active
        unfinished |= reopened and step.status == Status.SKIPPED  # Its reason may now pass.
        if reopened and step.status == Status.PENDING:
            steps.withdraw(step)  # It may have been next, and now is not.
        if step.is_finished and (has_items or unfinished):
            step.stop_clock(db.now())
            _start_clock(step)
            step.change(status=Status.PENDING, error="", finished_at=None, attempts=0)
        reopened |= has_items or unfinished
    if not reopened:
        raise Conflict(f"Job {job.pk} has nothing to retry")
    logs.write(job, Level.INFO, "Retrying what failed")
    if not job.is_active:
        job.stop_clock(db.now())
        _start_clock(job)
        _activate(job)
    job.refresh_from_db()
    steps.advance(job)
    return job


def delete(job: Job) -> None:
    """Cancels the job if need be, then deletes it with its steps and logs. Documents stay."""
    with transaction.atomic():
        job = steps.lock(job)
        if job.is_active:
            steps.abort(job, Status.CANCELLED)
    _erase([job.pk])


def delete_finished(ids: list[int]) -> None:
    """For cleanup. A job that was taken up again since it was chosen is left alone."""
    ids = list(Job.objects.filter(pk__in=ids, status__in=FINISHED).values_list("pk", flat=True))
    if ids:
        _erase(ids)


def _erase(ids: list[int]) -> None:
    children = list(Job.objects.filter(parent__in=ids).values_list("pk", "action"))
    for name in registry.actions:  # A step's own app may have been uninstalled.
        if step_ids := [pk for pk, action in children if action == name]:
            actions.get(name).purge(step_ids)
    batches.delete_all(JobLog.objects.filter(root__in=ids))
    with transaction.atomic():
        signals.deleting_jobs.send(Job, ids=ids)
        Job.objects.filter(pk__in=ids).only("pk").delete()


def _lock(job: Job, verb: str, *allowed: Status) -> Job:
    job = steps.lock(job)
    if job.status not in allowed:
        raise Conflict(f"Job {job.pk} is {job.status}, so it cannot be {verb}")
    return job


def _draft_of(definition: JobDefinition, trigger: str) -> Job:
    return Job(
        status=Status.DRAFT,
        trigger=trigger,
        definition_id=definition.pk,
        name=definition.name,
        description=definition.spec["description"],
        snapshot=definition.spec,
        toml=definition.toml,
        trusted_origins=definition.trusted_origins,
    )


def _copy_of(job: Job, trigger: str) -> Job:
    kept = ["definition_id", "name", "description", "snapshot", "toml", "trusted_origins"]
    fields = {name: getattr(job, name) for name in kept}
    return Job.objects.create(status=Status.DRAFT, trigger=trigger, **fields)


def _launch(job: Job) -> Job:
    _activate(job)
    steps.create(job)
    logs.write(job, Level.INFO, f"Queued ({job.trigger})")
    steps.advance(job)
    return job


def _check_source(job: Job) -> None:
    stopped = JobDefinition.objects.filter(origin=JobDefinition.Origin.SOURCE, enabled=False)
    if source := stopped.filter(pk=job.definition_id).first():
        raise Conflict(f"The source {source.name} is paused or disabled; resume or enable it first")


def _start_clock(job: Job) -> None:
    if not control.is_paused():  # Otherwise resuming the queue does it.
        job.start_clock(db.now())


def _activate(job: Job) -> None:
    _check_source(job)
    spec = Definition.model_validate(job.snapshot)
    try:
        with transaction.atomic():
            job.change(
                status=Status.PENDING,
                error="",
                finished_at=None,
                priority=spec.priority,
                seconds_left=spec.timeout.total_seconds() or None,
            )
    except IntegrityError:
        first = active_job(job.definition_id)
        which = f"job {first.pk} is {first.status}" if first else "it has only just ended"
        raise Conflict(f"{job.definition_id} already has an active job: {which}") from None

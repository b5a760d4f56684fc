"""How a job moves from step to step. Callers hold the job's lock, from `lock`."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from jobs import actions, db, logs, registry, signals
from jobs.definitions.schema import Step
from jobs.errors import NotFound
from jobs.models import ACTIVE, Job, Level, Message, Status
from jobs.models.jobs import count_in
from jobs.processes import wakeup
from jobs.queue import messages
from jobs.utils.text import storable

RETRY_DELAYS = (2, 8, 30)


def lock(job: Job) -> Job:
    """Locks the top of the tree and returns it afresh. Every write to a job starts here."""
    try:
        return Job.objects.select_for_update(no_key=True).get(pk=job.root_id)
    except Job.DoesNotExist:
        raise NotFound(f"No job has the id {job.root_id}") from None


def create(job: Job) -> None:
    def chained(key: str, **options: Any) -> list[dict[str, Any]]:
        return [
            Step(
                name=name, action="run_definition", config={"definition": name}, **options
            ).model_dump()
            | {"name": f"{key.removesuffix('_jobs')}: {name}"}
            for name in job.snapshot[key]
        ]

    own = job.snapshot["steps"]
    before = chained("pre_jobs", on_error="fail")
    after = chained("post_jobs", depends=[step["name"] for step in own])
    Job.objects.bulk_create(
        Job(
            parent=job,
            definition_id=job.definition_id,
            priority=job.priority,
            snapshot=step,
            **{key: step[key] for key in ("name", "description", "action")},
        )
        for step in (*before, *own, *after)
    )


def current(job: Job) -> Job | None:
    return _current_of(job.children.order_by("pk"))


def _current_of(steps: Iterable[Job]) -> Job | None:
    """Steps run one at a time: the one under way, or else the first that is left."""
    left = (step for step in steps if step.is_active)
    return min(left, key=lambda step: step.status == Status.PENDING, default=None)


def started_jobs(job: Job) -> QuerySet[Job]:
    """The job's pre-jobs and post-jobs that have not ended."""
    return Job.objects.filter(started_by__parent=job, status__in=ACTIVE)


def advance(job: Job) -> None:
    """Queues the step that is next, or finishes the job."""
    if job.status == Status.PAUSED:
        return
    every = list(job.children.order_by("pk"))
    while step := _current_of(every):
        earlier = every[: every.index(step)]
        if step.status != Status.PENDING or not (reason := _reason_to_skip(step, earlier)):
            wake(step)
            return
        withdraw(step, status=Status.SKIPPED, error=reason, finished_at=db.now())
    failed = [step for step in every if step.status == Status.FAILED]
    errors = [f"{step.name}: {step.error}" if len(every) > 1 else step.error for step in failed]
    _finish(job, Status.FAILED if failed else Status.COMPLETED, "; ".join(errors))


def wake(step: Job, delay: float = 0) -> None:
    """Has the step's executor run (again)."""
    step.change(queued=True)
    task = "jobs.execution.run_step"
    messages.enqueue(
        task, step.pk, name=f"step:{step.pk}", job=step, priority=step.priority, delay=delay
    )


def withdraw(step: Job, **fields: Any) -> None:
    """Takes the step's message away, which also voids a delivery under way."""
    step.change(queued=False, **fields)
    Message.objects.filter(job=step).delete()


def begin(job: Job, step: Job) -> None:
    now = db.now()
    for row in (job, step):
        if row.status == Status.PENDING:
            row.change(status=Status.RUNNING, started_at=row.started_at or now, counted_at=now)
            if row is step:
                logs.write(step, Level.INFO, f"Step {step.name} started")


def complete(job: Job, step: Job) -> None:
    withdraw(step, status=Status.COMPLETED, finished_at=db.now())
    logs.write(step, Level.INFO, f"Step {step.name} completed")
    advance(job)


def fail(job: Job, step: Job, error: str, *, final: bool = False) -> None:
    """A `final` failure is not retried. It keeps its message, which is a dead letter."""
    error = storable(error, 2000)
    on_error = step.snapshot["on_error"]
    final |= step.action not in registry.actions
    if on_error == "retry" and not final and step.attempts < len(RETRY_DELAYS):
        delay = RETRY_DELAYS[step.attempts]
        logs.write(step, Level.WARN, f"Step {step.name} failed; retrying in {delay} s: {error}")
        withdraw(step, status=Status.PENDING, attempts=step.attempts + 1)
        actions.get(step.action).retry(step)
        wake(step, delay)
        return
    step.change(status=Status.FAILED, error=error, finished_at=db.now(), queued=False)
    Message.objects.filter(job=step, dead=False).delete()
    logs.write(step, Level.ERROR, f"Step {step.name} failed: {error}")
    if on_error == "fatal":
        abort(job, Status.FAILED, f"{step.name}: {error}")
        return
    report(job, step, {})
    if job.is_active:
        advance(job)


def abort(job: Job, status: Status, error: str = "") -> None:
    """Ends the job now, with whatever it has started."""
    for step in job.children.filter(status__in=ACTIVE):
        under_way = step.status != Status.PENDING
        ending = {"status": status, "error": error} if under_way else {"status": Status.CANCELLED}
        withdraw(step, finished_at=db.now(), **ending)
    started = list(map(lock, started_jobs(job)))  # Before any message, as their workers do.
    _finish(job, status, error)
    for other in started:
        if other.is_active:
            abort(other, Status.CANCELLED)


def report(job: Job, step: Job, progress: dict[str, Any]) -> None:
    """Adds to a step's progress and sums up the job's. Too many failures end the job here."""
    step.change(progress=step.progress | progress)
    siblings = list(job.children.order_by("pk").values_list("status", "progress"))
    total = _combine([progress for _, progress in siblings])
    failures = count_in(total, "failed")
    failures += sum(status == Status.FAILED for status, _ in siblings)
    tolerance = job.snapshot["error_tolerance"]
    limit, reaction = tolerance["max_child_failures"], tolerance["failure_action"]
    tripped = f"{failures} failures reached max_child_failures" if 0 < limit <= failures else ""
    if tripped and reaction == "mark_warning":
        total["notes"] = [*total.get("notes", []), tripped]
    job.change(progress=total)
    if tripped and reaction == "stop_all" and job.is_active:
        abort(job, Status.FAILED, tripped)


def _combine(reports: list[dict[str, Any]]) -> dict[str, Any]:
    """Counts add up and lists join; of anything else, the last step's stands."""
    total: dict[str, Any] = {}
    for progress in reports:
        for key, value in progress.items():
            adds = type(value) in (int, list) and type(total.get(key)) is type(value)
            total[key] = total[key] + value if adds else value
    return total


def _reason_to_skip(step: Job, earlier: list[Job]) -> str:
    if step.snapshot["always_run"]:
        return ""
    for other in earlier:
        if other.status == Status.FAILED and other.snapshot["on_error"] != "continue":
            return f"Step {other.name} failed"
        if other.name in step.snapshot["depends"] and other.status != Status.COMPLETED:
            return f"It depends on step {other.name}, which did not complete"
    return ""


def _finish(job: Job, status: Status, error: str) -> None:
    was_draft = job.status == Status.DRAFT
    job.change(status=status, error=error, finished_at=db.now())
    level = Level.ERROR if status == Status.FAILED else Level.INFO
    logs.write(job, level, f"Job {status}: {error}" if error else f"Job {status}")
    if (caller := job.started_by) and caller.status == Status.RUNNING:
        # Only a nudge: the caller's lock comes before ours, so its row is not ours to write.
        messages.enqueue("jobs.chaining.wake_finished", name="chain", priority=caller.priority)
    transaction.on_commit(wakeup.job_ended.send)
    if not was_draft:
        signals.job_finished.send(Job, job=job)

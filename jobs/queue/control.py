"""Pausing and resuming the queue."""

from jobs import db
from jobs.models import Job, State, Status
from jobs.processes import wakeup
from jobs.queue import presence


def is_paused() -> bool:
    return State.objects.filter(name="queue_paused").exists()


def pause() -> None:
    """Nothing new is delivered, and running tasks stop at their next checkpoint."""
    State.objects.get_or_create(name="queue_paused", defaults={"value": True})
    for job in Job.objects.filter(status=Status.RUNNING):
        job.stop_clock(db.now())


def resume() -> None:
    State.objects.filter(name="queue_paused").delete()
    for job in Job.objects.filter(status__in=[Status.PENDING, Status.RUNNING]).exclude(
        paused_at=None
    ):
        job.start_clock(db.now())
    wakeup.work_ready.send()


def why_idle() -> str:
    """For someone who has just queued a job: why nothing will run it, or ""."""
    if is_paused():
        return "The queue is paused. Nothing runs until `quaero queue resume`."
    return "" if presence.live() else "No workers are running. Start `quaero serve` or `workers`."

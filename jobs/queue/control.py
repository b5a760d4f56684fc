"""Pausing and resuming the queue."""

from jobs.models import State
from jobs.processes import wakeup
from jobs.queue import presence


def is_paused() -> bool:
    return State.objects.filter(name="queue_paused").exists()


def pause() -> None:
    """Nothing new is delivered, and running tasks stop at their next checkpoint."""
    State.objects.get_or_create(name="queue_paused", defaults={"value": True})


def resume() -> None:
    State.objects.filter(name="queue_paused").delete()
    wakeup.work_ready.send()


def why_idle() -> str:
    """For someone who has just queued a job: why nothing will run it, or ""."""
    if is_paused():
        return "The queue is paused. Nothing runs until `quaero queue resume`."
    return "" if presence.live() else "No workers are running. Start `quaero serve` or `workers`."

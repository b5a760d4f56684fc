"""Pausing the queue and looking into it."""

from typing import Any

from django.db.models import Count, Min, Q

from jobs import db
from jobs.models import State
from jobs.queue import bell, messages, presence


def is_paused() -> bool:
    return State.objects.filter(name="queue_paused").exists()


def pause() -> None:
    """Nothing new is delivered, and running tasks stop at their next checkpoint."""
    State.objects.get_or_create(name="queue_paused", defaults={"value": True})


def resume() -> None:
    State.objects.filter(name="queue_paused").delete()
    bell.work_ready.ring()


def why_idle() -> str:
    """For someone who has just queued a job: why nothing will run it, or ""."""
    if is_paused():
        return "The queue is paused. Nothing runs until `quaero queue resume`."
    return "" if presence.live() else "No workers are running. Start `quaero serve` or `workers`."


def stats() -> dict[str, Any]:
    from jobs.queue import dead_letters

    now = db.now()
    waiting = Q(dead=False, token=None)
    counts = messages.ours().aggregate(
        ready=Count("pk", filter=waiting & Q(ready_at__lte=now)),
        delayed=Count("pk", filter=waiting & Q(ready_at__gt=now)),
        running=Count("token"),
        oldest=Min("ready_at", filter=waiting & Q(ready_at__lte=now)),
    )
    oldest = counts.pop("oldest")
    clusters = presence.live()
    return counts | {
        "dead": len(dead_letters.listing()),
        "oldest_wait_seconds": round((now - oldest).total_seconds(), 1) if oldest else 0,
        "live_workers": sum(cluster.workers for cluster in clusters),
        "clusters": len(clusters),
        "paused": is_paused(),
    }

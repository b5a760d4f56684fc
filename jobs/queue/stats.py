"""The queue in numbers, for every interface."""

from typing import Any

from django.db.models import Count, Min, Q

from jobs import db
from jobs.queue import control, dead_letters, messages, presence


def queue_stats() -> dict[str, Any]:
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
        "dead": len(dead_letters.every()),
        "oldest_wait_seconds": round((now - oldest).total_seconds(), 1) if oldest else 0,
        "live_workers": sum(cluster.workers for cluster in clusters),
        "clusters": len(clusters),
        "paused": control.is_paused(),
    }

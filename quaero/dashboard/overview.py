"""The first screen: what runs, what is due and what needs a look."""

import shutil

from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from crawler.models import Document
from jobs import attention, db, queries
from jobs.models import ACTIVE, JobDefinition
from jobs.queue.stats import queue_stats
from quaero.dashboard import chart, removals

SHOWN = 6
MANY_DEFINITIONS = 2000


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    active = queries.top_level(",".join(ACTIVE))
    scheduled = JobDefinition.objects.filter(enabled=True).exclude(next_run_at=None)
    concerns, held, queue = _concerns(), removals.held_counts(), queue_stats()
    context = {
        "poll": 3,
        "concerns": concerns,
        "held": held,
        "troubles": len(concerns) + len(held) + bool(queue["dead"]),
        "active": active.order_by("-priority", "-pk")[:SHOWN],
        "active_count": active.count(),
        "recent": queries.top_level().exclude(finished_at=None)[:SHOWN],
        "due": scheduled.order_by("next_run_at")[:SHOWN],
        "documents": Document.objects.count_current(),
        "queue": queue,
        "database_bytes": db.size(),
        "free_bytes": shutil.disk_usage(settings.DATA_DIR).free,
        "chart": chart.pages_over_time(),
    }
    return render(request, "dashboard/overview.html", context)


def _concerns() -> list[attention.Concern]:
    """It looks at every definition, so on a huge install it may be a few seconds old."""
    if JobDefinition.objects.count() <= MANY_DEFINITIONS:
        return attention.concerns()
    return cache.get_or_set("concerns", attention.concerns, 15) or []

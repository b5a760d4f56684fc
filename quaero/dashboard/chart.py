"""The overview's chart: how many pages the jobs of each hour or day have read."""

import math
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import CharField, Sum
from django.db.models.functions import Cast, Left
from django.utils import timezone

from jobs.models import Job
from jobs.queries import progress_count
from quaero.dashboard.pages import kept_if_slow


class Scale(NamedTuple):
    title: str
    step: timedelta
    bars: int
    key: str  # The start of a timestamp as the database prints it.
    label: str


HOURS = Scale("Last 24 hours", timedelta(hours=1), 24, "%Y-%m-%d %H", "%H:00")
DAYS = Scale("Last 30 days", timedelta(days=1), 30, "%Y-%m-%d", "%b %d")


def pages_over_time() -> dict[str, Any]:
    return kept_if_slow("chart", _draw)


def _draw() -> dict[str, Any]:
    """Heights are percentages of the axis."""
    now = timezone.now()
    first = Job.objects.order_by("pk").values_list("created_at", flat=True).first()
    scale = DAYS if first and now - first > timedelta(hours=23) else HOURS
    moments = [now - scale.step * n for n in reversed(range(scale.bars))]
    totals = _totals(now - scale.step * scale.bars, len(now.strftime(scale.key)))
    counts = [totals.get(moment.strftime(scale.key), (0, 0)) for moment in moments]
    top = _round_up(max(map(sum, counts)))
    bars = [
        {
            "label": moment.strftime(scale.label),
            "read": read,
            "failed": failed,
            "read_height": round(100 * read / top, 1),
            "height": round(100 * (read + failed) / top, 1),
        }
        for moment, (read, failed) in zip(moments, counts, strict=True)
    ]
    read, failed = map(sum, zip(*counts, strict=True))
    return {"title": scale.title, "bars": bars, "top": top, "read": read, "failed": failed}


def _totals(since: datetime, key_length: int) -> dict[str, tuple[int, int]]:
    def total(name: str) -> Sum:
        return Sum(progress_count(name), default=0)

    # Cutting the text is many times quicker on SQLite than Trunc, which runs in Python.
    slots = Job.objects.filter(parent=None, created_at__gte=since).values(
        slot=Left(Cast("created_at", CharField()), key_length)
    )
    rows = slots.annotate(read=total("completed_urls"), failed=total("failed_urls"))
    return {row["slot"]: (int(row["read"]), int(row["failed"])) for row in rows}


def _round_up(number: int) -> int:
    unit: int = 10 ** max(len(str(number)) - 1, 1)
    return max(math.ceil(number / unit), 1) * unit

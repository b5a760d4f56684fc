"""The overview's chart: how many pages the jobs of each hour or day have read."""

import math
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import CharField, QuerySet, Sum
from django.db.models.functions import Cast, Left
from django.utils import timezone

from jobs.models import Job, State
from jobs.queries import progress_count
from quaero.dashboard.pages import kept_if_slow


class Scale(NamedTuple):
    title: str
    step: timedelta
    bars: int
    key: str  # The start of a timestamp as the database prints it.
    label: str

    @property
    def key_length(self) -> int:
        return len(timezone.now().strftime(self.key))


HOURS = Scale("Last 24 hours", timedelta(hours=1), 24, "%Y-%m-%d %H", "%H:00")
DAYS = Scale("Last 30 days", timedelta(days=1), 30, "%Y-%m-%d", "%b %d")
MONTH_OF_HOURS = HOURS._replace(bars=30 * 24)
KEPT = "pages_of_deleted_jobs"
Totals = dict[str, list[int]]  # For each hour or day: the pages read, and those that failed.


def pages_over_time() -> dict[str, Any]:
    return kept_if_slow("chart", _draw)


def keep_counts_of(ids: list[int]) -> None:
    """Sets aside the counts of jobs that are about to be deleted, so that the chart stays."""
    totals = _totals(Job.objects.filter(pk__in=ids), MONTH_OF_HOURS)
    if totals := {hour: counts for hour, counts in totals.items() if any(counts)}:
        kept, _ = State.objects.select_for_update().get_or_create(name=KEPT, defaults={"value": {}})
        oldest = (timezone.now() - DAYS.step * DAYS.bars).strftime(HOURS.key)
        recent = {hour: counts for hour, counts in kept.value.items() if hour >= oldest}
        kept.value = _add(recent, totals, HOURS)
        kept.save()


def _draw() -> dict[str, Any]:
    """Heights are percentages of the axis."""
    now = timezone.now()
    kept = State.objects.filter(name=KEPT).values_list("value", flat=True).first() or {}
    first = Job.objects.order_by("pk").values_list("created_at", flat=True).first() or now
    oldest = min([first.strftime(HOURS.key), *kept])
    scale = DAYS if oldest < (now - timedelta(hours=23)).strftime(HOURS.key) else HOURS
    moments = [now - scale.step * n for n in reversed(range(scale.bars))]
    totals = _add(_totals(Job.objects.filter(parent=None), scale), kept, scale)
    counts = [totals.get(moment.strftime(scale.key), [0, 0]) for moment in moments]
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


def _totals(jobs: QuerySet[Job], scale: Scale) -> Totals:
    def total(name: str) -> Sum:
        return Sum(progress_count(name), default=0)

    # Cutting the text is many times quicker on SQLite than Trunc, which runs in Python.
    slots = jobs.filter(created_at__gte=timezone.now() - scale.step * scale.bars).values(
        slot=Left(Cast("created_at", CharField()), scale.key_length)
    )
    rows = slots.annotate(read=total("completed_urls"), failed=total("failed_urls"))
    return {row["slot"]: [int(row["read"]), int(row["failed"])] for row in rows}


def _add(totals: Totals, hours: Totals, scale: Scale) -> Totals:
    for hour, (read, failed) in hours.items():
        slot = totals.setdefault(hour[: scale.key_length], [0, 0])
        slot[:] = slot[0] + read, slot[1] + failed
    return totals


def _round_up(number: int) -> int:
    unit: int = 10 ** max(len(str(number)) - 1, 1)
    return max(math.ceil(number / unit), 1) * unit

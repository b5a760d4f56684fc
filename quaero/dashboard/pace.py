"""How fast a crawl is going, and how long it has to go."""

import time
from typing import Any, NamedTuple

from django.core.cache import cache
from django.utils import timezone

from jobs.models import Job, Status

WINDOW = 30  # Seconds.


class Pace(NamedTuple):
    done: int
    expected: int
    per_second: float

    @property
    def percent(self) -> int:
        return 100 * self.done // max(self.expected, 1)

    @property
    def seconds_left(self) -> float | None:
        return (self.expected - self.done) / self.per_second if self.per_second else None

    @property
    def rate(self) -> str:
        if self.per_second >= 0.95:
            return f"{self.per_second:,.1f} pages/s"
        return f"{self.per_second * 60:.0f} pages/min"


def of(job: Job) -> Pace | None:
    """Of the URLs found so far, up to `max_pages`. Skipped ones take no time."""
    if "total_urls" not in job.progress:
        return None
    completed, failed, pending = (
        job.progress.get(f"{name}_urls", 0) for name in ("completed", "failed", "pending")
    )
    limits = [config["max_pages"] for config in crawl_configs(job)]
    if limits and all(limits):
        pending = min(pending, max(sum(limits) - completed, 0))
    done = completed + failed
    return Pace(done, done + pending, _rate(job, done))


def crawl_configs(job: Job) -> list[dict[str, Any]]:
    return [step["config"] for step in job.snapshot["steps"] if step["action"] == "crawl"]


def _rate(job: Job, done: int) -> float:
    """Over the last moments if someone has been watching, or else the job's average."""
    if job.status != Status.RUNNING or not job.started_at or job.paused_at:
        return 0
    key, now = f"pace:{job.pk}:{job.started_at.timestamp()}:{job.paused_seconds}", time.monotonic()
    seen = [(at, count) for at, count in cache.get(key, []) if now - at < WINDOW]
    cache.set(key, [*seen, (now, done)], WINDOW)
    if seen and now - seen[0][0] > 3 and done > seen[0][1]:
        return float((done - seen[0][1]) / (now - seen[0][0]))
    return done / max(job.running_seconds(timezone.now()) or 0, 1)

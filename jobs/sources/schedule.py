"""How often a source is crawled, and how fast. The arithmetic is in integers throughout."""

from datetime import timedelta
from typing import NamedTuple

from jobs.models import Source
from jobs.utils.values import format_duration, parse_duration

LONGEST_INTERVAL = 1440
LONGEST_RETRY_WAIT = 3600
MILLISECOND = timedelta(milliseconds=1)


class Tier(NamedTuple):
    minutes: int
    queue_priority: int
    first_run_after: timedelta


TIERS = {
    "critical": Tier(15, 100, timedelta(0)),
    "high": Tier(30, 75, timedelta(minutes=1)),
    "normal": Tier(60, 50, timedelta(minutes=5)),
    "low": Tier(180, 25, timedelta(minutes=10)),
}


class Interval(NamedTuple):
    minutes: int
    reasons: list[str]

    @property
    def length(self) -> timedelta:
        return timedelta(minutes=self.minutes)

    @property
    def type(self) -> str:
        """For display only: the number is always minutes."""
        return "minutes" if self.minutes % 60 else "hours"


def interval(source: Source) -> Interval:
    minutes = TIERS[source.priority].minutes
    reasons = [f"{source.priority.capitalize()} priority: {minutes} min"]
    for cause, times, over in (_rate_factor(source.rate_limit), _depth_factor(source.max_depth)):
        if times != over:
            minutes = minutes * times // over
            reasons.append(f"{cause}: ×{times}/{over} = {minutes} min")
    if failures := source.failure_count:
        minutes = min(minutes << min(failures, 16), LONGEST_INTERVAL)
        cause = f"{failures} failed runs in a row" if failures > 1 else "1 failed run"
        reasons.append(f"{cause}: doubled for each, up to a day = {minutes} min")
    return Interval(minutes, reasons)


def retry_wait(source: Source) -> timedelta:
    seconds = source.retry_backoff_seconds << (source.current_retry_count - 1)
    return timedelta(seconds=min(seconds, LONGEST_RETRY_WAIT))


def crawl_delay(source: Source) -> str | None:
    """The gap between the crawl's requests, or None for the default."""
    rate: int | str = source.rate_limit
    if isinstance(rate, str):
        return rate
    if rate <= 0 or source.rate_has_no_unit:
        return None
    return format_duration(-(-1000 // rate) * MILLISECOND)  # Rounded up: never above the rate.


def requests_a_second(rate_limit: int | str) -> int:
    if isinstance(rate_limit, int):
        return rate_limit if rate_limit > 0 else 10
    return max(timedelta(seconds=1) // max(parse_duration(rate_limit), MILLISECOND), 1)


def _rate_factor(rate_limit: int | str) -> tuple[str, int, int]:
    rate = requests_a_second(rate_limit)
    if rate <= 5:
        return "Rate of 5 a second or less", 3, 2
    if rate <= 10:
        return "", 1, 1
    if rate <= 20:
        return "Rate of 11 to 20 a second", 3, 4
    return "Rate above 20 a second", 1, 2


def _depth_factor(depth: int) -> tuple[str, int, int]:
    if depth == -1:
        return "No depth limit", 3, 2
    if depth <= 2:
        return "", 1, 1
    return ("Depth of 3 to 5", 5, 4) if depth <= 5 else ("Depth above 5", 3, 2)

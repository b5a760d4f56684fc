import pytest

from jobs.models import Source
from jobs.sources import schedule


@pytest.mark.parametrize(
    ("fields", "minutes", "shown_in"),
    [
        ({}, 60, "hours"),
        ({"priority": "critical"}, 15, "minutes"),
        ({"priority": "high"}, 30, "minutes"),
        ({"priority": "low"}, 180, "hours"),
        ({"rate_limit": 5}, 90, "minutes"),
        ({"rate_limit": 6}, 60, "hours"),
        ({"rate_limit": 10}, 60, "hours"),
        ({"rate_limit": 11}, 45, "minutes"),
        ({"rate_limit": 20}, 45, "minutes"),
        ({"rate_limit": 21}, 30, "minutes"),
        ({"rate_limit": "2s"}, 90, "minutes"),
        ({"rate_limit": "170ms"}, 90, "minutes"),
        ({"rate_limit": "100ms"}, 60, "hours"),
        ({"rate_limit": "0s"}, 30, "minutes"),
        ({"max_depth": 0}, 60, "hours"),
        ({"max_depth": 3}, 75, "minutes"),
        ({"max_depth": 5}, 75, "minutes"),
        ({"max_depth": 6}, 90, "minutes"),
        ({"max_depth": -1}, 90, "minutes"),
        # Each step rounds down before the next: 15, 11, 13, 26.
        (
            {"priority": "critical", "rate_limit": 15, "max_depth": 4, "failure_count": 1},
            26,
            "minutes",
        ),
        ({"failure_count": 2}, 240, "hours"),
        ({"failure_count": 5}, 1440, "hours"),
        ({"failure_count": 2_000_000_000}, 1440, "hours"),
    ],
)
def test_interval(fields, minutes, shown_in):
    interval = schedule.interval(Source(**fields))
    assert (interval.minutes, interval.type) == (minutes, shown_in)
    assert interval.reasons[-1].endswith(f" {minutes} min")


@pytest.mark.parametrize(
    ("rate", "delay"), [(0, None), (1, "1s"), (3, "334ms"), (5000, "1ms"), ("2s", "2s")]
)
def test_the_crawl_never_exceeds_the_rate(rate, delay):
    assert schedule.crawl_delay(Source(rate_limit=rate)) == delay


def test_retries_wait_twice_as_long_each_time_up_to_an_hour():
    waits = [schedule.retry_wait(Source(current_retry_count=n)).seconds for n in (1, 2, 3, 10)]
    assert waits == [60, 120, 240, 3600]

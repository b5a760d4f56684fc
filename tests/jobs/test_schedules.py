from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import connection

from jobs import lifecycle, queries, schedules
from jobs.db import housekeeping
from jobs.errors import Refused
from jobs.models import JobLog
from jobs.utils import cron

STEPS = {"steps": [{"action": "script"}]}
PARIS = ZoneInfo("Europe/Paris")


def statuses():
    return [job.status for job in queries.top_level().reverse()]


def tick_on_two_machines(now):
    def tick(_):
        schedules.start_due(now)
        connection.close()

    with ThreadPoolExecutor() as pool:
        list(pool.map(tick, range(2)))


def test_one_run_a_slot_no_overlap_and_one_catch_up(engine):
    slot = engine.define(STEPS | {"schedule": "*/5 * * * *"}).next_run_at
    tick_on_two_machines(slot - timedelta(seconds=1))
    assert statuses() == []

    tick_on_two_machines(slot)
    tick_on_two_machines(slot + timedelta(minutes=5))
    assert statuses() == ["pending", "skipped"]
    assert "already has an active job" in queries.top_level()[0].error

    engine.drain()
    for second in range(3):
        tick_on_two_machines(slot + timedelta(minutes=67, seconds=second))
        engine.drain()
    assert statuses() == ["completed", "skipped", "completed"]


def slots(expression, start, days):
    """What a tick every ten minutes would start."""
    found, due = [], cron.next_slot(expression, PARIS.key, start)
    for now in (start + timedelta(minutes=10 * n) for n in range(days * 144)):
        if now >= due:
            found.append(now.astimezone(PARIS))
            due = cron.next_slot(expression, PARIS.key, now)
    return found


@pytest.mark.parametrize(
    "eve", [datetime(2027, 3, 27, tzinfo=UTC), datetime(2027, 10, 30, tzinfo=UTC)]
)
def test_the_days_the_clocks_change(eve):
    assert [f"{slot:%H:%M}" for slot in slots("0 7 * * *", eve, 3)] == ["07:00"] * 3
    days = [slot.date() for slot in slots("30 2 * * *", eve, 3)]
    assert days == [eve.date() + timedelta(days=n) for n in range(3)]
    assert len(slots("*/30 * * * *", eve, 3)) == 3 * 48 - 1


def test_a_slot_in_the_repeated_hour_does_not_come_again():
    second_pass = datetime(2027, 10, 31, 1, 10, tzinfo=UTC)  # 02:10, after the clocks went back.

    assert cron.next_slot("30 2 * * *", PARIS.key, second_pass).day == 1


@pytest.mark.parametrize(
    "keys",
    [{"schedule": s} for s in ("0 0 31 2 *", "61 * * * *", "@daily", "0 0 0 * * *")]
    + [{"timezone": "Mars/Olympus"}, {"timezone": "../etc"}],
)
def test_an_impossible_schedule_is_refused(engine, keys):
    with pytest.raises(Refused, match=next(iter(keys))):
        engine.define(STEPS | keys)


def test_auto_start_starts_what_is_enabled_and_idle(engine):
    engine.define(STEPS | {"id": "manual"})
    engine.define(STEPS | {"id": "off", "auto_start": True, "enabled": False})
    engine.define(STEPS | {"id": "on", "auto_start": True})
    schedules.start_automatic()
    schedules.start_automatic()

    assert [job.definition_id for job in queries.top_level()] == ["on"]


def test_logs_are_kept_for_thirty_days(engine):
    job = lifecycle.cancel(lifecycle.start(engine.define(STEPS)))
    old, new = job.tree_logs.order_by("pk")
    JobLog.objects.filter(pk=old.pk).update(created_at=old.created_at - timedelta(days=31))
    housekeeping.prune_logs()

    assert list(JobLog.objects.all()) == [new]

from datetime import timedelta

import pytest
from django.utils import timezone

from jobs import attention, lifecycle
from jobs.definitions import store
from jobs.definitions.parsing import parse_data
from jobs.models import Job, JobDefinition


@pytest.fixture
def hourly(db):
    keys = {"id": "hourly", "schedule": "0 * * * *", "steps": [{"action": "script"}]}
    return store.save(parse_data(keys), "command", trusted=False)


def ended(status, **fields):
    fields = {"trigger": "schedule", "finished_at": timezone.now()} | fields
    return Job.objects.create(definition_id="hourly", status=status, **fields)


def codes():
    return [concern.code for concern in attention.concerns()]


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("", []),
        ("failed", ["failed"]),
        ("failed cancelled", ["failed"]),
        ("failed failed completed", []),
        ("completed skipped", []),
        ("completed skipped cancelled", ["stale"]),
        ("skipped skipped", ["stale"]),
    ],
)
def test_what_a_history_means(hourly, history, expected):
    for status in history.split():
        ended(status)
    assert codes() == expected


def test_slots_skipped_during_a_long_good_run_do_not_count(hourly):
    long_run = ended("completed")
    ended("skipped")
    ended("skipped")
    long_run.change(finished_at=timezone.now())
    assert codes() == []


def test_slots_that_nobody_started(hourly):
    JobDefinition.objects.update(next_run_at=hourly.next_run_at - timedelta(hours=1))
    assert codes() == []
    JobDefinition.objects.update(next_run_at=hourly.next_run_at - timedelta(hours=2))
    assert codes() == ["stale"]


def test_a_paused_job_blocks_a_schedule_unless_that_is_disabled(hourly):
    job = lifecycle.pause(lifecycle.start(hourly))
    assert [(c.code, c.job_id) for c in attention.concerns("hourly")] == [("blocked", job.pk)]
    store.set_enabled("hourly", False)
    assert codes() == []


@pytest.mark.parametrize(("failed", "expected"), [(5, []), (6, ["failing_pages"])])
def test_over_half_its_pages_failing(hourly, failed, expected):
    ended("completed", progress={"completed_urls": 5, "failed_urls": failed, "skipped_urls": 90})
    assert codes() == expected

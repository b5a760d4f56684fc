"""Two transactions on one job, in the order in which they could deadlock on PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from jobs import db, lifecycle, schedules, steps
from jobs.definitions import store
from jobs.models import Job, JobDefinition
from jobs.sources import editing, runs
from quaero.webhooks import store as webhooks
from tests.environment import POSTGRES
from tests.support.waiting import wait_until

STEPS = {"steps": [{"action": "script"}]}


def someone_waits():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_stat_clear_snapshot()")
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))"
        )
        return cursor.fetchall()


def race(first_half, second_half, rival):
    """The rival starts between the halves of a transaction, and runs until it has to wait."""
    begun = threading.Event()

    def run_rival():
        try:
            begun.set()
            rival()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            first_half()
            outcome = pool.submit(run_rival)
            wait_until(someone_waits if POSTGRES else begun.is_set)
            second_half()
        outcome.result()


@pytest.mark.parametrize(("verb", "status"), [("cancel", "cancelled"), ("pause", "paused")])
def test_a_job_is_stopped_as_its_pre_job_ends(engine, site, verb, status):
    webhooks.create("hook", site().url, trusted=True)
    engine.define(STEPS | {"id": "pre"})
    job = lifecycle.start(engine.define(STEPS | {"pre_jobs": ["pre"]}))
    engine.deliver_one()
    pre = lifecycle.active_job("pre")
    race(
        lambda: steps.lock(pre),
        lambda: steps.complete(pre, pre.children.get()),
        lambda: getattr(lifecycle, verb)(job),
    )

    assert [Job.objects.get(pk=row.pk).status for row in (job, pre)] == [status, "completed"]


def test_a_sources_slot_comes_as_its_job_ends(engine, site):
    source = editing.create({"url": site().url, "schedule": "* * * * *"}, trusted=True)
    job = runs.run_now(source)
    JobDefinition.objects.update(next_run_at=db.now())
    race(
        lambda: steps.lock(job).change(status="cancelled", finished_at=db.now()),
        lambda: runs.job_ended(Job.objects.get(pk=job.pk)),
        schedules.start_due,
    )

    assert JobDefinition.objects.get().next_run_at > job.created_at


def test_a_definition_is_disabled_as_it_is_saved(engine):
    engine.define(STEPS)
    race(
        lambda: engine.define(STEPS | {"name": "New"}),
        lambda: None,
        lambda: store.set_enabled("test", False),
    )

    assert JobDefinition.objects.values_list("name", "enabled").get() == ("New", False)


def test_a_definition_is_deleted_as_its_slot_comes(engine):
    engine.define(STEPS | {"schedule": "* * * * *"})
    JobDefinition.objects.update(next_run_at=db.now())
    race(schedules.start_due, lambda: None, lambda: store.delete("test", "command"))

    assert Job.objects.get(parent=None).status == "cancelled"

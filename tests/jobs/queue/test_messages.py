from datetime import timedelta

import pytest
from django.db import transaction
from django_q.tasks import async_task

from jobs import db, lifecycle, steps
from jobs.execution import Context
from jobs.models import Message
from jobs.queue import dead_letters, messages, presence, recovery
from jobs.queue.delivery import Delivery, Lapsed
from jobs.queue.stats import queue_stats

STEPS = {"steps": [{"action": "script"}]}
APPEND = "tests.plugin.tasks.append"


def test_priority_then_age_then_delay(engine, tmp_path):
    path = tmp_path / "out"
    for text, options in (("c", {}), ("x", {"delay": 60}), ("d", {}), ("a", {"priority": 90})):
        messages.enqueue(APPEND, str(path), text, **options)
    async_task(APPEND, str(path), "e")
    stats = queue_stats()
    engine.drain()

    assert (stats["ready"], stats["delayed"], path.read_text()) == (4, 1, "acde")


def test_a_message_is_part_of_its_transaction(engine):
    with transaction.atomic():
        messages.enqueue(APPEND, "", "")
        transaction.set_rollback(True)

    assert not Message.objects.exists()


def test_a_task_that_keeps_failing_is_dead_lettered_and_can_be_replayed(engine, tmp_path):
    path = tmp_path / "missing" / "out"
    messages.enqueue(APPEND, str(path), "a")
    for _ in range(3):
        Message.objects.update(ready_at=db.now())
        assert engine.deliver_one()
    [letter] = dead_letters.every()
    assert "FileNotFoundError" in letter["error"]

    path.parent.mkdir()
    dead_letters.replay(letter["id"])
    engine.drain()
    assert (path.read_text(), dead_letters.every()) == ("a", [])


def test_a_lapsed_delivery_changes_nothing(engine):
    job = lifecycle.start(engine.define(STEPS))
    late = Context(job.children.get(), Delivery(messages.claim(engine.cluster).token))
    Message.objects.update(lease_until=db.now() - timedelta(seconds=1))
    recovery.release_lapsed()
    assert messages.claim(engine.cluster).deliveries == 2

    with pytest.raises(Lapsed), late.commit():
        steps.complete(late.job, late.step)


def test_a_checkpoint_gives_back_every_delivery(engine):
    job = lifecycle.start(engine.define({"steps": [{"action": "script", "slices": 4}]}))
    for _ in range(4):
        for _ in range(2):
            recovery.release(messages.claim(engine.cluster).token, fault="Its worker died")
        engine.deliver_one()

    job.refresh_from_db()
    assert job.status == "completed"


@pytest.mark.parametrize(
    "damage", [lambda rows: rows.delete(), lambda rows: rows.update(payload="x:y")]
)
def test_a_lost_or_unreadable_message_is_replaced(engine, damage):
    job = lifecycle.start(engine.define(STEPS))
    damage(Message.objects.all())
    engine.drain()

    job.refresh_from_db()
    assert job.status == "completed"


def test_a_statement_that_can_never_work_is_no_outage(engine):
    messages.enqueue("tests.plugin.tasks.query", "SELECT " + ", ".join(["1"] * 3000))
    engine.deliver_one()

    assert Message.objects.get().deliveries == 1


@pytest.mark.parametrize("first", ["slow steps", "shared tasks"])
def test_long_work_leaves_a_worker_for_each_other_kind(engine, monkeypatch, first):
    monkeypatch.setattr(presence, "cores", lambda: 16)
    cluster = presence.new_cluster()

    def running_after(kind):
        if kind == "shared tasks":
            messages.enqueue_shared(APPEND)
        for number in range(5 if kind == "slow steps" else 0):
            lifecycle.start(engine.define({"id": f"s{number}", "steps": [{"action": "summarize"}]}))
        return len(list(iter(lambda: messages.claim(cluster), None)))

    [second] = {"slow steps", "shared tasks"} - {first}
    assert (running_after(first), running_after(second)) == (3, 1)
    job = lifecycle.start(engine.define(STEPS))
    assert messages.claim(cluster).job.parent == job


def test_tasks_of_one_kind_leave_a_worker_for_other_work(engine):
    for number in range(6):
        messages.enqueue(APPEND, name=f"webhook:{number}", priority=100)
    assert len(list(iter(lambda: messages.claim(engine.cluster), None))) == 4

    messages.enqueue(APPEND, name="scrape:1")
    job = lifecycle.start(engine.define(STEPS))
    assert messages.claim(engine.cluster).label == "scrape:1"
    assert messages.claim(engine.cluster).job.parent == job

import random
import uuid

import pytest
import redis

from jobs.errors import Refused
from jobs.models import DeadEvent, Source
from jobs.sources import consumer, inbox, wiring
from jobs.sources.consumer import GROUP, STREAM, Consumer
from tests.support.installs import kill_tree
from tests.support.sources import SOURCE_ID, created, event, updated
from tests.support.waiting import wait_until


@pytest.fixture
def reader(stream, transactional_db, monkeypatch):
    for name, value in {"BLOCK_MS": 1, "ABANDONED_MS": 0, "SWEEP_EVERY": 0}.items():
        monkeypatch.setattr(consumer, name, value)
    return Consumer()


def test_a_dead_consumers_entries_are_taken_over(stream, reader):
    reader.poll()
    _, deleted = stream.send(created(), updated(2, name="Lost"))
    stream.client.xreadgroup(GROUP, "crawler-dead", {STREAM: ">"})
    stream.client.xdel(STREAM, deleted)
    reader.poll()
    assert (Source.objects.get().name, stream.pending()) == ("News", 0)


def test_malformed_entries_are_set_aside_once_and_block_nothing(stream, reader):
    stream.client.xadd(STREAM, {"other": "field"})
    stream.send(b"\xff\0", b"\xff\0", created())
    reader.poll()
    assert (Source.objects.count(), stream.pending(), DeadEvent.objects.count()) == (1, 0, 2)
    with pytest.raises(Refused, match="failed again"):
        inbox.replay(DeadEvent.objects.last())
    assert DeadEvent.objects.count() == 2


def test_an_event_that_keeps_failing_is_set_aside_and_can_be_replayed(stream, reader, manager):
    manager.add(SOURCE_ID)
    manager.is_down = True
    stream.send(created())
    for still_pending in (1, 1, 0):
        reader.poll()
        assert stream.pending() == still_pending
    assert "HTTP 500" in DeadEvent.objects.get().error
    manager.is_down = False
    inbox.replay(DeadEvent.objects.get())
    assert (Source.objects.count(), DeadEvent.objects.count()) == (1, 0)


def test_the_group_is_made_again_after_a_flush(stream, reader):
    reader.poll()
    stream.client.flushall()
    stream.send(created())
    with pytest.raises(redis.ResponseError, match="NOGROUP"):
        reader.poll()
    reader.poll()
    assert Source.objects.count() == 1


def test_old_entries_are_trimmed_only_once_every_group_has_read_them(stream, reader):
    for at in (1, 2, 3):
        stream.client.xadd(STREAM, {"event": created(at)}, id=f"{at}-0")
    stream.client.xgroup_create(STREAM, "another", id="2-0")
    reader.poll()
    reader.poll()
    assert [entry_id for entry_id, _ in stream.client.xrange(STREAM)] == [b"2-0", b"3-0"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"redis_events_enabled": True}, "needs REDIS_URL"),
        ({"redis_events_enabled": True, "redis_url": "localhost:6379"}, "must look like"),
        ({"source_manager_url": "ftp://localhost"}, "SOURCE_MANAGER_URL"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_start(configure, values, cause):
    configure(**values)
    with pytest.raises(Refused, match=cause):
        wiring.check_settings()


def test_the_lifecycle_survives_repeats_shuffling_a_kill_and_a_redis_restart(install, stream):
    bodies, expected = [], {}
    for number in range(40):
        key = str(uuid.UUID(int=number + 1))
        history = [
            created(1, key, name="Old", priority="low"),
            updated(2, key, name=f"Site {number}", rate_limit="2s", max_depth=3, enabled=True),
            event("disabled", 3, {"reason": "", "toggled_by": "user"}, key),
            event("enabled", 4, {"reason": "", "toggled_by": "user"}, key),
            event("deleted", 5, {"name": "", "deletion_reason": "user_requested"}, key),
        ][: 2 + number % 4]
        bodies += history * 2
        if len(history) < 5:
            expected[key] = (f"Site {number}", "2s", len(history) != 3, 337, f"source-{key}")
    random.Random(1).shuffle(bodies)
    stream.send(*bodies)

    def processed():
        return install.query("SELECT count(*) FROM jobs_processedevent")[0][0]

    env = {"REDIS_EVENTS_ENABLED": "true", "REDIS_URL": stream.url}
    workers = install.start("workers", **env)
    wait_until(lambda: processed() >= 10)
    kill_tree(workers)
    assert processed() < len(bodies) / 2
    install.start("workers", **env)
    wait_until(stream.is_drained)

    names = ("name", "rate_limit", "enabled", "interval_minutes", "definition_id")
    listed = install.json("sources", "list")
    assert {row["id"]: tuple(row[name] for name in names) for row in listed} == expected
    definitions = install.query("SELECT id, enabled FROM jobs_jobdefinition WHERE origin='source'")
    assert dict(definitions) == {row[4]: row[2] for row in expected.values()}
    assert processed() == len(bodies) / 2

    stream.stop()
    stream.start()
    stream.send(created())
    wait_until(lambda: processed() == len(bodies) / 2 + 1)


@pytest.mark.parametrize(
    "options", ["protocol=3", "protocol=2&decode_responses=True", "legacy_responses=False"]
)
def test_options_in_the_url_change_nothing(stream, reader, configure, options):
    configure(redis_url=f"{stream.url}?{options}")
    stream.send(created(), b"\xff")
    for _ in range(2):
        Consumer().poll()
    assert (Source.objects.count(), stream.pending()) == (1, 0)

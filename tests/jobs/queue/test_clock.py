"""The clock is 100 days ahead for a moment. Afterwards no wait is longer than its cause allows."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from jobs import db, lifecycle, schedules
from jobs.models import Cluster, Job, JobDefinition, Message, Source
from jobs.outbound import throttle
from jobs.queue import messages, presence
from jobs.queue.tick import Tick
from jobs.sources import editing, runs
from tests.support.sites import page

STEPS = {"steps": [{"action": "script"}]}


@pytest.fixture
def ahead(engine, monkeypatch):
    monkeypatch.setattr(db, "now", timezone.now)
    return lambda: time_machine.travel(timezone.now() + timedelta(days=100))


def seconds_to(moment):
    return (moment - timezone.now()).total_seconds()


def test_a_schedule_goes_on(engine, ahead):
    engine.define(STEPS | {"schedule": "0 * * * *", "timezone": "Asia/Tokyo"})
    with ahead():
        schedules.start_due()
    Tick(schedules=False).once()
    engine.drain(timeout=10)

    assert Job.objects.get(parent=None).status == "completed"
    assert seconds_to(JobDefinition.objects.get().next_run_at) <= 3600


@pytest.mark.parametrize("ran", [True, False])
def test_a_source_goes_on(ahead, ran):
    with ahead():
        source = editing.create({"url": "http://127.0.0.1:9/"}, trusted=True)
        if ran:
            lifecycle.cancel(runs.run_now(source))
    Tick(schedules=False).once()

    wait = seconds_to(Source.objects.get().definition.next_run_at)
    assert wait == pytest.approx(3600 if ran else 300, abs=60)


def test_a_delayed_message_keeps_its_own_delay(ahead):
    messages.enqueue("builtins.int", name="right", delay=7200)
    with ahead():
        messages.enqueue("builtins.int", name="wrong", delay=600)
    Tick().once()

    waits = {message.label: seconds_to(message.ready_at) for message in Message.objects.all()}
    assert waits == pytest.approx({"right": 7200, "wrong": 600}, abs=60)


def test_a_jump_ends_no_lease_and_leaves_none_that_never_ends(engine, ahead):
    lifecycle.start(engine.define(STEPS))
    presence.announce(engine.cluster)
    token, tick = messages.claim(engine.cluster).token, Tick()
    tick.once()
    with ahead():
        tick.once()
        assert Message.objects.get().token == token
        Message.objects.update(lease_until=db.now())
        presence.announce(engine.cluster)
        throttle.acquire("docs.test", token, throttle.Limits(), 1)
    Tick().once()

    assert seconds_to(Message.objects.get().lease_until) <= 15
    assert seconds_to(Cluster.objects.get().seen_at) <= 0
    assert seconds_to(throttle.live_leases(["docs.test"])["docs.test"][0].expires_at) <= 15


def test_a_host_is_crawled_again(engine, ahead, site):
    server = site({"/": page("Home")})
    with ahead():
        engine.crawl(server.url, rate_limit="10ms")
        throttle.block(throttle.Host.objects.get().name, 0.05)

    assert engine.crawl(server.url, rate_limit="10ms").progress["unchanged"] == 1

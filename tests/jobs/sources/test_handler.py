import json
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs import lifecycle
from jobs.definitions import store
from jobs.definitions.parsing import parse_data
from jobs.errors import Conflict, Refused
from jobs.models import Job, JobDefinition, ProcessedEvent, Source
from jobs.sources import editing, fields, handler, inbox, reports
from tests.support.sources import SOURCE_ID, URL, created, event, updated

pytestmark = pytest.mark.django_db


def send(*bodies):
    for body in bodies:
        inbox.receive(body)


def crawl_config():
    return JobDefinition.objects.get().spec["steps"][0]["config"]


def minutes_to_next_run():
    return round((JobDefinition.objects.get().next_run_at - timezone.now()).total_seconds() / 60)


@pytest.mark.parametrize(
    ("priority", "number", "wait"),
    [("critical", 100, 0), ("high", 75, 1), ("low", 25, 10), ("", 50, 5), ("urgent", 50, 5)],
)
def test_created_makes_one_definition(priority, number, wait):
    send(created(priority=priority))
    assert (JobDefinition.objects.get().priority, minutes_to_next_run()) == (number, wait)
    assert (crawl_config()["scope"], crawl_config()["max_depth"]) == ("host", 2)


def test_a_disabled_source_gets_its_definition_when_enabled_and_is_due_at_once():
    send(created(enabled=False))
    assert not JobDefinition.objects.exists()
    send(event("enabled", 2))
    assert minutes_to_next_run() == 0


def test_an_update_applies_what_changed_whatever_it_claims():
    send(created(), updated(2, name="Renamed", rate_limit="2s", max_depth=4, enabled=True))
    assert JobDefinition.objects.get().name == "Renamed"
    assert (crawl_config()["rate_limit"], crawl_config()["max_depth"]) == ("2s", 4)
    assert reports.of(Source.objects.get()).interval.minutes == 112
    send(updated(3, enabled=False))
    assert JobDefinition.objects.get().next_run_at is None


def test_a_late_event_fills_gaps_but_undoes_nothing():
    send(updated(1002, name="Newer", enabled=True))
    assert reports.of(Source.objects.get()).health == "waiting"
    assert not JobDefinition.objects.exists()
    send(created(1001, name="Older"))
    assert (JobDefinition.objects.get().name, crawl_config()["start_urls"]) == ("Newer", [URL])


def test_a_repeated_event_has_no_effect():
    enabled = event("enabled", 2)
    send(created(), enabled)
    JobDefinition.objects.update(next_run_at=timezone.now() + timedelta(minutes=30))
    send(enabled)
    assert (minutes_to_next_run(), ProcessedEvent.objects.count()) == (30, 2)


def test_an_event_that_fails_is_not_marked_and_leaves_a_hand_made_definition_alone():
    by_hand = parse_data({"id": f"source-{SOURCE_ID}", "start_urls": [URL]})
    store.save(by_hand, "command", trusted=False)
    with pytest.raises(Conflict):
        send(created())
    assert not ProcessedEvent.objects.exists() and not Source.with_tombstones.exists()
    send(event("deleted", 2))
    assert JobDefinition.objects.get().toml == by_hand.toml


def test_nothing_revives_a_deleted_source_even_once_its_events_are_pruned():
    first = created()
    send(first, event("deleted", 2))
    ProcessedEvent.objects.update(processed_at=timezone.now() - timedelta(days=31))
    send(event("enabled", 3))
    assert handler.prune_processed() and ProcessedEvent.objects.count() == 1
    send(first, created(4))
    assert not Source.objects.exists() and not JobDefinition.objects.exists()


def test_a_running_crawl_is_paused_resumed_and_cancelled_with_its_source():
    send(created())
    lifecycle.start(JobDefinition.objects.get())
    seen = []
    for body in (event("disabled", 2), event("enabled", 3), event("deleted", 4)):
        send(body)
        seen.append(Job.objects.get(parent=None).status)
    assert seen == ["paused", "pending", "cancelled"]


def test_a_new_url_replaces_the_crawl_of_the_old_one():
    send(created())
    lifecycle.start(JobDefinition.objects.get())
    send(updated(2, name="Renamed"))
    assert Job.objects.get(parent=None).is_active
    send(updated(3, url="http://127.0.0.2:9/"))
    assert (Job.objects.get(parent=None).status, minutes_to_next_run()) == ("cancelled", 0)


def test_an_integer_from_outside_feeds_only_the_formula():
    send(created(rate_limit=500))
    source = editing.update(Source.objects.get(), {"rate_limit": 500}, trusted=False)
    assert (reports.of(source).interval.minutes, crawl_config()["rate_limit"]) == (30, "1s")
    editing.update(source, {"rate_limit": 4}, trusted=False)
    assert crawl_config()["rate_limit"] == "250ms"


@pytest.mark.parametrize(("rate", "delay"), [("10", "10s"), ("1m0s", "1m"), ("fast", "1s")])
def test_a_managers_delays(rate, delay):
    send(created(rate_limit=rate))
    assert crawl_config()["rate_limit"] == delay


def test_only_the_operator_naming_the_url_earns_trust_and_anyone_elses_edit_clears_it():
    def trust(source):
        return JobDefinition.objects.get(source=source).trusted_origins

    source = editing.create({"url": URL}, trusted=True)
    editing.set_enabled(editing.set_enabled(source, False), True)
    assert trust(source) == ["127.0.0.1:9"]
    editing.update(source, {"max_depth": 3}, trusted=False)
    editing.update(source, {"name": "Renamed"}, trusted=True)
    assert trust(source) == []
    send(created(trusted=True))
    assert trust(SOURCE_ID) == []


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "not JSON"),
        ("[" * 50_000, "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (" " * 100_001, "at most"),
        (event("renamed", 1), "event_type"),
        (created(source_id="7"), "source_id"),
        (created().replace("02-03", "02-30"), "timestamp"),
        (created(url="file:///notes.txt"), "url"),
        (created(max_depth=10**30), "max_depth"),
        (created(enabled=False, selectors={"article": {"body": "p["}}), "selector"),
        (created(auth={"token": "in the clear"}), "'token' is not a key"),
        (event("updated", 1, {"current": [1]}), "current"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_malformed_event_is_refused_with_its_cause(body, cause):
    with pytest.raises(Refused, match=cause):
        send(body)
    assert not Source.with_tombstones.exists()


VALUES = {
    "name": st.sampled_from(["A", "B"]),
    "url": st.sampled_from([URL, "http://127.0.0.2:9/"]),
    "enabled": st.booleans(),
    "rate_limit": st.sampled_from([2, 30, "2s"]),
    "max_depth": st.sampled_from([-1, 2, 4]),
    "priority": st.sampled_from(["low", "high"]),
}


@st.composite
def histories(draw):
    """A source's events, with many ties in time, and the same again shuffled and repeated."""
    kinds = st.sampled_from(["updated"] * 6 + ["enabled", "disabled"] * 3 + ["deleted"])
    events = []
    for number, kind in enumerate(["created", *draw(st.lists(kinds, min_size=1, max_size=4))]):
        payload = {"current": draw(st.fixed_dictionaries({}, optional=VALUES))}
        if kind == "created":
            payload = draw(st.fixed_dictionaries(VALUES))
        at = draw(st.integers(0, 3))
        events.append((at, number, event(kind, at, payload, event_id=f"event-{number}")))
    in_order = [body for *_, body in sorted(events)]
    repeats = draw(st.lists(st.sampled_from(in_order), max_size=3))
    return in_order, draw(st.permutations(in_order + repeats))


def outcome(bodies):
    with transaction.atomic():
        send(*bodies)
        source = Source.with_tombstones.values(*fields.NAMES, "stamps", "rate_has_no_unit").get()
        rows = [(row.toml, bool(row.next_run_at)) for row in JobDefinition.objects.all()]
        transaction.set_rollback(True)
    return source, rows


@settings(max_examples=60)
@given(histories())
def test_any_order_and_repetition_ends_the_same(history):
    in_order, shuffled = history
    assert outcome(shuffled) == outcome(in_order), [json.loads(body) for body in shuffled]

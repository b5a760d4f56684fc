"""The ways in which servers that call themselves OpenAI-compatible differ."""

import json

import pytest

from crawler.models import Document
from jobs import db, lifecycle
from jobs.models import Host, Message
from tests.support.documents import write
from tests.support.providers import completion, in_turn
from tests.support.sites import json_reply

pytestmark = pytest.mark.usefixtures("engine")

LONG = "Some more words. " * 9000


def stored(name):
    return [document.annotations.get(name) for document in Document.objects.order_by("pk")]


def gemini(seen):
    """Always thinks, for 900 tokens that count against the cap but not as completion."""
    asked = json.loads(seen.body)
    if asked.get("reasoning_effort") == "none":
        return json_reply([{"error": {"code": 400, "message": "Budget 0 is invalid"}}], 400)
    if (cap := asked["max_tokens"]) < 930:
        return completion("It is", "length", (2500, 14, 2500 + cap - 1))
    return completion("Whole.", "stop", (2500, 30, 3430))


def ollama(seen):
    """Thinks unless told not to, and keeps only the end of a prompt beyond 4,096 tokens."""
    asked = json.loads(seen.body)
    read = min(len(asked["messages"][-1]["content"]) // 4, 4096)
    if asked.get("reasoning_effort") != "none":
        cap = asked["max_tokens"]
        return completion("", "length", (read, cap, read + cap), reasoning="Hm. " * cap)
    return completion("Of the end." if read == 4096 else "Whole.", "stop", (read, 3, read + 3))


@pytest.mark.parametrize(("server", "requests"), [(gemini, 4), (ollama, 3)])
def test_the_defaults_work_with_a_model_that_thinks(run, model, monkeypatch, server, requests):
    monkeypatch.setattr("jobs.execution.SLICE_SECONDS", 0)
    write("a", LONG)
    write("b", LONG)
    model.answer_with(server)
    run("summarize")

    assert (stored("summary"), len(model.requests)) == (["Whole."] * 2, requests)
    assert len(set(map(len, model.texts()))) == 1


def test_a_cap_that_the_definition_sets_is_kept(run, model):
    write("a", LONG)
    model.answer_with(gemini)

    assert "raise max_tokens" in run("summarize", max_tokens=500, reasoning_effort="low").error
    assert [body["reasoning_effort"] for body in model.bodies()] == ["low"]


def test_a_prompt_that_lost_its_start_is_sent_again_shorter(run, model):
    write("a", LONG)
    model.answer_with(ollama)
    run("summarize", context_window=32_000)

    assert stored("summary") == ["Whole."]


def test_a_summary_says_how_much_of_its_page_it_covers(run, model):
    write("a", LONG)
    write("b", "Short.")
    job = run("summarize")

    assert stored("summary_coverage") == [0.06, 1]
    assert "only the start of 1 of the documents" in job.progress["notes"][0]


def test_content_may_be_a_list_of_chunks(run, model):
    write("a", "Text.")
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    model.answer_with(completion([thinking, {"type": "text", "text": "Short."}]))
    run("summarize")

    assert stored("summary") == ["Short."]


@pytest.mark.parametrize(
    ("error", "headers", "seconds"),
    [
        ({"message": "Quota", "details": [{"retryDelay": "34s"}]}, {}, 35),
        ({"message": "Rate limit reached. Please try again in 1m20.5s."}, {}, 81.5),
        ({"message": "Slow down"}, {"Retry-After": "45"}, 45),
        ({"message": "Resource has been exhausted"}, {}, 60),
    ],
)
def test_a_quota_is_waited_out_without_a_worker(engine, model, error, headers, seconds):
    write("a", "Text.")
    write("b", "Text.")
    model.answer_with(in_turn(model.echo, json_reply([{"error": error}], 429, headers), model.echo))
    lifecycle.start(engine.define({"steps": [{"action": "summarize"}]}))
    engine.deliver_one()

    assert (Message.objects.get().delay.total_seconds(), len(model.requests)) == (seconds, 2)
    Host.objects.update(blocked_until=None)
    Message.objects.update(ready_at=db.now())
    engine.drain()
    assert stored("summary") == ["About a.", "About b."]


def test_rate_limit_spaces_the_requests(run, model):
    write("a", "Text.")
    write("b", "Text.")
    run("summarize", rate_limit="100ms")

    assert model.requests[1].started - model.requests[0].started >= 0.1

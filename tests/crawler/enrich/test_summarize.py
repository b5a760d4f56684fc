import pytest

from crawler.documents import store
from crawler.models import Document
from crawler.search.results import search
from jobs import lifecycle
from quaero.config import Llm
from tests.support.documents import write
from tests.support.providers import completion, in_turn
from tests.support.sites import Reply, json_reply

pytestmark = pytest.mark.usefixtures("engine")

TEA = """# Brewing tea

Green tea is brewed with water well below the boil. The weather was rather pleasant on Tuesday.
Black tea needs boiling water and a **longer** time to brew.

```
kettle kettle kettle kettle kettle kettle
```

Good [tea](https://example.com/shop) can be brewed twice with fresh water. Parking is at the back.
"""


def summaries():
    return [d.annotations.get("summary") for d in Document.objects.order_by("pk")]


def error(status, message, **details):
    return json_reply({"error": {"message": message, **details}}, status)


def test_without_a_model_the_summary_is_extractive_and_says_so(run):
    write("tea", TEA)
    job = run("summarize", top_n_keywords=2)
    metadata = Document.objects.get().as_json()["metadata"]

    assert metadata["summary"] == (
        "Green tea is brewed with water well below the boil. Black tea needs boiling water and a "
        "longer time to brew. Good tea can be brewed twice with fresh water."
    )
    assert (metadata["summary_method"], metadata["keywords"]) == ("extractive", ["tea", "water"])
    assert "extractive" in job.progress["notes"][0]


def test_a_model_is_asked_as_the_protocol_says(run, model):
    write("tea", TEA)
    run("summarize", system_prompt="Be brief.")
    [body], annotations = model.bodies(), Document.objects.get().annotations

    assert body.keys() == {"model", "messages", "max_tokens"}
    assert body["messages"][0] == {"role": "system", "content": "Be brief."}
    assert model.requests[0].headers["Authorization"] == "Bearer sk-private"
    assert (annotations["summary"], annotations["summary_model"]) == ("About tea.", "small")


def test_a_recrawl_keeps_the_summary_and_only_changes_are_summarized_again(run, model):
    for key in "abc":
        write(key, "First text." if key != "c" else " ")
    run("summarize")
    write("a", "First text.")
    write("b", "Second text.")
    assert summaries() == ["About a.", "About b.", None]

    progress = run("summarize").progress
    assert [progress[k] for k in ("summarized", "summaries_kept", "empty_documents")] == [1, 1, 1]
    assert run("summarize", model="large").progress["summarized"] == 2
    assert run("summarize", model="large", skip_with_summary=False).progress["summarized"] == 2


def test_max_documents_works_through_a_backlog(run, model):
    for key in "abc":
        write(key, "Text.")
    run("summarize", max_documents=2, batch_size=1)
    assert summaries() == ["About a.", "About b.", None]

    run("summarize", max_documents=2)
    assert summaries() == ["About a.", "About b.", "About c."]


@pytest.mark.parametrize(
    "too_long",
    [
        error(400, "the request exceeds the limit", type="exceed_context_size_error"),
        error(400, "Too many tokens", code="context_length_exceeded"),
        json_reply({"choices": [{"finish_reason": "length"}], "usage": {"completion_tokens": 14}}),
    ],
)
def test_a_long_text_is_cut_to_the_window_and_again_if_it_overflows(run, model, too_long):
    write("long", "語" * 50_000)
    model.answer_with(in_turn(too_long, model.echo))
    run("summarize")
    first, second = (len(text.encode()) for text in model.texts())

    assert 9000 < first < 4096 * 3
    assert second < first * 0.51
    assert summaries() == ["About long."]


def test_a_server_that_refuses_max_tokens_gets_the_other_name(run, model):
    write("a", "Text.")
    write("b", "Text.")
    model.answer_with(in_turn(error(400, "Unsupported parameter: 'max_tokens'"), model.echo))
    run("summarize")

    assert ["max_tokens" in body for body in model.bodies()] == [True, False, False]
    assert model.bodies()[-1]["max_completion_tokens"] == 400


def test_thinking_is_left_out_and_a_busy_server_is_asked_again(run, model):
    write("a", "Text.")
    model.answer_with(in_turn(error(503, "Loading"), completion("<think>Hm.</think>\nShort.\0")))
    run("summarize")

    assert summaries() == ["Short.\ufffd"]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (completion(" "), "empty"),
        (completion(None, "length"), "raise max_tokens"),
        (completion("It is about the", "length"), "raise max_tokens"),
        (completion("<think>Never ending"), "empty"),
        (completion("No.", "content_filter"), "content filter"),
        (json_reply({"choices": []}), "not a chat completion"),
        (Reply("<h1>Welcome</h1>"), "not a chat completion"),
        (error(500, "Out of memory"), "HTTP 500: Out of memory"),
        (error(429, "Pay up", code="insufficient_quota"), "insufficient_quota"),
        (json_reply([{"error": {"message": "Bad key sk-private"}}], 401), "Bad key [key]"),
    ],
)
def test_a_failed_reply_never_replaces_a_summary(run, model, reply, reason):
    store.annotate(write("a", "Text."), {"summary": "The old one."})
    model.answer_with(reply)
    job = run("summarize")

    assert job.status == "failed"
    assert reason in job.error
    assert Document.objects.get().annotations == {"summary": "The old one."}


def test_a_document_that_never_gets_a_summary_fails_no_later_run(run, model):
    write("a", "Text.")
    write("b", "Other text.")
    model.answer_with(in_turn(completion("A summary."), completion("")))
    jobs = [run("summarize"), run("summarize")]

    assert [(job.status, job.progress["failed_items"]) for job in jobs] == [("completed", 1)] * 2


def test_one_failure_is_counted_and_can_be_retried_alone(run, model, engine):
    for key in "abc":
        write(key, "Text.")
    model.answer_with(in_turn(model.echo, completion(""), model.echo))
    job = run("summarize")
    assert (job.status, job.progress["failed_items"]) == ("completed", 1)

    lifecycle.retry_failed(job)
    engine.drain()
    job.refresh_from_db()
    assert summaries() == ["About a.", "About b.", "About c."]
    assert (len(model.requests), job.progress.get("failed_items", 0)) == (4, 0)


@pytest.mark.parametrize(("on_error", "asked"), [("continue", 6), ("fail", 1)])
def test_a_model_that_always_fails_is_not_asked_about_everything(run, model, on_error, asked):
    for key in "abcdefgh":
        write(key, "Text.")
    model.answer_with(completion(""))

    assert run("summarize", on_error=on_error).status == "failed"
    assert len(model.requests) == asked


def refuse_bad_texts(model):
    refusal = completion("", "content_filter")
    model.answer_with(lambda seen: refusal if "Bad" in model.texts()[-1] else model.echo(seen))


@pytest.mark.parametrize("texts", ["GB" * 8, "G" + "B" * 8, "B" * 5 + "G"])
def test_documents_that_are_always_refused_never_block_newer_ones(run, model, monkeypatch, texts):
    monkeypatch.setattr("crawler.enrich.annotating.PATIENCE", 7)
    refuse_bad_texts(model)
    for number, letter in enumerate(texts):
        write(f"page{number}", {"G": "Good text.", "B": "Bad text."}[letter])
    run("summarize")
    write("new", "Good text.")
    write("newest", "Bad text.")
    job = run("summarize")

    assert (job.status, job.progress["failed_items"]) == ("completed", texts.count("B") + 1)
    assert summaries()[-2] == "About new."


def test_a_model_that_has_broken_is_not_asked_about_everything(run, model, monkeypatch):
    monkeypatch.setattr("crawler.enrich.annotating.PATIENCE", 7)
    write("first", "Text.")
    run("summarize")
    for number in range(20):
        write(f"page{number}", "Text.")
    model.answer_with(completion(""))
    job = run("summarize")

    assert (job.status, job.progress["failed_items"]) == ("failed", 7)


def test_a_model_without_a_server_is_not_quietly_replaced(run, configure):
    configure(llm=Llm(model="small"))

    assert "set base_url" in run("summarize").error


def test_a_combined_summary_reads_everything_and_becomes_a_document(run, model):
    for number in range(20):
        write(f"page{number}", "word " * 3000)
    config = {"combine": True, "title": "Overview", "tags": ["digest"]}
    job = run("summarize", **config)
    document = Document.objects.get(pk=job.progress["summary_document_id"])
    sent = model.texts()

    assert all(f"page{number}\n" in "".join(sent) for number in range(20))
    assert max(map(len, sent)) < 4096 * 3
    assert sent[-1].count("About page") == len(sent) - 1
    assert (document.title, document.tags) == ("Overview", ["digest"])
    assert "<https://example.com/page19>" in document.content_markdown
    assert [hit.document for hit in search("overview").hits] == [document]

    assert run("summarize", **config).progress["summaries_kept"] == 1
    assert len(model.requests) == len(sent)

    write("page3", "Something new.")
    assert run("summarize", **config).progress["summary_document_id"] == str(document.pk)
    assert len(model.requests) == 2 * len(sent)


def test_a_combined_summary_is_labelled_or_not_written(run, model, configure):
    write("tea", TEA)
    model.answer_with(completion(""))
    assert run("summarize", combine=True).status == "failed"
    assert Document.objects.count() == 1

    configure(llm=Llm())
    run("summarize", combine=True)
    assert "Extractive summary" in Document.objects.get(source_type="summary").content_markdown


@pytest.mark.parametrize("deleted", [True, False])
def test_a_combined_summary_goes_when_nothing_is_left_to_summarize(run, deleted):
    source = write("tea", TEA)
    run("summarize", combine=True)
    write("tea", " ")
    store.remove([source.pk] if deleted else [])

    assert "was removed" in run("summarize", combine=True).progress["notes"][0]
    assert not Document.objects.current().filter(source_type="summary").exists()

from itertools import pairwise

import pytest

from crawler.documents import store
from crawler.enrich.words import Prose
from crawler.models import Document
from tests.support.documents import write


@pytest.fixture
def documents(engine):
    made = {
        "tea": write("tea", "Green tea leaves.", tags=["drink", "hot"]),
        "juice": write("juice", "Orange juice.", tags=["drink"], definition="test"),
        "bug": write("bug", "The tea urn leaks.", source_type="jira", definition="issues"),
        "gone": write("gone", "Old tea.", tags=["drink", "hot"]),
    }
    store.remove([made["gone"].pk])
    return made


def worked_on():
    return [d.title for d in Document.objects.order_by("pk") if "keywords" in d.annotations]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, ["tea", "juice", "bug"]),
        ({"query": "tea"}, ["tea", "bug"]),
        ({"query": "tea", "filter_tags": "drink"}, ["tea"]),
        ({"query": "!!"}, []),
        ({"filter_tags": ["drink", "hot"]}, ["tea"]),
        ({"filter_source_type": "jira"}, ["bug"]),
        ({"filter_definition": "test"}, ["juice"]),
        ({"offset": 1, "max_documents": 1}, ["juice"]),
        ({"document_ids": []}, []),
    ],
)
def test_each_key_narrows_the_choice(documents, run, config, expected):
    job = run("extract_keywords", **config)

    assert (job.status, worked_on()) == ("completed", expected)
    assert (job.progress["notes"] == ["No documents matched"]) == (not expected)


def test_documents_are_chosen_by_id(documents, run):
    run("summarize", document_ids=[documents["bug"].pk, documents["gone"].pk])

    assert worked_on() == ["bug"]


@pytest.mark.parametrize(
    ("first", "config", "expected"),
    [
        ({"name": "crawl", "action": "script"}, {"from_step": "crawl"}, ["juice"]),
        ({"name": "crawl", "action": "script"}, {}, ["juice"]),
        ({"name": "crawl", "action": "script"}, {"filter_tags": "hot"}, ["tea"]),
        ({"action": "scan", "filter_tags": "drink"}, {}, ["tea", "juice"]),
        (
            {"name": "pick", "action": "scan", "max_documents": 2},
            {"from_step": "pick"},
            ["tea", "juice"],
        ),
        ({"action": "scan", "max_documents": 1}, {}, ["tea"]),
        ({"action": "reindex"}, {}, ["tea", "juice", "bug"]),
        ({"action": "cleanup"}, {}, ["tea", "juice", "bug"]),
        ({"action": "run_definition", "definition": "issues"}, {}, ["bug"]),
    ],
)
def test_a_later_step_takes_the_results_of_earlier_ones(documents, engine, first, config, expected):
    engine.define({"id": "issues", "steps": [{"action": "script"}]})
    engine.run({"steps": [first, {"action": "extract_keywords", "config": config}]})

    assert worked_on() == expected


def test_scan_only_counts(documents, run):
    run("summarize", query="juice")
    progress = run("scan").progress

    assert [progress[key] for key in ("scanned", "with_summary", "without_summary")] == [3, 1, 2]
    assert worked_on() == ["juice"]


def test_keywords_are_extracted_again_only_after_a_change(documents, run):
    run("extract_keywords")
    write("tea", "Black leaves.")

    assert "keywords_extracted" not in run("extract_keywords", skip_with_keywords=True).progress
    assert run("extract_keywords").progress["keywords_extracted"] == 1
    assert Document.objects.get(title="tea").annotations["keywords"] == ["black", "leaves"]


@pytest.mark.parametrize(
    ("text", "keyword"),
    [
        ("Die Brücke und die Straße. Die Brücke ist alt.", "brücke"),
        ("Москва большая. Москва старая.", "москва"),
        ("東京は大きい。東京のタワーは高い。", "東京"),
        ("भारत बड़ा है। भारत पुराना है।", "भारत"),
        ("| a | b |\n|---|---|\n| widget | widget |", "widget"),
        ("```\nwidget = widget + 1\n```", "widget"),
    ],
)
def test_other_scripts_and_pages_without_prose_have_keywords_and_a_summary(text, keyword):
    assert Prose(text).keywords(1, 3) == [keyword]
    assert keyword in Prose(text).summary().lower()


@pytest.mark.parametrize("chained", [False, True])
def test_a_long_pipeline_passes_its_documents_to_the_end(documents, engine, chained):
    steps = [{"name": f"s{n}", "action": "scan", "config": {}} for n in range(30)]
    for earlier, step in pairwise(steps if chained else []):
        step["config"]["from_step"] = earlier["name"]
    first, *_, last = engine.run({"steps": steps}).children.order_by("pk")

    assert (last.status, last.progress) == ("completed", first.progress)

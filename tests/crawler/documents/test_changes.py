import json
import random
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from crawler.documents import changes, comparing, feed, hunks, store
from crawler.models import Change, Edit
from crawler.search.filters import Filters
from jobs.errors import Refused
from tests.support.api import Api
from tests.support.documents import write

PAGE = "# Limits\n\n## Quotas\n\nThe quota is 60 requests.\n\n## Support\n\nWrite to us."


def differing(old, new):
    found = hunks.between(hunks.Text("", old), hunks.Text("", new))
    return [(hunk.heading, hunk.before, hunk.after) for hunk in found]


def found(matching="", **filters):
    page, _ = changes.read(Filters(**filters), matching)
    return [change["url"].rpartition("/")[2] for change in page]


def edit(key, old, new, **options):
    write(key, old, **options)
    return write(key, new, **options, job=2)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("See [this](https://a.test/1).", "See [this](https://a.test/2)."),
        ("See [this](one.md).", "See [this](two.md)."),
        ("One two\nthree", "One\ntwo  three"),
        ("One. Two.", "One.\n\nTwo."),
        ("| a | b |\n|---|---|", "| a   | b |\n|-----|---|"),
        ("```\nif a:\n  b\n```", "```\nif a:\n    b\n```"),
    ],
)
def test_link_targets_and_white_space_are_no_edit(old, new):
    assert differing(old, new) == []


def test_an_edit_has_its_lines_and_the_heading_above_them():
    new = PAGE.replace("60", "**10**").replace("\n\n## Support\n\nWrite to us.", "")
    assert differing(PAGE, PAGE.replace("60", "**10**")) == [
        ("Quotas", ["The quota is 60 requests."], ["The quota is 10 requests."])
    ]
    assert differing(PAGE, new.replace("**10**", "60"))[-1] == ("Support", ["Write to us."], [])
    code = "# Use\n\n```\n# a comment\n- x\n```"
    assert differing(code, code.replace("- x", "+ x")) == [("Use", ["- x"], ["+ x"])]


def test_the_hunks_hold_every_line_that_came_or_went():
    chance = random.Random(1)
    for _ in range(200):
        old, new = ([f"w{n}" for n in sorted(chance.sample(range(40), 25))] for _ in range(2))
        texts = ("".join(line + "\n" * chance.randint(1, 2) for line in t) for t in (old, new))
        pairs = differing(*texts)
        assert {line for _, before, _ in pairs for line in before} >= {*old} - {*new}
        assert {line for _, _, after in pairs for line in after} >= {*new} - {*old}


@pytest.mark.parametrize(
    ("matching", "expected"),
    [
        ("quota", ["cut", "both"]),
        ("QUOTAS 60", ["cut", "both"]),
        ("quota write", ["both"]),
        ("quota -write", ["cut"]),
        ("nothing OR write", ["stop", "both"]),
        ('"is 10"', ["cut", "both"]),
        ('"10 is"', []),
        ("requ*", ["cut", "both"]),
        ("support", []),
        ("quota type:jira", []),
    ],
)
def test_all_words_must_be_in_the_changed_lines(db, matching, expected):
    edit("cut", PAGE, PAGE.replace("60", "10"))
    edit("stop", PAGE, PAGE.replace("us.", "us!"))
    edit("both", PAGE, PAGE.replace("60", "10").replace("us.", "us!"))

    assert found(matching) == expected


def test_words_are_stemmed_in_the_language_of_the_page(db):
    text = "Das ist nicht für die Häuser, aber mit der Zahl 1."
    edit("de", text, text.replace("1", "2"))

    assert found("Haus") == ["de"]


def test_filters_and_the_limit_to_some_definitions(db):
    edit("old", "quota 1", "quota 2", tags=["api"])
    Change.objects.filter(job_id=1).update(created_at=timezone.now() - timedelta(days=9))
    edit("wiki", "quota 1", "quota 2", definition="wiki")

    assert found(since="7d") == ["old", "wiki", "wiki"]
    assert found(since="2999-01-01") == []
    assert found("quota", tag="api") == found("quota", definition_id="docs") == ["old"]
    assert found("quota", definition_id="wiki,other") == ["wiki"]
    assert [g.edit.definition_id for g in changes.grouped(Filters("docs"))] == ["docs"]
    limited = Api("limited", viewer=True, definitions=["wiki"])
    for query in ("matching=quota", "since=7d", ""):
        reply = limited.get(f"/api/changes?{query}").json()
        assert {change["definition_id"] for change in reply["changes"]} == {"wiki"}
    with pytest.raises(Refused, match="needs a word"):
        found("-quota")


def test_each_edit_is_compared_with_its_own_versions_and_outlives_them(db):
    for job in range(1, 5):
        write("page", f"The quota is {job}.", job=job)
    comparing.catch_up(60)
    for job in range(5, 11):
        write("page", f"Text {job}", job=job)

    summaries = [group.edit.summary for group in changes.grouped(Filters(), "quota")]
    assert summaries[-3:] == ["3 became 4", "2 became 3", "1 became 2"]


def test_a_reader_waits_for_changes_that_are_not_compared_yet(db, monkeypatch):
    edit("a", "quota 1", "quota 2")
    with monkeypatch.context() as patch:
        patch.setattr(comparing, "catch_up", lambda seconds: False)
        page, cursor = changes.read(Filters(), "quota")
        assert (page, cursor) == changes.read(Filters(), "quota", after=cursor) == ([], cursor)

    page, cursor = changes.read(Filters(), "quota", after=cursor)
    assert (len(page), cursor) == (1, feed.head())


def test_comparing_twice_stores_once_and_erasing_takes_the_lines(db, monkeypatch):
    erased, _ = edit("a", "1", "2"), edit("b", "1", "2")
    batch = list(comparing.waiting())
    comparing._compare(batch)
    comparing._compare(batch)
    assert Edit.objects.count() == 2

    store.remove([erased.pk])
    store.purge([erased.pk])
    assert Edit.objects.count() == 1
    monkeypatch.setattr(feed, "KEPT", timedelta(0))
    feed.prune()
    assert Edit.objects.count() == 0


@pytest.mark.parametrize("stretch", [1, 1000])
def test_the_same_edit_on_many_pages_is_one_group(db, monkeypatch, stretch):
    monkeypatch.setattr(changes, "FIRST_STRETCH", stretch)
    for name in "abc":
        write(name, PAGE, f"{name} (Django 3.2.25)")
        text = PAGE.replace("60", "10") if name == "b" else PAGE
        write(name, text, f"{name} (Django 3.2.26)", job=2)

    groups = [changes.grouped(Filters(), limit=1, offset=n)[0].as_json() for n in (0, 1)]
    assert [(group["summary"], group["pages"]) for group in groups] == [
        ("3.2.25 became 3.2.26", 3),
        ("60 became 10", 1),
    ]


def test_the_command_and_the_api_give_the_lines_that_match(db, capsys):
    edit("both", PAGE, PAGE.replace("60", "10").replace("us.", "us!"))
    call_command("changes", "--matching", "quota", "--since", "1d")
    assert capsys.readouterr().out.splitlines()[1:] == [
        "  Quotas",
        "  - The quota is 60 requests.",
        "  + The quota is 10 requests.",
    ]

    api = Api()
    call_command("changes", "--matching", "quota", "--json")
    [change] = api.get("/api/changes?matching=quota").json()["changes"]
    assert change["edits"] == json.loads(capsys.readouterr().out)["edits"] != []
    assert "edits" not in api.get("/api/changes").json()["changes"][1]
    assert api.get("/api/changes?since=soon").status_code == 400

import json

import pytest
from django.core.management import call_command

from jobs.errors import Refused
from jobs.models import Job
from tests.support.documents import hold, write
from tests.support.sites import page

pytestmark = pytest.mark.django_db


@pytest.fixture
def run(capfd):
    def run(*arguments):
        call_command(*map(str, arguments))
        return capfd.readouterr()

    return run


def rows(output):
    return [json.loads(line) for line in output.out.splitlines()]


def test_search_prints_nothing_that_a_terminal_would_obey(run):
    write("a", "The fox \x1b[2J ran", "Title \x1b]0;x\x07", tags=["x"])
    write("b", "fox")
    printed = run("search", "fox", "--tag", "x").out
    assert "https://example.com/a" in printed
    assert "\x1b" not in printed
    assert len(rows(run("search", "fox", "--limit", "1", "--json"))) == 1
    assert run("search", "hen") == ("", "No matches.\n")
    with pytest.raises(Refused, match="No definition"):
        run("search", "fox", "--definition", "typo")


def test_changes_go_on_from_the_cursor_of_an_export(run, tmp_path):
    write("a", "one")
    exported = run("export")
    assert [row["title"] for row in rows(exported)] == ["a"]
    cursor = exported.err.split()[-1]
    for format in ["csv", "markdown", "zip"]:
        [report] = rows(run("export", "--format", format, "--output", tmp_path / format, "--json"))
        assert (report["cursor"], report["documents"]) == (cursor, 1)
    write("b", "one")
    [change] = rows(run("changes", "--after", cursor, "--json"))
    assert (change["kind"], change["url"]) == ("added", "https://example.com/b")
    assert len(run("changes").out.splitlines()) == 2


def test_the_ending_of_the_output_picks_the_format(run, tmp_path):
    write("a", "one")
    for name, start in [("a.CSV", b"id,"), ("a.zip", b"PK"), ("a.jsonl", b"{"), ("a", b"{")]:
        run("export", "--output", tmp_path / name)
        assert (tmp_path / name).read_bytes().removeprefix(b"\xef\xbb\xbf").startswith(start)
    run("export", "--format", "jsonl", "--output", tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text().startswith("{")
    with pytest.raises(Refused, match="Give --format"):
        run("export", "--output", tmp_path / "a.xlsx")


def test_export_names_a_place_that_it_cannot_write(run, tmp_path):
    with pytest.raises(Refused, match=r"Cannot write to .*nowhere"):
        run("export", "--output", tmp_path / "nowhere" / "out.jsonl")
    with pytest.raises(Refused, match="needs --output"):
        run("export", "--format", "markdown")


def test_documents_are_shown_compared_deleted_and_restored(run):
    job = Job.objects.create()
    write("a", "one", job=0)
    document = write("a", "two", job=job.pk)
    write("b", "other", job=0)
    assert run("documents", "show", document.url).out == "two\n"
    assert rows(run("documents", "versions", document.pk, "--json"))[0]["content_markdown"] == "one"
    assert run("documents", "diff", document.pk).out.endswith("\n-one\n+two\n")
    assert (
        run("documents", "diff", "--job", job.pk).out == f"=== changed {document.url}\n-one\n+two\n"
    )
    with pytest.raises(Refused, match="needs ids"):
        run("documents", "delete", "--tag", ",")
    run("documents", "delete", document.pk)
    assert "deleted by hand" in run("documents", "removed").out
    assert rows(run("documents", "restore", "--definition", "docs", "--json")) == [{"restored": 1}]
    assert len(rows(run("documents", "list", "--json"))) == 2


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/Größe.html",
        "https://example.com/Gr%c3%b6%c3%9fe.html#Species",
        "HTTPS://Example.com:443/Größe.html?utm_source=mail",
        "example.com/Größe.html",
    ],
)
def test_a_document_is_found_by_any_spelling_of_its_url(run, url):
    write("Gr%C3%B6%C3%9Fe.html", "one")
    assert run("documents", "show", url).out == "one\n"
    with pytest.raises(Refused, match="No document has the URL"):
        run("documents", "show", url.replace(":", ":x").replace("html", "htm"))


@pytest.mark.parametrize(("verb", "left"), [("confirm", 0), ("dismiss", 1)])
def test_held_removals_are_settled(run, verb, left):
    hold(write("a", "one"))
    assert "HTTP 404" in run("documents", "held").out
    run("documents", verb, "--definition", "docs")
    assert run("documents", "held").out == ""
    assert len(rows(run("documents", "list", "--json"))) == left


def test_crawl_takes_urls_one_a_line(run, site):
    server = site({"/a": page("A"), "/b": page("B")})
    urls = [f"{server.url}/a", f"{server.url}/b"]
    found = rows(run("crawl", "\n".join(urls), "--delay", 0, "--dry-run", "--json"))
    assert sorted(row["url"] for row in found) == urls

import re

import pytest

from crawler.documents import store
from jobs.errors import Refused
from jobs.models import Job
from quaero.mcp.changes import Changes
from quaero.mcp.crawling import Crawl, ShowJob
from quaero.mcp.links import without_targets
from quaero.mcp.read import Read
from quaero.mcp.search import Search
from quaero.mcp.sites import Sites
from quaero.mcp.tool import Caller
from tests.support.documents import hold, write
from tests.support.sites import page, prose

pytestmark = pytest.mark.django_db

ANYONE = Caller()
GUIDE = "https://example.com/caf%C3%A9/"


def ask(tool, caller=ANYONE, **arguments):
    try:
        return tool(**arguments).run(caller)
    except Refused as error:
        return f"Error: {error}"


@pytest.fixture
def guide():
    blocks = ["# Guide", "## Linux", "### Setup", "Use apt.", "## Mac", "### Setup", "Use brew."]
    blocks += ["## Reference", "**open(a)**", "**open(a, b)**", "Opens it.", "**close()**"]
    blocks += [prose(number) for number in range(60)]
    anchors = [(8, "mac"), (8, "osx"), (16, "open"), (22, "close")]
    draft = store.Draft(GUIDE, GUIDE, "Guide", "\n\n".join(blocks), anchors=anchors)
    store.write(store.Author("docs", 1, "crawl", "crawl", "web", ()), [draft])
    return draft


def test_search_gives_what_a_model_can_cite(guide):
    answer = ask(Search, query="brew")
    assert f"[1] Guide\nLink: {GUIDE}#mac\nSection: Guide > Mac > Setup\nSite: docs (text" in answer
    assert answer.endswith("Use brew.")
    assert "call sites" in ask(Search, query="zzzzqqqq")
    assert "sites tool lists the ids" in ask(Search, query="brew", definition="doc")


def test_search_keeps_to_its_budget():
    for number in range(12):
        write(str(number), f"Otters {prose(number, 270)}")
    answer = ask(Search, query="otters")
    assert 6000 < len(answer) < 8200 and answer.count("Link: ") == 8


@pytest.mark.parametrize(
    "url", ["https://example.com/café/", "www.example.com/café/index.html", f"{GUIDE}?utm_source=a"]
)
def test_a_page_is_found_as_a_browser_shows_it(guide, url):
    assert ask(Read, url=url).startswith(f"Title: Guide\nLink: {GUIDE}\n")


@pytest.mark.parametrize(
    ("fragment", "section", "text"),
    [
        ("#osx", "", "## Mac\n\n### Setup\n\nUse brew."),
        ("", "#mac", "## Mac\n\n### Setup\n\nUse brew."),
        ("#mac", "setup", "### Setup\n\nUse apt."),
        ("", "Guide > Mac > Setup", "### Setup\n\nUse brew."),
        ("#open", "", "**open(a)**\n\n**open(a, b)**\n\nOpens it."),
    ],
)
def test_reading_a_section(guide, fragment, section, text):
    assert f")\n\n{text}\n\n---\n" in ask(Read, url=GUIDE + fragment, section=section)


def test_a_long_page_comes_in_parts_that_add_up(guide):
    answer, parts = ask(Read, url=GUIDE), []
    assert "- Guide\n  - Linux\n    - Setup\n  - Mac #mac\n" in answer
    while offset := re.search(r"offset=(\d+)", answer):
        parts.append(answer.rpartition("\n\n---\nThis part")[0].split("---\n\n")[-1])
        answer = ask(Read, url=GUIDE, offset=offset[1]).partition("\n\n")[2]
    assert len(parts) == 2 and "\n\n".join([*parts, answer]) == guide.markdown
    assert "It has:\n- Guide" in ask(Read, url=GUIDE, section="Windows")
    assert "smaller offset" in ask(Read, url=GUIDE, offset=10**30)


def test_an_agent_is_told_when_text_is_in_doubt():
    held, gone, removed = (write(name, f"About {name}.") for name in ("ant", "bee", "cat"))
    hold(held, reason="HTTP 403")
    store.mark_gone([gone.pk], "HTTP 410", 1)
    store.remove([removed.pk], "HTTP 404")
    for document, warning in [(held, "out of date.*HTTP 403"), (gone, "gone from.*HTTP 410")]:
        assert re.search(warning, ask(Read, url=document.url))
        assert re.search(warning, ask(Search, query=document.title))
    assert re.match("Error: .* removed .*HTTP 404", ask(Read, url=removed.url))
    assert re.search("- docs: 2 pages; last checked .* 2 may be out of date", ask(Sites))


@pytest.mark.parametrize(
    ("markdown", "shortened"),
    [
        ("[`a[0]`](https://example.com/a#b) [c](#c)", "`a[0]` c"),
        ("[a](https://b.test/) [a](https://b.test/)", "[a](https://b.test/) a"),
        (
            "[![Logo](https://b.test/l.png)](https://example.com/)![](https://b.test/)",
            "(image: Logo)",
        ),
        ("`f[0](x)` \\[a](b)\n```\ng[1](y)\n```", "`f[0](x)` \\[a](b)\n```\ng[1](y)\n```"),
    ],
)
def test_needless_link_targets_are_left_out(markdown, shortened):
    assert without_targets(markdown, "https://example.com/") == shortened


def test_changes_show_their_lines():
    write("limits", "The limit is ten.")
    write("limits", "The limit is eleven.", job=2)
    answer = ask(Changes, matching="eleven")
    assert "changed: limits" in answer
    assert "Before: The limit is ten.\n  After: The limit is eleven." in answer
    assert "1 added in docs" in ask(Changes)
    assert "No change" in ask(Changes, matching="twelve")
    assert "like 2026-01-31" in ask(Changes, since="lately")


def test_a_limited_caller_cannot_tell_whether_other_definitions_exist():
    own, caller = write("hare", "A red hare."), Caller(definitions=["docs"])

    def answers():
        found = [ask(Search, caller, query=query) for query in ("red", "salaris", "sal*")]
        found += [ask(Search, caller, query="red", definition=name) for name in ("hr", "docs,hr")]
        found += [ask(Read, caller, url=url) for url in ("example.com/pay", str(own.pk + 1))]
        return [
            *found,
            ask(Sites, caller),
            ask(Changes, caller),
            ask(Changes, caller, matching="red"),
        ]

    before = answers()
    assert write("pay", "Salaries of the red team.", definition="hr").pk == own.pk + 1
    assert answers() == before and "hare" in before[0]


def test_a_crawl_earns_no_trust(engine, site):
    server = site({"/": page("Home")})
    assert "No workers are running" in ask(Crawl, url=server.url)
    engine.drain()
    assert "private address" in ask(ShowJob, id=Job.objects.get(parent=None).pk)
    assert not server.requests

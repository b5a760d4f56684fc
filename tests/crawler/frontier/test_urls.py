"""One page is one document, and URLs mean what they do in a browser."""

import pytest

from jobs import logs
from tests.support.crawls import codes, document, rows, stored
from tests.support.sites import Reply, page


def test_a_charset_in_the_page_is_obeyed(engine, site):
    body = b'<meta charset="gbk"><p>\xbc\xf2\xcc\xe5'
    engine.crawl(site({"/": Reply(body, content_type="text/html")}).url)

    assert document("/").content_markdown == "简体"


def test_base_href_serves_both_queue_and_markdown(engine, site):
    html = '<base href="/v2/"><p>Read the <a href="setup">Setup</a> page first.</p>'
    server = site({"/a/b/page": html, "/v2/setup": page("Setup")})
    engine.crawl(f"{server.url}/a/b/page", scope="host")

    assert stored() == {"/a/b/page", "/v2/setup"}
    assert f"({server.url}/v2/setup)" in document("/a/b/page").content_markdown


def test_a_bad_link_is_noted_and_the_rest_are_followed(engine, site):
    server = site({"/": page("Home", "http://[your-host]/x", "/ok"), "/ok": page("Ok")})
    job = engine.crawl(server.url)

    assert stored() == {"/", "/ok"}
    assert any("[your-host]" in entry.message for entry in logs.of_tree(job, "warn"))


@pytest.mark.parametrize(
    "path", ["/guide/", "/50%/a%20b", "/%7euser/a%2fb", "/s?q=a|b[0]&utm_id=1"]
)
def test_a_path_is_requested_as_written(engine, site, path):
    server = site({"/": page("Home", path), path: page("Target")})
    engine.crawl(server.url)

    assert server.paths == ["/", path]


def test_spellings_of_one_url_are_one_fetch(engine, site):
    server = site()
    same = ["/", "/#top", server.url.upper(), "/?utm_source=x", "/?", "/;jsessionid=A1", "/x/.."]
    server.routes["/"] = page("Home", *same, "/caf%C3%A9", "/café", "/caf%c3%a9?gclid=1")
    server.routes["/caf%C3%A9"] = page("Café")
    engine.crawl(server.url)

    assert server.paths == ["/", "/caf%C3%A9"]


def test_a_parameter_that_picks_the_page_is_kept(engine, site):
    routes = {f"/story?sid={n}": page(f"Story {n}") for n in (1, 2)}
    engine.crawl(site({"/": page("Home", *routes), **routes}).url)

    assert stored() == {"/", *routes}


@pytest.mark.parametrize("first", ["/b", "/a", "/longer"])
def test_among_duplicates_the_shortest_then_first_url_wins(engine, site, first):
    same = page("Same", "/b", "/a", "/longer")
    job = engine.crawl(site({"/": page("Home", first), "*": same}).url)

    assert stored() == {"/", "/a"}
    assert codes(job) == {"/b": "duplicate", "/longer": "duplicate"}


def test_an_existing_document_beats_a_shorter_duplicate(engine, site):
    server = site({"/": page("Home", "/longer"), "/longer": page("Same"), "/a": page("Same")})
    engine.crawl(server.url)
    server.routes["/"] = page("Home", "/a", "/longer")
    engine.crawl(server.url)

    assert stored() == {"/", "/longer"}


def test_a_canonical_merges_only_pages_that_say_the_same(engine, site):
    head = '<link rel="canonical" href="/the-article">'
    routes = {
        "/": page("Home", "/p", "/other", "/away"),
        "/p": page("Article", head=head),
        "/the-article": page("Article", head=head),
        "/other": page("Something else", head=head),
        "/away": page("Away", head='<link rel="canonical" href="http://elsewhere.test/">'),
    }
    engine.crawl(site(routes).url)

    assert stored() == {"/", "/the-article", "/other", "/away"}


def test_every_url_says_where_it_was_found(engine, site):
    server = site({"/": page("Home", "/a"), "/a": page("A", "/gone")})
    gone = rows(engine.crawl(server.url))["/gone"]

    assert gone.as_json() == {
        "url": f"{server.url}/gone",
        "outcome": "failed",
        "code": "gone",
        "reason": "HTTP 404 Not Found",
        "status_code": 404,
        "depth": 3,
        "found_on": f"{server.url}/a",
        "rendered": False,
    }


def test_one_text_under_many_titles_is_compared_with_few_rivals(engine, site, monkeypatch):
    def stub(seen):
        return f"<title>Story {seen.path}</title><main><p>Subscribe to read on.</p></main>"

    server = site({"/": page("Home", *(f"/{n}" for n in range(40))), "*": stub})
    engine.crawl(server.url)
    server.routes["/"] = page("Home", *(f"/{n}" for n in range(41)))
    compared = []
    monkeypatch.setattr("crawler.frontier.duplicates.are_same", lambda *pair: compared.append(pair))

    assert (engine.crawl(server.url).progress["added"], compared) == (1, [])

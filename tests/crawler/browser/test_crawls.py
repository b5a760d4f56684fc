"""Whole crawls of sites that need JavaScript."""

import json

import pytest
from django.core.management import call_command

from crawler.pages import rendering
from jobs.outbound import transport
from tests.support.apps import app, article, routed_app
from tests.support.crawls import changes, codes, document, rows, stored
from tests.support.sites import Reply, page, prose, redirect, with_etags


def test_an_app_is_crawled_over_tls_and_rendered_again_despite_its_etag(engine, site, tls):
    routes = routed_app(home=["/a", "/plain", "/no"], a=["/a#part"])
    routes |= {"/plain": page("Plain"), "/robots.txt": "User-agent: *\nDisallow: /no"}
    server = site(with_etags(routes), tls=tls)
    first = engine.crawl(server.url, concurrency=1)

    rendered = {path: row.rendered for path, row in rows(first).items()}
    assert rendered == {"/": True, "/a": True, "/plain": False, "/no": False}
    assert prose("a") in document("/a").content_markdown
    assert sorted(server.paths) == ["/", "/a", "/app.js", "/data/a", "/data/home", "/plain"]

    routes["/data/a"].body = routes["/data/a"].body.replace('", "links', ' News.", "links')
    assert changes(engine.crawl(server.url)) == [("changed", "/a")]
    transport._adapter.cache_clear()


def test_hash_routes_are_pages_and_other_fragments_are_not(engine, site):
    links = ["#/a", "#!/b", "#part", "#/", "/?utm_source=x#/a", "#/a?id=heading"]
    routes = routed_app(home=links, a=[], b=[])
    routes["*"] += "<script>window.$docsify = {}</script>"
    job = engine.crawl(site(routes).url)

    assert set(rows(job)) == stored() == {"/", "/#/a", "/#!/b"}
    assert prose("b") in document("/#!/b").content_markdown


def test_a_page_whose_data_fails_keeps_its_document(engine, site):
    tracker = site({"*": "counted"})
    loads = f"""
        fetch("{tracker.url}/hit").catch(() => {{}});
        await fetch("/never-there");
        const more = await get("/data" + location.pathname).catch(() => ({{text: "Sorry."}}));
        show("{prose("intro", 300)} " + more.text, location.pathname);"""
    routes = {
        "/": page("Home", "/down", "/refused", "/lost", "/well"),
        "/sitemap.xml": Reply("", 404),
    }
    for name in ("down", "refused", "lost", "well"):
        routes |= {f"/{name}": app(loads), f"/data/{name}": article(name)}
    server = site(routes)
    engine.crawl(server.url)
    routes |= {"/data/down": Reply("", 503), "/data/refused": Reply("", 403)}
    routes |= {"/data/lost": Reply("", 404), "/data/well": article("news")}
    job = engine.crawl(server.url, retry_attempts=0)

    assert codes(job) == {"/down": "render", "/refused": "error_page", "/lost": "error_page"}
    assert "/data/down: HTTP 503" in rows(job)["/down"].reason
    assert (changes(job), tracker.requests) == ([("changed", "/well")], [])
    assert prose("refused") in document("/refused").content_markdown


def test_without_chromium_the_reason_says_how_to_get_it(engine, site, monkeypatch):
    server = site({"/": page("Home", "/app"), "/app": app("show('It ran.')")})
    engine.crawl(server.url)
    monkeypatch.setenv("PATH", "")
    job = engine.crawl(server.url)

    assert "apt install chromium-headless-shell" in rows(job)["/app"].reason
    assert "It ran." in document("/app").content_markdown and stored() == {"/", "/app"}


def test_rendering_stops_where_it_never_helps(engine, site, monkeypatch):
    monkeypatch.setattr(rendering, "FRUITLESS_TRIES", 1)
    blank = '<div id="root"></div><a href="{}"></a><script src="/analytics.js"></script>'
    routes = {"/": page("Home", "/1"), "/1": blank.format("/2"), "/2": blank.format("/app")}
    routes |= {"/analytics.js": "", "/app": app("show('It ran.')")}
    job = engine.crawl(site(routes).url)

    assert {path for path, row in rows(job).items() if row.rendered} == {"/1", "/app"}
    assert codes(job) == {"/1": "javascript", "/2": "javascript"}


def test_always_renders_a_page_that_a_recrawl_would_take_for_unchanged(engine, site):
    extra = "<script>document.querySelector('p').append(' And more.')</script>"
    server = site(with_etags({"/": page("Home") + extra}))
    assert not rows(engine.crawl(server.url))["/"].rendered
    engine.crawl(server.url, render="always")

    assert document("/").content_markdown.endswith("And more.")


@pytest.mark.usefixtures("engine")
def test_scrape_and_preview_render(site, capsys):
    url = site(routed_app(home=[], a=[]) | {"/old": redirect("/")}).url
    call_command("scrape", f"{url}/old#/a", "--json", "--delay", "0")
    row = json.loads(capsys.readouterr().out)
    assert (row["url"], row["content_markdown"]) == (f"{url}/#/a", f"# a\n\n{prose('a')}")

    call_command("crawl", url, "--dry-run", "--json", "--delay", "0")
    row = json.loads(capsys.readouterr().out)
    assert (row["title"], row["rendered"]) == ("home", True)

    with pytest.raises(SystemExit):
        call_command("scrape", url, "--render", "never", "--delay", "0")
    assert 'render is "never"' in capsys.readouterr().err

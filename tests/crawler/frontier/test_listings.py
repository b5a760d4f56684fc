import gzip

import pytest

from jobs import logs
from tests.support.crawls import stored
from tests.support.sites import Reply, page, redirect


def sitemap(server, *paths, tag="url"):
    entries = "".join(f"<{tag}><loc>{server.url}{path}</loc></{tag}>" for path in paths)
    root = "urlset" if tag == "url" else "sitemapindex"
    return f'\n<?xml version="1.0"?><{root}>{entries}</{root}>'


@pytest.fixture
def server(site):
    server = site({"*": lambda seen: page(seen.path)})
    server.routes["/robots.txt"] = f"Sitemap: {server.url}/map?part=1"
    server.routes["/map"] = sitemap(server, "/p")
    return server


def test_a_sitemap_is_read_whatever_its_type_and_name(engine, server):
    job = engine.crawl(server.url)

    assert stored() == {"/", "/p"}
    assert job.progress["total_urls"] == 2


def test_indexes_compression_plain_text_and_redirects(engine, server):
    server.routes |= {
        "/map": sitemap(server, "/one.gz", "/moved", "/map?part=1", "/broken", tag="sitemap"),
        "/one.gz": Reply(gzip.compress(sitemap(server, "/a").encode()), content_type="x/y"),
        "/moved": redirect("/two.txt"),
        "/two.txt": f"\ufeff{server.url}/b\r\n\r\nhttp://elsewhere.test/c\r\n",
        "/broken": b"\x1f\x8bnot gzip",
    }
    engine.crawl(server.url)

    assert stored() == {"/", "/a", "/b"}


def test_a_sitemap_stays_within_scope(engine, server):
    server.routes["/map"] = sitemap(server, "/docs/a", "/blog/b")
    engine.crawl(f"{server.url}/docs/")

    assert stored() == {"/docs/", "/docs/a"}


@pytest.mark.parametrize(
    ("options", "read"),
    [
        ({"max_depth": 3}, False),
        ({"max_depth": 2, "sitemaps": True}, True),
        ({"sitemaps": False}, False),
    ],
)
def test_sitemaps_are_on_by_default_only_without_a_depth_limit(engine, server, options, read):
    engine.crawl(server.url, **options)

    assert ("/p" in stored()) == read


def test_a_named_sitemap(engine, server):
    server.routes |= {"/robots.txt": "", "/named": sitemap(server, "/q")}
    engine.crawl(server.url, sitemaps=[f"{server.url}/named"])

    assert stored() == {"/", "/q"}


def test_a_long_sitemap_is_taken_in_parts(engine, server, monkeypatch):
    monkeypatch.setattr("crawler.fetch.commits.MOST_LINKS", 7)
    server.routes["/map"] = sitemap(server, *(f"/{n}" for n in range(30)))
    engine.crawl(server.url)

    assert len(stored()) == 31


@pytest.mark.parametrize(
    "feed",
    [
        '<rss version="2.0"><channel><item><link>/story</link></item></channel></rss>',
        '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="/story"/></entry></feed>',
    ],
)
def test_a_feed_that_the_start_page_advertises(engine, server, feed):
    head = '<link rel="alternate" type="application/rss+xml" href="/feed">'
    server.routes |= {"/": page("Home", head=head), "/feed": feed}
    engine.crawl(server.url, max_depth=1)
    assert stored() == {"/"}

    engine.crawl(server.url, max_depth=2)
    assert stored() == {"/", "/story"}


@pytest.mark.parametrize(("tag", "path"), [("url", "/p"), ("sitemap", "/map")])
def test_a_start_url_may_be_a_sitemap(engine, server, tag, path):
    listing = Reply(sitemap(server, path, tag=tag), content_type="application/xml")
    server.routes |= {"/robots.txt": "", "/maps/all.xml": listing}
    job = engine.crawl(f"{server.url}/maps/all.xml")

    assert (job.status, stored()) == ("completed", {"/p"})


@pytest.mark.parametrize("content_type", ["text/plain", "application/octet-stream"])
def test_a_sitemap_of_any_kind_may_be_a_start_url(engine, server, content_type):
    zipped = gzip.compress(sitemap(server, "/p").encode())
    body = f"{server.url}/p\r\n" if content_type == "text/plain" else zipped
    server.routes["/start"] = Reply(body, content_type=content_type)
    engine.crawl(f"{server.url}/start", sitemaps=False)

    assert stored() == {"/p"}


def test_a_sitemap_on_another_site_is_named_and_read_if_allowed(engine, site, server):
    other = site({"/map": sitemap(server, "/p")})
    server.routes["/robots.txt"] = f"Sitemap: {other.url}/map"
    [note] = engine.crawl(server.url).progress["notes"]
    assert (f"{other.url}/map" in note, other.requests) == (True, [])

    engine.crawl(server.url, allowed_hosts=[other.url])
    assert stored() == {"/", "/p"}


def test_the_usual_sitemap_is_read_though_robots_txt_names_none(engine, server):
    server.routes |= {"/robots.txt": "", "/sitemap.xml": Reply("", 404)}
    job = engine.crawl(server.url)
    assert (job.progress["failed_urls"], logs.counts(job)["warn"]) == (0, 0)

    server.routes["/sitemap.xml"] = sitemap(server, "/q")
    engine.crawl(server.url)
    assert stored() == {"/", "/q"}


@pytest.mark.parametrize("content_type", ["text/plain", "application/xml"])
def test_a_start_sitemap_may_have_a_long_preamble(engine, server, content_type):
    body = sitemap(server, "/p").replace("?>", f"?><!-- {'licence ' * 400} -->")
    server.routes["/start"] = Reply(body, content_type=content_type)
    engine.crawl(f"{server.url}/start", sitemaps=False)

    assert stored() == {"/p"}

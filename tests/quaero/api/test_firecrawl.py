"""firecrawl-py, unchanged, against a live server."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import regex

from crawler.documents import temporary
from crawler.models import Change, Collection, CrawlUrl, Document, TemporaryDocument
from crawler.search.results import search
from jobs.models import Job, JobDefinition, Message
from quaero import tokens
from quaero.api.firecrawl import crawls, handover, options
from quaero.models import PageRequest
from tests.support.api import Api
from tests.support.crawls import path_of
from tests.support.sites import Reply, page, redirect
from tests.support.waiting import wait_until

NOWHERE = "http://127.0.0.1:9/"


@pytest.fixture
def sdk(live_server, engine, configure):
    from firecrawl import Firecrawl

    configure(private_networks=["127.0.0.1/32"])
    return Firecrawl(api_key=tokens.create("sdk"), api_url=live_server.url)


@pytest.fixture
def with_worker(engine):
    """Makes a call that blocks, while this thread is the worker."""

    def call(function, *args, **options):
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(function, *args, **options)
            wait_until(lambda: not engine.deliver_one() and future.done())
            return future.result()

    return call


@pytest.fixture
def docs(site):
    home = page("Home", "a", "index.html", "secret", "broken", "/blog/", text="Foxes <b>run</b>.")
    routes = {"/docs/": home, "/docs/index.html": home, "/docs/a": page("A", "b?x=1")}
    routes |= {f"/{path}": page(path) for path in ["docs/b", "docs/listed", "docs/secret", "blog/"]}
    server = site(routes | {"/old": redirect("/docs/a")})
    routes = server.routes
    routes["/robots.txt"] = Reply(
        "User-agent: *\nDisallow: /docs/secret", content_type="text/plain"
    )
    listed = f"<urlset><url><loc>{server.url}/docs/listed</loc></url></urlset>"
    routes["/sitemap.xml"] = Reply(listed, content_type="application/xml")
    return server


def paths(documents):
    return sorted(path_of(document.metadata.source_url) for document in documents)


def test_scrape_gives_each_format_and_stores_nothing(sdk, with_worker, docs):
    formats = ["markdown", "links", "html", "rawHtml"]
    found = with_worker(sdk.scrape, f"{docs.url}/docs/", formats=formats, headers={"X-A": "b"})
    assert found.markdown.strip() == "# Home\n\nFoxes **run**."
    assert found.html == "<h1>Home</h1>\n<p>Foxes <strong>run</strong>.</p>\n"
    assert found.raw_html == docs.routes["/docs/"] and f"{docs.url}/blog/" in found.links
    assert (found.metadata.title, found.metadata.status_code) == ("Home", 200)
    assert docs.requests[-1].headers["X-A"] == "b"
    assert not any(model.objects.exists() for model in (Document, Job, PageRequest, Message))


def test_scrape_tells_why_there_is_no_page(sdk, with_worker, docs, site, configure):
    missing = with_worker(sdk.scrape, f"{docs.url}/nothing")
    assert (missing.markdown, missing.metadata.status_code) == ("", 404)
    with pytest.raises(Exception, match=r"Disallowed by robots\.txt"):
        with_worker(sdk.scrape, f"{docs.url}/docs/secret")
    configure(private_networks=[])
    private = site()
    for call in (sdk.scrape, sdk.map):
        with pytest.raises(Exception, match="private address"):
            with_worker(call, private.url)
    assert not private.requests


def test_a_stalled_page_ends_at_the_timeout(sdk, with_worker, site):
    server = site({"*": lambda seen: server.closed.wait() and None})
    with pytest.raises(Exception, match=r"(?i)timeout"):
        with_worker(sdk.scrape, server.url, timeout=300)
    assert not PageRequest.objects.exists()


def test_waiting_for_a_worker_is_bounded(api, monkeypatch):
    monkeypatch.setattr(handover, "GRACE", timedelta(0))
    monkeypatch.setattr(handover, "_places", places := threading.BoundedSemaphore(1))
    reply = api.post("/v2/scrape", {"url": NOWHERE, "timeout": 1})
    assert reply.status_code == 408 and "no workers" in reply.json()["error"]
    assert not Message.objects.exists()
    assert places.acquire(blocking=False)
    assert api.post("/v2/scrape", {"url": NOWHERE}).status_code == 429


def test_map_lists_a_folder_from_its_links_and_sitemap(sdk, with_worker, docs):
    found = with_worker(sdk.map, f"{docs.url}/docs/").links
    names = ["", "a", "index.html", "broken", "listed"]
    assert [link.url for link in found] == [f"{docs.url}/docs/{name}" for name in names]
    found = with_worker(sdk.map, f"{docs.url}/docs/", search="BROKEN", sitemap="skip").links
    assert [path_of(link.url) for link in found] == ["/docs/broken"]


def test_crawls_are_paged_keep_to_themselves_and_go_after_a_day(sdk, engine, docs, monkeypatch):
    monkeypatch.setattr(crawls, "PAGE_SIZE", 3)
    whole = sdk.start_crawl(f"{docs.url}/docs/", delay=0).id
    part = sdk.start_crawl(
        f"{docs.url}/docs/", delay=0, exclude_paths=["^/docs/a$"], formats=["links"]
    ).id
    assert sdk.get_crawl_status(whole).status == "scraping"
    assert [crawl.id for crawl in sdk.get_active_crawls().crawls] == [whole, part]
    engine.drain()

    found = sdk.get_crawl_status(whole)
    assert (found.status, found.completed, found.total) == ("completed", 4, 4)
    assert paths(found.data) == ["/docs/", "/docs/a", "/docs/b?x=1", "/docs/listed"]
    found = sdk.get_crawl_status(part)
    assert paths(found.data) == ["/docs/", "/docs/listed"]
    assert found.data[0].links and found.data[0].markdown is None
    errors = sdk.get_crawl_errors(whole)
    assert [(path_of(e.url), e.error) for e in errors.errors] == [
        ("/docs/broken", "HTTP 404 Not Found")
    ]
    assert errors.robots_blocked == [f"{docs.url}/docs/secret"]
    assert search("foxes").total == 0
    assert not any(model.objects.exists() for model in (Document, Change, JobDefinition))

    assert not temporary.prune() and TemporaryDocument.objects.count() == 6
    Job.objects.update(finished_at=found.expires_at - 2 * temporary.KEPT)
    temporary.prune()
    assert not any(m.objects.exists() for m in (TemporaryDocument, Job, CrawlUrl, Collection))
    with pytest.raises(Exception, match="deleted a day after"):
        sdk.get_crawl_status(whole)


def test_a_batch_gives_each_page_by_the_url_that_was_asked_for(sdk, engine, docs):
    urls = [f"{docs.url}/{path}" for path in ["docs/", "docs/index.html", "old"]]
    batch = sdk.start_batch_scrape([*urls, "http://"], idempotency_key="once")
    engine.drain()
    assert batch.invalid_urls == ["http://"]
    assert paths(sdk.get_batch_scrape_status(batch.id).data) == [
        "/docs/",
        "/docs/index.html",
        "/old",
    ]
    assert sdk.get_batch_scrape_errors(batch.id).errors == []
    with pytest.raises(Exception, match="already used"):
        sdk.start_batch_scrape(urls, idempotency_key="once")


def test_cancel_and_failure(sdk, engine, docs, configure, admin_client):
    crawl, batch = sdk.start_crawl(docs.url).id, sdk.start_batch_scrape([docs.url]).id
    assert (sdk.cancel_crawl(crawl), sdk.cancel_crawl(crawl)) == (True, False)
    assert sdk.cancel_batch_scrape(batch) and sdk.get_crawl_status(crawl).status == "cancelled"
    configure(private_networks=[])
    crawl = sdk.start_crawl(docs.url).id
    engine.drain()
    found = sdk.get_crawl_status(crawl)
    assert found.status == "failed" and "private address" in found.warning and not docs.requests
    assert "Firecrawl: 127.0.0.1" in admin_client.get(f"/jobs/{crawls.find(crawl).pk}/").text


@pytest.mark.parametrize(
    ("route", "body", "named"),
    [
        ("scrape", {"mobile": True, "actions": [{"type": "click"}]}, "mobile, actions"),
        ("scrape", {"formats": [{"type": "screenshot"}]}, "screenshot"),
        ("scrape", {"url": "file:///notes"}, "http"),
        ("scrape", {"includeTags": ["<<"]}, "<<"),
        ("map", {"location": {"country": "DE"}}, "location"),
        ("crawl", {"ignoreRobotsTxt": True}, "ignoreRobotsTxt"),
        ("crawl", {"scrapeOptions": {"formats": ["html"]}}, "html"),
        ("crawl", {"includePaths": ["a("]}, "includePaths"),
        ("batch/scrape", {"urls": [NOWHERE], "url": None, "webhook": NOWHERE}, "webhook"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(api, route, body, named):
    reply = api.post(f"/v2/{route}", {"url": NOWHERE} | body)
    assert (reply.status_code, reply.json()["success"]) == (400, False)
    assert named in reply.json()["error"] and not Message.objects.exists()


def test_a_read_only_token_starts_nothing(db):
    for route in ["scrape", "map", "crawl", "batch/scrape"]:
        assert Api(route[:3], viewer=True).post(f"/v2/{route}", {"url": NOWHERE}).status_code == 403


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("^/blog/", ["/blog/a?x=1"]),
        ("blog", ["/blog/a?x=1", "/my/blog/"]),
        ("^/$|a$", ["/?blog", "/blog/a?x=1"]),
        ("^/[^b]", ["/my/blog/"]),
    ],
)
def test_path_patterns_see_only_the_path(pattern, matches):
    [whole] = options.Crawl(url="", includePaths=[pattern]).crawl_keys()["include_patterns"]
    candidates = ["/?blog", "/blog/a?x=1", "/my/blog/"]
    assert [p for p in candidates if regex.search(whole, f"https://blog.test{p}")] == matches

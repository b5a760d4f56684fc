"""Whole crawls over TLS."""

import pytest

from jobs.outbound import transport
from tests.support.crawls import codes, stored
from tests.support.sites import page


@pytest.fixture(autouse=True)
def forget_connections():
    yield
    transport._adapter.cache_clear()


def test_a_site_is_crawled_and_crawled_again(engine, site, tls):
    server = site({"/": page("Home", "/a", "/no"), "/a": page("A", "/b"), "/b": page("B")}, tls=tls)
    server.routes["/robots.txt"] = "User-agent: *\nDisallow: /no"
    first = engine.crawl(server.url.removeprefix("https://"))
    assert (first.status, stored(), codes(first)) == (
        "completed",
        {"/", "/a", "/b"},
        {"/no": "robots"},
    )

    server.routes["/b"] = page("B", text="It has news.")
    again = engine.crawl(server.url)
    assert (again.progress["changed"], again.progress["unchanged"]) == (1, 2)


def test_an_unknown_authority_fails_the_crawl(engine, site, tls, configure):
    server = site({"/": page("Home")}, tls=tls)
    configure(ca_bundle="")
    job = engine.crawl(server.url, retry_attempts=0)

    assert (job.status, "certificate verify failed" in job.error, stored()) == (
        "failed",
        True,
        set(),
    )


def test_a_plain_http_host_given_without_its_scheme_is_explained(engine, site):
    server = site({"/": page("Home")})
    job = engine.crawl(server.url.removeprefix("http://"), retry_attempts=0)

    assert "start its URL with http://" in job.error

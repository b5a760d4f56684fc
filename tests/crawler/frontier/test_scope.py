import pytest

from crawler.frontier import record
from tests.support.crawls import codes, stored
from tests.support.sites import page, redirect


def test_only_the_start_folder_is_crawled_and_the_job_says_so(engine, site):
    server = site({"/docs/": page("Docs", "a", "/blog/", "/docs-old/"), "/docs/a": page("A")})
    job = engine.crawl(f"{server.url}/docs/")

    assert server.paths == ["/docs/", "/docs/a"]
    assert 'scope = "host"' in job.progress["notes"][0]


@pytest.mark.parametrize(
    ("links", "expected"),
    [(["/v/docs/a", "/v/b"], {"/v/docs/a"}), (["/v/b", "/c"], {"/v/b"})],
)
def test_a_start_url_is_a_folder_if_it_links_beneath_itself(engine, site, links, expected):
    server = site({"/v/docs": page("Docs", *links), **{link: page(link) for link in links}})
    engine.crawl(f"{server.url}/v/docs")

    assert stored() == {"/v/docs", *expected}


def test_the_folder_is_the_one_after_redirects(engine, site):
    routes = {"/": redirect("/en/"), "/en/": page("En", "a", "/fr/"), "/en/a": page("A")}
    engine.crawl(site(routes).url)

    assert stored() == {"/en/", "/en/a"}


def test_a_link_into_a_folder_that_is_not_known_yet_is_kept(engine, site):
    routes = {"/a/": page("A", "/b/x", "/b/"), "/to-b": redirect("/b/"), "/b/": page("B")}
    server = site(routes | {"/b/x": page("X")})
    engine.crawl(f"{server.url}/a/", f"{server.url}/to-b", concurrency=1)

    assert stored() == {"/a/", "/b/", "/b/x"}


def test_exclude_wins_and_start_urls_are_never_filtered(engine, site):
    links = ["/news/a", "/news/video", "/about", "/news/logo.png"]
    server = site({"/video": page("Start", *links), "/news/a": page("A")})
    job = engine.crawl(f"{server.url}/video", include_patterns="news", exclude_patterns="video")

    assert stored() == {"/video", "/news/a"}
    expected = {"/news/video": "excluded", "/about": "not_included", "/news/logo.png": "link_rule"}
    assert codes(job) == expected


@pytest.mark.parametrize(
    ("options", "count"),
    [({"max_depth": d}, n) for d, n in ((0, 1), (1, 1), (2, 2), (-1, 4))]
    + [({"follow_links": False}, 1), ({"max_pages": 3}, 3), ({"max_pages": 0}, 4)],
)
def test_limits(engine, site, options, count):
    server = site({f"/{n}": page(f"P{n}", f"/{min(n + 1, 3)}") for n in range(4)})
    job = engine.crawl(f"{server.url}/0", **options)

    assert server.paths == [f"/{n}" for n in range(count)]
    said = " ".join(job.progress.get("notes", []))
    assert ("max_pages" in said) == (options == {"max_pages": 3})
    assert ("max_depth" in said) == (options.get("max_depth", -1) >= 0)


def test_other_hosts_need_allowed_hosts(engine, site):
    other = site({"/x": page("X")})
    server = site({"/": page("Home", f"{other.url}/x")})
    assert codes(engine.crawl(server.url)) == {"/x": "offsite"}
    assert not other.requests

    engine.crawl(server.url, allowed_hosts=[other.url])
    assert stored() == {"/", "/x"}


def test_at_most_a_thousand_offsite_links_are_recorded(engine, site):
    links = [f"http://elsewhere.test/{n}" for n in range(1200)]
    job = engine.crawl(site({"/": page("Home", *links)}).url)

    assert record.urls_of(job, code="offsite").count() == 1000


def test_a_private_address_needs_the_operators_word(engine, site, configure):
    server = site({"/": page("Home")})
    definition = {"start_urls": [server.url], "rate_limit": 0}
    job = engine.run(definition, trusted=False)
    assert (job.status, server.requests) == ("failed", [])
    assert "private_networks" in job.error

    configure(private_networks=["127.0.0.0/8"])
    assert engine.run(definition, trusted=False).status == "completed"


def test_follow_only_pages_give_links_and_no_document(engine, site):
    routes = {"/": page("Home", "/tag/x"), "/tag/x": page("Tag", "/story"), "/story": page("Story")}
    engine.crawl(site(routes).url, follow_only_patterns=["/tag/"], include_patterns=["story"])

    assert stored() == {"/", "/story"}


@pytest.mark.parametrize(
    ("source_type", "link"),
    [("jira", "/rest/api/2/issue"), ("jira", "/projects/X/settings"), ("confluence", "/people/1")],
)
def test_source_types_have_link_rules(engine, site, source_type, link):
    job = engine.crawl(site({"/": page("Home", link)}).url, source_type=source_type)

    assert codes(job) == {link: "link_rule"}


def test_a_runaway_pattern_costs_only_its_url(engine, site):
    slow = "/" + "a" * 60 + "!"
    server = site({"/": page("Home", slow, "/b"), "/b": page("B")})
    job = engine.crawl(server.url, exclude_patterns=[r"/(a|aa)+$"])

    assert (codes(job), stored()) == ({slow: "pattern"}, {"/", "/b"})

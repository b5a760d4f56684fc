"""Traps and broken bodies cost bounded time, and nothing but documents is stored."""

import gzip
from contextlib import suppress
from datetime import date, timedelta

import pytest

from crawler.policy import traps
from jobs import lifecycle
from tests.support.crawls import check_counters, codes, document, rows, stored
from tests.support.sites import Reply, page, prose, redirect


def calendar(seen):
    day = date.fromisoformat(seen.path.partition("=")[2] or "2020-01-01")
    links = [f"/?d={day + timedelta(days=step)}" for step in (-1, 1)]
    return page(f"{day:%A %d %B %Y}", *links, text="No events.")


TRAPS = {
    "soft 404": lambda seen: '<h1>Nothing here</h1><a href="help/">Help</a>',
    "same page": lambda seen: page("Shop", "a/", "b/", "c/"),
    "echo": lambda seen: page("Shop", "a/", "b/", text=f"We looked for {seen.path}"),
    "query": lambda seen: page(
        "List", f"{seen.path}{'&' if '?' in seen.path else '?'}x=1", text=seen.path
    ),
    "pages": lambda seen: page("List", f"?page={int(seen.path.partition('=')[2] or 0) + 1}"),
    "calendar": calendar,
}


@pytest.mark.parametrize("kind", TRAPS)
def test_a_trap_ends_by_itself_with_a_reason(engine, site, kind):
    server = site({"/robots.txt": "", "*": TRAPS[kind]})
    job = engine.crawl(server.url)

    assert job.status == "completed"
    assert len(server.paths) < 120
    assert any("trap" in row.reason for row in rows(job).values())


def test_real_pages_that_look_like_traps_are_kept(engine, site):
    deep = ["/" + "a/" * n for n in range(1, 6)]
    months = [f"/archive/2020-{n:02}" for n in range(1, 13)]
    numbered = [f"/list?page={n}" for n in range(60)]
    paths = ["/", *deep, *months, *numbered]
    routes = {path: page(f"Page {n}", *paths[n + 1 : n + 2]) for n, path in enumerate(paths)}
    engine.crawl(site(routes).url)

    assert stored() == set(paths)


def test_endless_pages_that_are_never_stored_still_end(engine, site):
    def answer(seen):
        links = [f"/{len(server.requests)}-{n}" for n in range(3)]
        return page(seen.path, *links, head='<meta name="robots" content="noindex">')

    server = site({"/robots.txt": "", "*": answer})
    job = engine.crawl(server.url, max_pages=30)

    assert job.status == "completed"
    assert "requests" in job.progress["notes"][0]


def endless(content_type, chunk, pause):
    def answer(seen):
        seen.handler.wfile.write(
            f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n\r\n".encode()
        )
        with suppress(OSError):
            while not seen.handler.server.site.closed.wait(pause):
                seen.handler.wfile.write(chunk)

    return answer


def test_bad_bodies_each_get_their_reason(engine, site):
    routes = {
        "/drip": endless("text/html", b"x", 0.05),
        "/flood": endless("text/html", b"x" * 65536, 0),
        "/video": endless("video/mp4", b"x", 0.05),
        "/bomb": Reply(gzip.compress(b" " * 5_000_000), headers={"Content-Encoding": "gzip"}),
        "/short": lambda seen: seen.handler.send(Reply("<p>Half", headers={"Content-Length": 99})),
        "/binary": Reply(bytes(range(256)) * 20),
        "/app": '<title>App</title><div id="root"></div><script src="/app.js"></script>',
        "/blank": "",
    }
    server = site({"/": page("Home", *routes), **routes})
    limits = {"request_timeout": "1s", "max_page_size": 100_000, "retry_attempts": 0}
    job = engine.crawl(server.url, render="never", **limits)

    assert stored() == {"/"}
    assert codes(job) == {
        "/drip": "timeout",
        "/flood": "too_large",
        "/video": "not_document",
        "/bomb": "too_large",
        "/short": "bad_reply",
        "/binary": "unreadable",
        "/app": "javascript",
        "/blank": "empty",
    }


def test_a_crawl_with_every_kind_of_ending_adds_up(engine, site):
    routes = {"/ok": page("Ok"), "/reset": lambda seen: None, "/back": redirect("/")}
    job = engine.crawl(site({"/": page("Home", *routes, "/missing"), **routes}).url)

    counts = [job.progress[f"{kind}_urls"] for kind in ("total", "completed", "skipped", "failed")]
    assert (job.status, counts) == ("completed", [5, 2, 1, 2])


def test_text_that_a_database_refuses_does_not_fail_its_batch(engine, site):
    words = " ".join(f"w{n}x{n * 7919}" for n in range(120_000))
    routes = {"/nul": page("A\0B", text="c\0d &#0; &#xd800;"), "/huge": page("Huge", text=words)}
    engine.crawl(site({"/": page("Home", *routes, "/" + "x" * 5000), **routes}).url)

    assert stored() == {"/", *routes}
    assert document("/huge").content_markdown.endswith(words[-20:])


def test_passing_trouble_is_retried_and_lasting_trouble_is_not(engine, site):
    answers = iter([Reply("", 500), Reply("", 500), page("At last")])
    routes = {"/flaky": lambda seen: next(answers), "/down": Reply("", 500), "/no": Reply("", 403)}
    server = site({"/": page("Home", *routes), **routes})
    engine.crawl(server.url)

    assert stored() == {"/", "/flaky"}
    assert [server.paths.count(path) for path in routes] == [3, 4, 1]


def test_retry_fetches_only_the_failed_urls(engine, site):
    server = site({"/": page("Home", "/a", "/b"), "/a": page("A")})
    job = engine.crawl(server.url)
    server.routes |= {"/b": page("B", "/c"), "/c": page("C")}
    server.requests.clear()
    lifecycle.retry_failed(job)
    engine.drain()
    job.refresh_from_db()

    assert (job.status, server.paths, len(stored())) == ("completed", ["/b", "/c"], 4)
    check_counters(job)


def test_retry_takes_up_a_site_that_was_down(engine, site):
    server = site({"/": page("Home"), "/robots.txt": Reply("", 503)})
    job = engine.crawl(server.url, retry_attempts=0)
    del server.routes["/robots.txt"]
    lifecycle.retry_failed(job)
    engine.drain()
    job.refresh_from_db()

    assert (job.status, job.error, stored()) == ("completed", "", {"/"})


def test_too_many_failures_trip_the_error_tolerance(engine, site):
    server = site({"/": page("Home", *(f"/{n}" for n in range(400)))})
    job = engine.crawl(server.url, error_tolerance={"max_child_failures": 3}, concurrency=1)

    assert (job.status, stored()) == ("failed", {"/"})
    assert len(server.paths) < 100


def test_a_long_list_that_a_selector_leaves_out_is_no_trap(engine, site, monkeypatch):
    pattern = traps.pattern
    monkeypatch.setattr(traps, "pattern", lambda *a: (p := pattern(*a)) and p._replace(allowed=3))
    routes = {f"/post/{n + 50}": page("Post", text=prose(n)) for n in range(8)}
    for n in range(8):
        routes[f"/?page={n}"] = page("News", f"/post/{n + 50}", f"/?page={min(n + 1, 7)}")
    engine.crawl(site(routes).url + "/?page=0", content_selector="main")

    assert len([path for path in stored() if "post" in path]) == 8

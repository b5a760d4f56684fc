import threading
import time
from email.utils import formatdate
from itertools import pairwise

import pytest

from jobs import lifecycle
from jobs.models import Message
from tests.support.crawls import codes, rows, stored
from tests.support.sites import Reply, page, redirect


def gaps(server):
    return [b - a for a, b in pairwise(sorted(request.started for request in server.requests))]


def hub(count):
    home = page("Home", *(f"/{n}" for n in range(count)))
    return {"/": home, "/sitemap.xml": Reply("", 404), "*": lambda seen: page(seen.path)}


def test_robots_rules_are_obeyed(engine, site):
    server = site({"/": page("Home", "/a/no", "/a/yes", "/b.pdf"), "/a/yes": page("Yes")})
    server.routes["/robots.txt"] = redirect("/rules", 301)
    server.routes["/rules"] = "\ufeffUser-agent: *\nDisallow: /a\nAllow: /a/yes\nDisallow: /*.pdf$"
    job = engine.crawl(server.url)

    assert server.paths == ["/rules", "/", "/a/yes"]
    assert codes(job) == {"/a/no": "robots", "/b.pdf": "robots"}
    assert "Quaero" in server.requests[0].headers["User-Agent"]


def test_many_disallowed_links_do_not_hide_the_allowed_one(engine, site):
    server = site({"/": page("Home", *(f"/no/{n}" for n in range(1500)), "/a"), "/a": page("A")})
    server.routes["/robots.txt"] = "User-agent: *\nDisallow: /no"
    engine.crawl(server.url)

    assert server.paths == ["/", "/a"]


@pytest.mark.parametrize(("status", "allowed"), [(404, 1), (403, 1), (503, 0), (501, 0), (429, 0)])
def test_what_an_unreadable_robots_file_means(engine, site, status, allowed):
    server = site({"/": page("Home"), "/robots.txt": Reply("<h1>Back soon</h1>", status)})
    job = engine.crawl(server.url, retry_attempts=1)

    assert len(server.paths) == allowed
    assert (job.status == "completed") if allowed else ("robots.txt" in job.error)


def test_robots_is_tried_again(engine, site):
    answers = iter([Reply("", 503), Reply("", 404)])
    engine.crawl(site({"/": page("Home"), "/robots.txt": lambda seen: next(answers)}).url)

    assert stored() == {"/"}


def test_noindex_and_nofollow_in_pages_and_headers(engine, site):
    routes = {
        "/": page("Home", "/meta", "/header", "/others"),
        "/meta": page("Meta", "/found", head='<meta name="robots" content="NOINDEX">'),
        "/header": Reply(page("Header", "/hidden"), headers={"X-Robots-Tag": "nofollow"}),
        "/others": Reply(page("Others"), headers={"X-Robots-Tag": "otherbot: none"}),
        "/found": page("Found"),
    }
    job = engine.crawl(site(routes).url)

    assert stored() == {"/", "/header", "/others", "/found"}
    assert "/hidden" not in rows(job)


def test_crawl_delay_holds_from_the_first_page(engine, site):
    server = site(hub(3) | {"/robots.txt": "User-agent: *\nCrawl-delay: 0.3"})
    engine.crawl(server.url)

    assert len(gaps(server)) == 5
    assert min(gaps(server)) >= 0.3


def test_two_jobs_on_one_host_share_the_stricter_delay(engine, site):
    def chain(seen):
        folder, _, number = seen.path.rpartition("/")
        return page(seen.path, f"{folder}/{int(number) + 1}")

    server = site({"/robots.txt": "", "*": chain})
    for name, delay, pages in (("slow", 200, 8), ("fast", 0, 2)):
        options = {"start_urls": f"{server.url}/{name}/1", "rate_limit": delay, "max_pages": pages}
        lifecycle.start(engine.define({"id": name, **options}))
    Message.objects.update(priority=200)  # Both are seeded before this one process starts to fetch.
    engine.drain()

    assert server.paths.index("/fast/2") < server.paths.index("/slow/8")
    assert min(gaps(server)) >= 0.2


def test_concurrency_is_used_and_not_passed(engine, site):
    meeting, waiting, most = threading.Barrier(3, timeout=20), set(), []

    def answer(seen):
        waiting.add(seen.path)
        most.append(len(waiting))
        meeting.wait()
        waiting.discard(seen.path)
        return page(seen.path)

    engine.crawl(site(hub(12) | {"/robots.txt": "", "*": answer}).url, concurrency=3)

    assert (len(stored()), max(most)) == (13, 3)


@pytest.mark.parametrize("form", [lambda: "2", lambda: formatdate(time.time() + 3, usegmt=True)])
def test_retry_after_rests_the_whole_host_and_no_other(engine, site, form):
    def once(seen):
        first = busy.paths.count("/0") == 1
        return Reply("", 429, {"Retry-After": form()}) if first else page("Zero")

    busy = site(hub(4) | {"/robots.txt": "", "/0": once})
    other = site(hub(30) | {"/robots.txt": ""})
    job = engine.crawl(busy.url, other.url, concurrency=1)

    refused = next(request for request in busy.requests if request.path == "/0")
    later = [request.started for request in busy.requests if request.started > refused.started]
    assert min(later) - refused.ended >= 2
    assert other.requests[-1].started < max(later)
    assert job.progress["failed_urls"] == 0


def test_a_host_that_asks_for_hours_is_given_up(engine, site):
    routes = hub(9) | {"/robots.txt": "", "*": Reply("", 429, {"Retry-After": "7200"})}
    server = site(routes)
    job = engine.crawl(server.url, concurrency=1)

    assert (server.paths, job.progress["failed_urls"]) == (["/", "/0"], 9)


def test_a_dead_host_is_given_up_early(engine, site, monkeypatch):
    monkeypatch.setattr("crawler.policy.health.DEAD_SECONDS", 0)
    monkeypatch.setattr("crawler.policy.health.LONGEST_PENALTY", 0.01)
    server = site(hub(300) | {"/robots.txt": "", "*": lambda seen: None})
    job = engine.crawl(server.url, concurrency=2)

    assert job.progress["failed_urls"] == 300
    assert len(server.paths) < 150


def test_a_stalled_host_holds_up_no_other(engine, site):
    finished = threading.Event()
    slow = site({"/": lambda seen: page("Slow") if finished.wait(60) else None})
    chain = {f"/{n}": page(f"Page {n}", f"/{n + 1}") for n in range(5)}
    quick = site(chain | {"/5": lambda seen: finished.set() or page("Last")})
    job = engine.crawl(slow.url, f"{quick.url}/0", retry_attempts=0)

    assert job.progress["completed_urls"] == 7

"""`jobs retry`, at awkward moments."""

import pytest

from crawler.frontier import upkeep
from crawler.models import Crawl
from jobs import lifecycle
from jobs.errors import Conflict
from tests.support.crawls import check_counters, document
from tests.support.sites import page


def start(engine, url, *later, **keys):
    crawl = {"name": "crawl", "action": "crawl", "config": {"start_urls": url, "rate_limit": 0}}
    return lifecycle.start(engine.define({"steps": [crawl | keys, *later]}))


def script(name, **keys):
    return {"name": name, "action": "script", **keys}


def statuses(job):
    return list(job.children.order_by("pk").values_list("status", flat=True))


def deliver_until(engine, condition):
    while not condition():
        assert engine.deliver_one()


def test_a_crawl_whose_rows_were_pruned_starts_over(engine, site):
    server = site()
    first = engine.crawl(server.url)
    server.routes |= {"/": page("Home", "/a"), "/a": page("A", text="alpha beta gamma delta")}
    for _ in range(3):
        engine.crawl(server.url)
    upkeep.settle_ended()
    upkeep.prune()
    assert not Crawl.objects.filter(step__parent=first).exists()

    server.routes["/a"] = page("A", text="Wholly other words stand here now")
    lifecycle.retry_failed(first)
    engine.drain()
    first.refresh_from_db()
    check_counters(first)
    assert "Wholly" in document("/a").content_markdown


def test_the_step_that_was_next_waits_again(engine, site):
    job = start(engine, site({"/": page("Home", "/missing")}).url, script("later"))
    deliver_until(engine, lambda: statuses(job)[0] == "completed")
    lifecycle.pause(lifecycle.retry_failed(job))
    while engine.deliver_one():
        pass

    assert statuses(job) == ["paused", "pending"]


def test_a_step_that_was_skipped_runs_after_all(engine, site):
    server = site()
    later = script("dependent", depends=["crawl"]), script("last")
    job = start(engine, server.url, *later, on_error="continue")
    deliver_until(engine, lambda: statuses(job)[1] == "skipped")
    server.routes["/"] = page("Home")
    lifecycle.retry_failed(job)
    engine.drain()

    assert statuses(job) == ["completed"] * 3


def test_a_crawl_that_is_closing_refuses(engine, site):
    job = start(engine, site({"/": page("Home", "/missing")}).url)
    deliver_until(engine, Crawl.objects.filter(fetching=False).exists)

    with pytest.raises(Conflict, match="is closing"):
        lifecycle.retry_failed(job)


def test_a_first_job_does_not_overwrite_what_a_later_one_stored(engine, site):
    server = site({"/": page("Home", "/a")})
    first = engine.crawl(server.url)
    server.routes["/a"] = page("A")
    engine.crawl(server.url)
    server.routes["/a"] = page("503 Service unavailable", text="Please wait.")
    lifecycle.retry_failed(first)
    engine.drain()

    assert document("/a").title == "A"

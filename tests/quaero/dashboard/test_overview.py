from datetime import timedelta

import pytest
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from crawler.documents import store
from jobs import lifecycle
from jobs.models import Job, JobDefinition, Message
from jobs.queue import control
from jobs.queue.stats import queue_stats
from quaero.dashboard import chart
from tests.support.documents import hold, write
from tests.support.pages import press, text_of
from tests.support.sites import page


@pytest.fixture(autouse=True)
def always_fresh(monkeypatch):
    monkeypatch.setattr("quaero.dashboard.pages.SLOW", float("inf"))


def test_it_says_what_runs_what_is_due_and_what_is_wrong(admin_client, engine, script):
    assert "Paste a URL" in text_of(admin_client.get("/"))
    lifecycle.start(script("broken", config={"fail": True}))
    engine.drain()
    lifecycle.start(script("busy", schedule="0 3 * * *"))

    reply = admin_client.get("/")
    assert "told to fail" in text_of(reply, "#attention")
    assert "03:00 every day" in text_of(reply, "#due-busy")
    assert "1 running 1 failed" in text_of(reply, "#navigation")
    assert "No workers are running" in text_of(reply, "#health")
    assert text_of(reply, "title").startswith("(1)")


def test_the_chart_sums_pages_by_day(db):
    for days, read in [(40, 999), (2, 30), (2, 40), (0, 5)]:
        progress = {"completed_urls": read, "failed_urls": 1}
        moment = timezone.now() - timedelta(days=days)
        Job.objects.create(status="completed", created_at=moment, progress=progress)
    drawn = chart.pages_over_time()
    assert [(bar["read"], bar["failed"]) for bar in drawn["bars"][-3:]] == [(70, 2), (0, 0), (5, 1)]
    assert (drawn["read"], drawn["top"]) == (75, 80)

    for job in Job.objects.all():
        lifecycle.delete(job)
        assert chart.pages_over_time() == drawn


def test_the_queue_is_paused_and_a_dead_letter_replayed(admin_client, engine, script):
    job = lifecycle.start(script(config={"fail": True}))
    assert "The queue is paused" in text_of(press(admin_client, "/queue/control", "pause"))
    press(admin_client, "/queue/control", "resume")
    assert not control.is_paused()

    Message.objects.update(dead=True, error="It killed its worker")
    Job.objects.update(status="failed", queued=False)
    assert "It killed its worker" in text_of(admin_client.get("/queue/"))
    admin_client.post("/queue/control", {"replay": Message.objects.get().pk})
    job.refresh_from_db()
    assert job.status == "pending" and queue_stats()["dead"] == 0


def test_list_pages_make_a_constant_number_of_queries(admin_client, engine, script, site):
    server = site()

    def grow(numbers):
        for text in ("fox", "red fox"):
            server.routes["/"] = page("Home", *map(str, numbers))
            server.routes |= {f"/{n}": page(f"Page {n}", text=f"{text} {n}") for n in numbers}
            job = engine.crawl(server.url)
        for n in numbers:
            lifecycle.start(script(f"failing{n}", config={"fail": True}))
        engine.drain()
        for n in numbers:
            lifecycle.start(script(f"due{n}", schedule="0 3 1 1 *"))
            store.remove([write(f"removed{n}", "a").pk])
            held = write(f"held{n}", "b", definition=f"due{n}")
            hold(held)
        paths = ["/", "/jobs/", "/definitions/", "/queue/", "/documents/?q=fox"]
        paths += [f"/documents/{tab}" for tab in ("", "removed", "held")]
        paths += [f"/jobs/{job.pk}/{tab}" for tab in ("", "urls", "changes")]
        paths += [
            f"/admin/{name}/" for name in ("jobs/job", "jobs/jobdefinition", "crawler/document")
        ]
        return [queries(path) for path in paths]

    def queries(path):
        with CaptureQueriesContext(connection) as made:
            assert admin_client.get(path).status_code == 200
        return len(made)

    assert grow([0]) == grow(range(1, 6))


def test_a_huge_install_keeps_its_concerns_for_a_while(admin_client, engine, script, monkeypatch):
    monkeypatch.setattr("quaero.dashboard.overview.MANY_DEFINITIONS", 0)
    lifecycle.start(script("broken", config={"fail": True}))
    engine.drain()
    assert "Needs attention" in text_of(admin_client.get("/"))

    JobDefinition.objects.update(enabled=False)
    assert "told to fail" in text_of(admin_client.get("/"), "#attention")
    cache.clear()
    assert "Needs attention" not in text_of(admin_client.get("/"))

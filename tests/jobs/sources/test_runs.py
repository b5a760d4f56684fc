from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from crawler.models import Document
from jobs import lifecycle, schedules, steps
from jobs.errors import Conflict
from jobs.models import Job, JobDefinition, Source, Status
from jobs.sources import editing, reports, runs
from tests.support.sites import page
from tests.support.sources import URL


def add(**fields):
    return editing.create({"url": URL} | fields, trusted=True)


def start_when_due():
    schedules.start_due(JobDefinition.objects.get().next_run_at)
    return Job.objects.get(parent=None, status=Status.PENDING)


def run_ending(status):
    """Returns the minutes from the end of the run to the next."""
    job = start_when_due()
    with transaction.atomic():
        steps.abort(job, status)
    return (JobDefinition.objects.get().next_run_at - job.finished_at) / timedelta(minutes=1)


def test_failures_are_retried_then_double_the_interval_until_a_success(db):
    add()
    assert [run_ending(Status.FAILED) for _ in range(8)] == [1, 2, 4, 120, 1, 2, 4, 240]
    source = Source.objects.get()
    assert (source.failure_count, reports.of(source).health) == (2, "failing")
    assert source.backoff_until == source.last_failure_at + timedelta(minutes=240)
    assert run_ending(Status.CANCELLED) == 240
    assert run_ending(Status.COMPLETED) == 60
    job = reports.of(Source.objects.get()).as_job()
    assert (job["status"], job["failure_count"], job["backoff_until"]) == ("pending", 0, None)


def test_an_update_keeps_the_failures_and_counts_from_the_end_of_the_last_run(db):
    source = add(max_retries=0)
    run_ending(Status.FAILED)
    source = editing.update(source, {"priority": "high"}, trusted=False)
    assert source.failure_count == 1
    assert source.definition.next_run_at == source.last_run_ended_at + timedelta(minutes=60)
    assert source.backoff_until == source.definition.next_run_at


def test_a_cron_schedule_stands_in_for_the_formula(db):
    source = add(schedule="30 6 1 7 *", timezone="Asia/Tokyo")
    assert f"{source.definition.next_run_at:%m-%d %H:%M}" == "06-30 21:30"
    run_ending(Status.COMPLETED)
    assert f"{JobDefinition.objects.get().next_run_at:%m-%d %H:%M}" == "06-30 21:30"
    source = editing.update(source, {"schedule": ""}, trusted=False)
    assert source.definition.next_run_at == source.last_run_ended_at + timedelta(minutes=60)


def test_a_slot_skipped_for_a_manual_run_does_not_end_the_schedule(db):
    source = add()
    job = lifecycle.start(source.definition)
    schedules.start_due(source.definition.next_run_at)
    assert Job.objects.filter(status=Status.SKIPPED).count() == 1
    job = lifecycle.cancel(job)
    assert JobDefinition.objects.get().next_run_at == job.finished_at + timedelta(minutes=60)


def test_a_pause_outlasts_updates_and_resuming_makes_it_due(db):
    source = add()
    runs.pause(source)
    source = editing.update(source, {"enabled": True, "max_depth": 3}, trusted=False)
    assert (reports.of(source).status, source.definition.next_run_at) == ("paused", None)
    with pytest.raises(Conflict, match="resume it first"):
        runs.run_now(source)
    runs.resume(source)
    assert JobDefinition.objects.get().next_run_at <= timezone.now()


def test_a_paused_crawl_with_outdated_options_is_replaced_on_enabling(db):
    source = add()
    job = runs.run_now(source)
    editing.update(source, {"enabled": False, "rate_limit": "9s"}, trusted=False)
    editing.set_enabled(source, True)
    assert Job.objects.get(pk=job.pk).status == Status.CANCELLED
    assert start_when_due().snapshot["steps"][0]["config"]["rate_limit"] == "9s"


def test_a_due_source_is_crawled_and_its_documents_outlive_it(engine, site):
    story = '<div class="story"><p>The story.</p><p class="promo">Buy now.</p></div>'
    routes = {"/news/": page("News", "/other"), "/other": page("Other", "/deep", text=story)}
    server = site(routes)
    source = add(
        url=f"{server.url}/news/",
        priority="critical",
        rate_limit=1000,
        tags=["news"],
        selectors={"article": {"body": ".story", "exclude": [".promo"]}, "list": {}, "page": {}},
    )
    schedules.start_due()
    engine.drain()
    report = reports.of(Source.objects.get())
    assert (report.health, report.last_job.priority) == ("healthy", 100)
    assert report.next_run_at == report.last_job.finished_at + timedelta(minutes=7)
    assert server.paths == ["/news/", "/other"]
    editing.delete(source)
    document = Document.objects.get(url=f"{server.url}/other")
    assert (document.content_markdown.strip(), document.tags) == ("The story.", ["news"])


def test_a_source_is_new_until_a_run_of_its_present_url_completes(db):
    source = add(max_retries=0)
    for status, health in [("cancelled", "new"), ("completed", "healthy"), ("failed", "failing")]:
        run_ending(status)
        assert reports.of(Source.objects.get()).health == health

    report = reports.of(editing.update(source, {"url": f"{URL}other"}, trusted=True))
    assert (report.health, report.next_run_at <= timezone.now()) == ("new", True)


def test_a_higher_priority_brings_the_first_run_forward(db):
    source = add(priority="low")
    for priority in ("high", "low"):
        source = editing.update(source, {"priority": priority}, trusted=True)
        assert source.definition.next_run_at <= timezone.now() + timedelta(minutes=1)


@pytest.mark.parametrize("verb", [lifecycle.resume, lifecycle.rerun, lifecycle.retry_failed])
def test_no_verb_of_a_job_crawls_a_paused_source(db, verb):
    source = add()
    job = runs.run_now(source)
    if verb != lifecycle.resume:
        lifecycle.cancel(job)
    runs.pause(source)

    with pytest.raises(Conflict, match="paused or disabled"):
        verb(job)

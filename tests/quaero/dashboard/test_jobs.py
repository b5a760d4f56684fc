from datetime import timedelta

import pytest
from django.utils import timezone

from crawler.models import Crawl
from jobs import lifecycle, logs, steps
from jobs.models import Job, JobDefinition
from jobs.queue import control
from quaero import controls
from quaero.dashboard import pace
from quaero.templatetags.dashboard import when
from tests.support.pages import press, text_of
from tests.support.sites import page


def statuses():
    return list(Job.objects.filter(parent=None).order_by("pk").values_list("status", flat=True))


def test_pause_resume_cancel_rerun_and_delete(admin_client, script):
    path = f"/jobs/{lifecycle.start(script()).pk}/control"
    for verb, expected in [
        ("pause", ["paused"]),
        ("resume", ["pending"]),
        ("cancel", ["cancelled"]),
        ("rerun", ["cancelled", "pending"]),
        ("delete", ["pending"]),
    ]:
        assert press(admin_client, path, verb).status_code == 200
        assert statuses() == expected


def test_a_refused_button_leads_back_with_the_reason(admin_client, script):
    job = lifecycle.start(script())
    back = {"Referer": "http://testserver/jobs/?status=pending"}
    reply = admin_client.post(f"/jobs/{job.pk}/control", {"verb": "resume"}, headers=back)
    assert reply.url == back["Referer"]
    assert "cannot be resumed" in text_of(admin_client.get(reply.url), "[role=alert]")
    assert admin_client.get(f"/jobs/{job.pk}/control?verb=cancel").status_code == 405
    assert statuses() == ["pending"]


def test_a_copy_is_edited_then_started_under_its_own_id(admin_client, engine, script):
    job = lifecycle.start(script())
    draft = press(admin_client, f"/jobs/{job.pk}/control", "copy").context["job"]
    path = f"/jobs/{draft.pk}/edit"

    refused = press(admin_client, path, "run", toml="steps = 3")
    assert "steps" in text_of(refused, "[role=alert]")
    assert text_of(refused, "textarea") == "steps = 3"

    press(admin_client, path, "run", toml='[[steps]]\naction = "script"\nslices = 2')
    engine.drain()
    draft.refresh_from_db()
    assert (draft.definition_id, draft.progress) == (f"test-copy-{draft.pk}", {"slices": 2})


def test_a_step_cannot_be_edited(admin_client, script):
    step = lifecycle.start(script()).children.get()
    reply = admin_client.post(f"/jobs/{step.pk}/edit", {"toml": step.parent.toml})
    assert "is pending, so it cannot be edited" in text_of(reply, "[role=alert]")


def test_a_viewer_is_led_to_a_jobs_documents(client, django_user_model, engine, manual):
    client.force_login(django_user_model.objects.create_user("viewer"))
    reply = client.get(f"/jobs/{engine.crawl(manual.url).pk}/")
    assert text_of(reply, "#job-head .actions") == "Documents"


def test_renaming(admin_client, script):
    path = f"/jobs/{lifecycle.start(script()).pk}/rename"
    assert "<Nightly>" in text_of(admin_client.post(path, {"name": "<Nightly>"}, follow=True), "h1")
    assert "1 to 200" in text_of(admin_client.post(path, {"name": " "}, follow=True))


def test_retrying_asks_only_for_what_failed(admin_client, engine, manual):
    job = engine.crawl(manual.url)
    manual.routes["/missing"] = page("Found")
    manual.requests.clear()
    press(admin_client, f"/jobs/{job.pk}/control", "retry")
    engine.drain()
    job.refresh_from_db()
    assert (manual.paths, job.progress["failed_urls"]) == (["/missing"], 0)


def test_the_list_filters_counts_and_pages(admin_client, script):
    definition = script("often")
    for _ in range(51):
        lifecycle.skip(definition, "busy", trigger="schedule")
    lifecycle.start(script("seldom"))

    reply = admin_client.get("/jobs/?status=skipped&q=oft")
    assert "All 51" in text_of(reply, "#statuses")
    assert "?status=skipped&amp;q=oft&amp;page=2" in reply.text
    assert len(admin_client.get("/jobs/?status=skipped&page=2").context["page"]) == 1
    assert "No jobs match" in text_of(admin_client.get("/jobs/?definition=other"))
    assert admin_client.get("/jobs/?status=odd").status_code == 400


def test_bulk_actions_go_on_past_a_refusal(admin_client, script):
    jobs = [lifecycle.start(script(name)) for name in "abc"]
    lifecycle.cancel(jobs[1])
    reply = press(admin_client, "/jobs/bulk", "cancel", id=[job.pk for job in jobs[:2]])
    assert "Cancelled 1 job." in text_of(reply) and "cannot be cancelled" in text_of(reply)
    assert statuses() == ["cancelled", "cancelled", "pending"]


def test_acting_on_all_keeps_to_the_filter_and_to_what_was_seen(admin_client, script):
    definition = script("a")
    lifecycle.start(script("b"))
    seen = [lifecycle.skip(definition, "busy", trigger="schedule") for _ in range(3)][-1]
    lifecycle.skip(definition, "later", trigger="schedule")

    press(admin_client, "/jobs/bulk?definition=a", "rerun:all", newest=seen.pk)
    press(admin_client, "/jobs/bulk?definition=a", "delete:all", newest=seen.pk)
    assert statuses() == ["pending", "skipped", "pending"]


def test_the_log_is_filtered_paged_and_downloaded_as_text(admin_client, script):
    job = lifecycle.start(script())
    logs.write(job, "error", "<script>\x1b[2J\nforged")
    logs.write_all([logs.entry(job, "info", f"line {n}") for n in range(2100)])

    newest = admin_client.get(f"/jobs/{job.pk}/").context["log"]
    earlier = admin_client.get(f"/jobs/{job.pk}/?before={newest[0].pk}").context["log"]
    assert (newest[0].message, earlier[-1].message) == ("line 1900", "line 1899")
    assert "<script>" in text_of(admin_client.get(f"/jobs/{job.pk}/?level=error"), ".log")
    saved = admin_client.get(f"/jobs/{job.pk}/log").getvalue().decode()
    assert "\x1b" not in saved and "\n    forged\n" in saved and saved.endswith("line 2099\n")


def test_any_url_is_explained(admin_client, engine, manual):
    path = f"/jobs/{engine.crawl(manual.url).pk}/urls"

    def answer(url):
        return text_of(admin_client.get(path, {"url": url}), "#answer, .notice.error")

    assert f"404 Not Found Linked from {manual.url}/" in answer(f"{manual.url}/missing")
    assert "Document Foxes" in answer(f"{manual.url}/foxes?utm_source=x#top")
    assert "skipped" in answer("https://elsewhere.example/")
    assert "no record" in answer(f"{manual.url}/unlinked")
    assert "is not a URL" in answer("what")
    for as_printed in ("/foxes", "/foxes/"):
        assert "Document Foxes" in answer(manual.url.removeprefix("http://") + as_printed)
    assert "stored 3" in text_of(admin_client.get(path), ".index")
    assert len(admin_client.get(path, {"outcome": "failed"}).context["page"]) == 1


def test_the_tree_shows_jobs_that_a_step_started(admin_client, engine, script):
    script("before")
    job = lifecycle.start(script(pre_jobs=["before"]))
    engine.drain()
    started = Job.objects.get(definition_id="before", parent=None)
    reply = admin_client.get(f"/jobs/{job.children.first().pk}/", follow=True)
    assert f"Job {started.pk}: before completed" in text_of(reply, "#steps")


def test_an_actions_panel_is_on_the_page(admin_client, engine, script, monkeypatch):
    monkeypatch.setattr("tests.plugin.script.Script.panel", "dashboard/_diff_size.html")
    monkeypatch.setattr(
        "tests.plugin.script.Script.panel_context", lambda _, step: {"diff": {"added": step.name}}
    )
    job = lifecycle.start(script())
    assert "+work" in text_of(admin_client.get(f"/jobs/{job.pk}/"), "#panel-1")


def test_time_left_stops_at_max_pages():
    job = Job(
        pk=10**9,
        status="running",
        started_at=timezone.now() - timedelta(seconds=100),
        snapshot={"steps": [{"action": "crawl", "config": {"max_pages": 300}}]},
        progress={"total_urls": 5200, "completed_urls": 200, "pending_urls": 5000},
    )
    found = pace.of(job)
    assert (found.percent, found.rate) == (66, "2.0 pages/s")
    assert found.seconds_left == pytest.approx(50, rel=0.1)


def test_pasting_a_known_url_keeps_the_edits_made_to_its_definition(admin_client, engine, manual):
    def paste(**options):
        return admin_client.post("/crawl", {"start_urls": manual.url, **options}, follow=True)

    first = paste(schedule="0 3 * * *", exclude_patterns="owls\r\nbats", tags="a, b").context["job"]
    assert paste().context["job"] == first
    assert "Changed max_pages from" in text_of(paste(max_pages=1), "[role=status]")
    spec = JobDefinition.objects.get().spec
    assert (spec["schedule"], spec["tags"]) == ("0 3 * * *", ["a", "b"])
    assert spec["steps"][0]["config"]["exclude_patterns"] == ["owls", "bats"]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"start_urls": "ftp://127.0.0.1/"}, "not an http"),
        ({"include_patterns": "("}, "not a regular expression"),
        ({"max_pages": "9" * 40}, "too large"),
        ({"rate_limit": "2"}, "not a duration"),
    ],
)
def test_a_bad_crawl_is_refused_with_the_form_as_typed(admin_client, fields, reason):
    reply = admin_client.post("/crawl", {"start_urls": "http://127.0.0.1:9/"} | fields)
    assert reason in text_of(reply, "[role=alert]")
    assert "127.0.0.1" in text_of(reply, "textarea") and not JobDefinition.objects.exists()


def test_a_draft_takes_the_name_that_is_written_in_it(script):
    draft = lifecycle.copy(lifecycle.start(script(description="As it was")))
    assert lifecycle.edit_draft(draft, f"{draft.toml}# Note", trusted=True).name == "test (copy)"
    renamed = lifecycle.edit_draft(draft, f'name = "Trial"\n{draft.toml}', trusted=True)
    assert (renamed.name, renamed.description) == ("Trial", "As it was")


def test_retry_is_offered_where_it_works_and_named_for_what_it_does(admin_client, engine, manual):
    def labels(job):
        return [verb.label for verb in controls.offered(job).values()]

    job = engine.crawl(manual.url)
    assert labels(job) == ["Retry failed", "Rerun"]
    cancelled = lifecycle.rerun(job)
    engine.deliver_one()
    assert labels(lifecycle.cancel(cancelled)) == ["Continue the crawl", "Rerun"]
    said = text_of(admin_client.get(f"/jobs/{cancelled.pk}/urls"), "tbody")
    assert "The job was cancelled before it read this URL unread" in said
    Crawl.objects.filter(step__parent=job).delete()
    assert labels(job) == ["Rerun"]


def test_pauses_and_the_wait_before_a_retry_are_not_running_time(script, time_machine, monkeypatch):
    monkeypatch.setattr("jobs.db.now", timezone.now)  # Not PostgreSQL's own clock.
    time_machine.move_to(timezone.now(), tick=False)
    job = lifecycle.start(script())
    breaks = [(lifecycle.pause, lifecycle.resume), (lifecycle.cancel, lifecycle.retry_failed)]
    for stop, go_on in [*breaks, (lambda _: control.pause(), lambda _: control.resume())]:
        steps.begin(job, job.children.get())
        time_machine.shift(10)
        stop(job)
        time_machine.shift(1000)
        go_on(job)
        job.refresh_from_db()

    seconds = [row.running_seconds(timezone.now()) for row in Job.objects.all()]
    assert seconds == [30, 30]


def test_a_job_in_a_paused_queue_has_no_speed(script):
    job = lifecycle.start(script())
    steps.begin(job, job.children.get())
    job.change(progress={"total_urls": 9, "completed_urls": 2, "pending_urls": 7})
    assert pace.of(job).seconds_left
    control.pause()
    assert pace.of(Job.objects.get(pk=job.pk)).seconds_left is None


@pytest.mark.parametrize(
    ("seconds", "said"),
    [(7150, "in 1 h 59 min"), (7199, "in 2 h"), (-7150, "2 h ago"), (-100, "2 min ago")],
)
def test_times_are_rounded(seconds, said):
    assert f">{said}<" in when(timezone.now() + timedelta(seconds=seconds)).replace("\xa0", " ")

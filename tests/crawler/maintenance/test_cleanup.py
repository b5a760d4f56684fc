import json
from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.utils import timezone

from crawler.documents import store
from crawler.models import Content, Crawl, CrawlUrl, Document, DocumentVersion
from jobs import lifecycle
from jobs.definitions.parsing import parse_data
from jobs.errors import Refused
from jobs.models import Job, JobLog
from tests.support.documents import write


@pytest.fixture(autouse=True)
def data_dir(settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()
    return settings.DATA_DIR


@pytest.fixture
def cleanup(engine):
    return lambda **config: engine.run({"steps": [{"action": "cleanup", "config": config}]})


def ago(days):
    return timezone.now() - timedelta(days=days)


def old_job(name, days=31, status="completed"):
    ended = None if status in ("paused", "draft") else ago(days)
    fields = {"definition_id": name, "name": name, "status": status, "finished_at": ended}
    job = Job.objects.create(created_at=ago(days + 1), **fields)
    step = Job.objects.create(parent=job, action="crawl", **fields)
    JobLog.objects.create(job=step, root=job, level="info", message=f"{name} said é")
    crawl = Crawl.objects.create(
        step=step, run=1, known=0, began_at=ago(days), fetching=False, settled=True
    )
    CrawlUrl.objects.create(crawl=crawl, key=1, url="https://example.com/", depth=1)
    return job


def left():
    return {job.name for job in Job.objects.filter(parent=None).exclude(definition_id="test")}


def archived(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_old_completed_jobs_go_with_their_rows_and_documents_stay(engine, cleanup):
    write("page", "Text.", job=old_job("old").pk)
    old_job("recent", days=29)
    old_job("failed", status="failed")
    progress = cleanup().progress

    assert left() == {"recent", "failed"}
    assert [progress[f"{n}_deleted"] for n in ("jobs", "steps", "logs", "urls")] == [1, 1, 1, 1]
    assert (CrawlUrl.objects.count(), Document.objects.current().count()) == (2, 1)
    assert not JobLog.objects.filter(message__startswith="old").exists()


def test_active_jobs_drafts_and_awaited_pre_jobs_are_never_touched(engine, cleanup):
    for status in ("failed", "cancelled", "skipped", "draft"):
        old_job(status, status=status)
    paused = old_job("paused", status="paused")
    old_job("awaited").change(started_by=paused.children.get())
    cleanup(age_threshold_days=0, status_filter="all")

    assert left() == {"draft", "paused", "awaited"}


def test_a_job_that_was_taken_up_again_meanwhile_stays(engine):
    job = old_job("old", status="failed")
    Job.objects.filter(pk=job.pk).update(status="paused")

    lifecycle.delete_finished([job.pk])
    assert left() == {"old"}


def test_a_job_of_an_action_that_is_no_longer_installed_goes_too(cleanup):
    old_job("old").children.update(action="uninstalled")

    assert (cleanup().status, left()) == ("completed", set())


def test_a_dry_run_only_counts(cleanup, data_dir):
    old_job("old")
    progress = cleanup(dry_run=True, archive=True).progress

    assert (progress["jobs_to_delete"], left()) == (1, {"old"})
    assert list(data_dir.iterdir()) == []


def test_the_archive_has_each_job_once_across_slices(cleanup, data_dir, monkeypatch):
    monkeypatch.setattr("jobs.execution.SLICE_SECONDS", 0)
    monkeypatch.setattr("crawler.maintenance.cleanup.ROWS_AT_ONCE", 3)
    for name in "abc":
        old_job(name)
    progress = cleanup(archive=True).progress
    lines = archived(data_dir / progress["archive"])

    assert ([line["name"] for line in lines], progress["jobs_deleted"]) == (["a", "b", "c"], 3)
    assert lines[0]["logs"][0]["message"] == "a said é"
    assert (len(lines[0]["steps"]), lines[0]["urls"][0]["url"]) == (1, "https://example.com/")


def test_a_line_torn_by_a_crash_is_replaced(cleanup, data_dir):
    (data_dir / "jobs.jsonl").write_text('{"id": 1, "name": "earlier"}\n{"id": 2, "na')
    old_job("old")
    cleanup(archive="jobs.jsonl")

    assert [line["name"] for line in archived(data_dir / "jobs.jsonl")] == ["earlier", "old"]


def test_a_whole_last_line_without_its_newline_is_kept(cleanup, data_dir):
    (data_dir / "jobs.jsonl").write_text('{"id": 1, "name": "earlier"}')
    old_job("old")
    cleanup(archive="jobs.jsonl")

    assert [line["name"] for line in archived(data_dir / "jobs.jsonl")] == ["earlier", "old"]


def test_a_batch_that_was_archived_just_before_a_crash_is_not_archived_again(
    engine, cleanup, data_dir, monkeypatch
):
    old_job("old")
    with monkeypatch.context() as patch:
        patch.setattr("crawler.maintenance.cleanup._record", Mock(side_effect=RuntimeError))
        job = cleanup(archive="jobs.jsonl")
    lifecycle.retry_failed(job)
    engine.drain()

    assert ([line["name"] for line in archived(data_dir / "jobs.jsonl")], left()) == (
        ["old"],
        set(),
    )


def test_nothing_goes_if_the_archive_cannot_be_written(cleanup, data_dir, tmp_path):
    (data_dir / "taken.jsonl").mkdir()
    (data_dir / "link").symlink_to(tmp_path)
    old_job("old")

    assert "Cannot write the archive" in cleanup(archive="taken.jsonl").error
    assert "outside the data folder" in cleanup(archive="link/jobs.jsonl").error
    assert left() == {"old"}


@pytest.mark.parametrize(
    "config",
    [
        {"archive": "/tmp/jobs.jsonl"},
        {"archive": "../jobs.jsonl"},
        {"archive": "quaero.sqlite3"},
        {"age_threshold_days": -1},
        {"age_threshold_days": False},
        {"status_filter": "running"},
    ],
)
def test_unsafe_keys_are_refused_at_load(config):
    with pytest.raises(Refused, match=next(iter(config))):
        parse_data({"id": "test", "steps": [{"action": "cleanup", "config": config}]})


def test_removed_documents_are_purged_only_on_request(cleanup):
    write("old", "First.")
    old, recent, _ = (write(key, "Text.") for key in ("old", "recent", "current"))
    store.remove([old.pk, recent.pk])
    Document.objects.filter(pk=old.pk).update(removed_at=ago(31))
    cleanup()
    assert cleanup(purge_removed_documents=True, dry_run=True).progress["documents_to_delete"] == 1

    assert cleanup(purge_removed_documents=True).progress["documents_deleted"] == 1
    assert {document.title for document in Document.objects.all()} == {"recent", "current"}
    assert (Content.objects.count(), DocumentVersion.objects.count()) == (2, 0)


def test_a_pause_in_mid_batch_loses_no_count(engine, monkeypatch):
    for _ in range(3):
        engine.run({"id": "old", "steps": [{"action": "script"}]})
    step = {"action": "cleanup", "config": {"age_threshold_days": 0}}
    job, delete = lifecycle.start(engine.define({"steps": [step]})), lifecycle.delete_finished

    def pause_and_delete(ids):
        if ids:
            monkeypatch.undo()
            lifecycle.pause(job)
        delete(ids)

    monkeypatch.setattr(lifecycle, "delete_finished", pause_and_delete)
    engine.drain()
    lifecycle.resume(job)
    engine.drain()

    assert Job.objects.get(parent=None).progress["jobs_deleted"] == 3

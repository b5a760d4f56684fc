import pytest
from django.utils import timezone

from jobs import actions, lifecycle, logs, queries, registry, timeouts
from jobs.errors import Conflict, Refused
from jobs.models import Job, JobLog, Message
from jobs.queue import control


def script(**config):
    return {"steps": [{"name": "one", "action": "script", "config": config}]}


def test_a_second_start_is_refused_naming_the_first(engine):
    definition = engine.define(script())
    first = lifecycle.pause(lifecycle.start(definition))

    with pytest.raises(Conflict, match=f"job {first.pk} is paused"):
        lifecycle.start(definition)
    assert queries.top_level().count() == 1


def test_a_disabled_definition_does_not_start(engine):
    with pytest.raises(Refused, match="disabled"):
        lifecycle.start(engine.define(script() | {"enabled": False}))


def test_pause_and_resume_keep_the_checkpoint(engine):
    job = lifecycle.start(engine.define(script(slices=3)))
    engine.deliver_one()
    lifecycle.pause(job)
    assert not engine.deliver_one()
    lifecycle.resume(job)
    engine.drain()

    slices = [entry.message for entry in logs.of_tree(job) if entry.message.startswith("slice")]
    assert slices == ["slice 1", "slice 2", "slice 3"]


def test_cancel_needs_no_worker_and_is_final(engine):
    job = lifecycle.cancel(lifecycle.start(engine.define(script())).children.get())

    assert (job.status, job.children.get().status) == ("cancelled", "cancelled")
    assert not Message.objects.exists()
    with pytest.raises(Conflict, match="is cancelled"):
        lifecycle.resume(job)


def test_rerun_uses_the_snapshot(engine):
    job = engine.run(script(slices=2))
    engine.define(script(slices=5))
    again = lifecycle.rerun(job)
    engine.drain()

    assert queries.get_job(again.pk).progress == {"slices": 2}


def test_changed_options_replace_an_unfinished_job(engine):
    old = lifecycle.pause(lifecycle.start(engine.define(script(slices=2))))
    assert lifecycle.start_or_resume(engine.define(script(slices=2))).pk == old.pk

    assert lifecycle.start_or_resume(engine.define(script(slices=3))).pk != old.pk
    assert queries.get_job(old.pk).status == "cancelled"


def test_an_edited_copy_runs_under_its_own_id_without_the_trust(engine):
    job = lifecycle.cancel(lifecycle.start(engine.define({"start_urls": "http://127.0.0.1:9/"})))
    draft = lifecycle.copy(job, "Mine")
    assert (draft.status, draft.name, draft.trusted_origins) == ("draft", "Mine", ["127.0.0.1:9"])

    lifecycle.edit_draft(draft, draft.toml + "max_pages = 1\n", trusted=False)
    started = lifecycle.start_draft(draft)
    assert (started.definition_id, started.trusted_origins) == (f"test-copy-{draft.pk}", [])
    assert started.children.get().snapshot["config"]["max_pages"] == 1


def test_delete_cancels_and_takes_the_logs(engine):
    job = lifecycle.start(engine.define(script(slices=3)))
    engine.deliver_one()
    lifecycle.delete(job)

    assert not (Job.objects.exists() or JobLog.objects.exists() or Message.objects.exists())


def test_logs_are_filtered_and_counted_across_the_tree(engine):
    job = engine.run(script(fail=True))

    assert [entry.job_id for entry in logs.of_tree(job, "err")] == [job.children.get().pk, job.pk]
    assert logs.counts(job) == {"debug": 0, "info": 2, "warn": 0, "error": 2}


def test_logs_are_written_a_hundred_at_a_time(engine):
    log = logs.Logger(lifecycle.start(engine.define(script())))
    for number in range(250):
        log.debug(f"line {number}\0")

    assert JobLog.objects.filter(level="debug").count() == 200


def test_a_timeout_counts_running_time_only(engine, time_machine):
    def tick(times):
        for _ in range(times):
            time_machine.shift(4)
            timeouts.count_running_time(timezone.now())
        return queries.get_job(job.pk)

    time_machine.move_to(timezone.now())
    job = lifecycle.start(engine.define(script(slices=9) | {"timeout": "30s"}))
    assert tick(20).status == "pending"
    engine.deliver_one()
    tick(3)
    lifecycle.pause(job)
    tick(20)
    lifecycle.resume(job)
    control.pause()
    tick(20)
    control.resume()
    time_machine.shift(3600)  # No worker was alive.
    assert tick(2).status == "running"

    assert (tick(6).status, tick(0).error) == ("failed", "Timed out after 30s")


def test_a_rerun_that_closes_a_circle_of_jobs_fails(engine):
    engine.define(script() | {"id": "b"})
    old = engine.run(script() | {"id": "a", "post_jobs": ["b"]})
    engine.define(script() | {"id": "a"})
    engine.define(script() | {"id": "b", "pre_jobs": ["a"]})
    job = lifecycle.rerun(old)
    engine.drain(timeout=30)
    job.refresh_from_db()

    assert "is itself waiting for this job" in job.error


def test_a_pre_job_ends_once_when_it_times_out_with_its_caller(engine):
    engine.define(script(slices=99) | {"id": "pre", "timeout": "1s"})
    lifecycle.start(engine.define(script() | {"timeout": "1s", "pre_jobs": ["pre"]}))
    engine.deliver_one()
    engine.deliver_one()
    for job in queries.top_level().order_by("pk"):
        job.change(seconds_left=0)
    timeouts.count_running_time()

    assert JobLog.objects.filter(message__regex="^Job (failed|cancelled)").count() == 2


def test_a_step_whose_action_is_gone_names_the_setting(engine, monkeypatch):
    job = lifecycle.start(engine.define(script()))
    monkeypatch.delitem(registry.actions, "script")
    actions.get.cache_clear()
    engine.drain()
    job.refresh_from_db()

    assert job.error == "The action 'script' is not installed; add its app to the apps setting"

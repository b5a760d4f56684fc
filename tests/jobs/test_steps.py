import pytest

from jobs import lifecycle, logs
from jobs.errors import Refused
from jobs.models import Job, Message


def step(name, config=None, **keys):
    return {"name": name, "action": "script", "config": config or {}, **keys}


def statuses(job):
    return {child.name: child.status for child in job.children.order_by("pk")}


def test_an_action_from_another_app_runs_in_slices(engine):
    job = engine.run({"steps": [step("a", {"slices": 3}), step("b")]})

    assert (job.status, job.progress) == ("completed", {"slices": 4})
    assert "slice 3" in [entry.message for entry in logs.of_tree(job)]
    assert not Message.objects.exists()


def test_steps_follow_what_they_depend_on(engine, tmp_path):
    trace = {"trace": str(tmp_path / "trace")}
    engine.run({"steps": [step("a", trace, depends="c"), step("b", trace), step("c", trace)]})

    assert (tmp_path / "trace").read_text().split()[::2] == ["b", "c", "a"]


@pytest.mark.parametrize(
    ("on_error", "later"),
    [
        ("continue", ["completed", "skipped", "skipped", "completed"]),
        ("fail", ["skipped", "skipped", "skipped", "completed"]),
        ("fatal", ["cancelled"] * 4),
    ],
)
def test_on_error_decides_which_later_steps_run(engine, on_error, later):
    steps = [
        step("bad", {"fail": True}, on_error=on_error),
        step("free"),
        step("child", depends="bad"),
        step("grandchild", depends="child"),
        step("always", depends="bad", always_run=True),
    ]
    job = engine.run({"steps": steps})

    assert (job.status, job.error) == ("failed", "bad: told to fail")
    assert list(statuses(job).values()) == ["failed", *later]


def test_retry_runs_the_step_four_times_in_all(engine, tmp_path, monkeypatch):
    monkeypatch.setattr("jobs.steps.RETRY_DELAYS", (0, 0, 0))
    config = {"fail": True, "trace": str(tmp_path / "trace")}
    job = engine.run({"steps": [step("bad", config, on_error="retry"), step("next")]})

    assert len((tmp_path / "trace").read_text().splitlines()) == 4
    assert statuses(job) == {"bad": "failed", "next": "skipped"}


def test_a_bug_in_an_executor_fails_its_step(engine):
    job = engine.run({"steps": [step("a", {"crash": True})]})

    assert (job.status, job.error) == ("failed", "KeyError: 'oops'")


def test_failed_steps_count_toward_the_error_tolerance(engine):
    steps = [step("a", {"fail": True}), step("b", {"fail": True}), step("c")]
    job = engine.run({"steps": steps, "error_tolerance": {"max_child_failures": 2}})

    assert "max_child_failures" in job.error
    assert statuses(job)["c"] == "cancelled"


def test_pre_and_post_jobs_run_around_the_steps(engine, tmp_path):
    trace = {"trace": str(tmp_path / "trace")}
    for name in ("before", "after"):
        engine.define({"id": name, "steps": [step(name, trace)]})
    job = engine.run({"steps": [step("own", trace)], "pre_jobs": "before", "post_jobs": "after"})

    assert job.status == "completed"
    assert (tmp_path / "trace").read_text().split()[::2] == ["before", "own", "after"]


def test_a_failed_pre_job_stops_the_job(engine):
    engine.define({"id": "before", "steps": [step("bad", {"fail": True})]})
    job = engine.run({"steps": [step("own")], "pre_jobs": ["before"]})

    assert statuses(job) == {"pre: before": "failed", "own": "skipped"}
    assert "told to fail" in job.error


def test_cancel_reaches_a_pre_job(engine):
    engine.define({"id": "before", "steps": [step("a")]})
    job = lifecycle.start(engine.define({"steps": [step("own")], "pre_jobs": ["before"]}))
    engine.deliver_one()
    lifecycle.cancel(job)

    assert [j.status for j in Job.objects.filter(parent=None)] == ["cancelled", "cancelled"]


def test_a_cycle_of_pre_and_post_jobs_is_refused(engine):
    engine.define({"id": "a", "steps": [step("s")], "post_jobs": ["b"]})

    with pytest.raises(Refused, match="b -> a -> b"):
        engine.define({"id": "b", "steps": [step("s")], "pre_jobs": ["a"]})

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from jobs import lifecycle, steps
from jobs.models import JobDefinition, Source
from tests.support import programs
from tests.support.api import Api
from tests.support.sites import page
from tests.support.sources import URL
from tests.support.waiting import wait_until


def add(api, **fields):
    reply = api.post("/api/v1/sources", {"url": URL} | fields)
    assert reply.status_code == 201, reply.content
    return reply.json()


def test_the_lifecycle_with_curl_against_serve(install, site):
    token = install.run("token", "create", "test").stdout.strip()
    server = install.serve(QUAERO_PRIVATE_NETWORKS="127.0.0.0/8")
    website = site({"/": page("Home")})

    def curl(method, path, body=None):
        command = [programs.find("curl"), "-sSf", "-X", method, f"{server.url}/api/v1/{path}"]
        command += ["-H", f"Authorization: Bearer {token}"]
        if body:
            command += ["-H", "Content-Type: application/json", "-d", json.dumps(body)]
        return json.loads(subprocess.check_output(command) or "null")

    body = {"name": "Test", "url": website.url, "rate_limit": 10, "max_depth": 2}
    source = (
        f"sources/{curl('POST', 'sources', body | {'enabled': True, 'priority': 'high'})['id']}"
    )
    (job,) = curl("GET", "jobs")
    assert (job["source_name"], job["auto_managed"], job["status"]) == ("Test", True, "pending")
    assert (job["interval_minutes"], job["priority"]) == (30, 75)
    path = f"jobs/{job['id']}"

    curl("PUT", source, {"rate_limit": 5})
    assert curl("GET", path)["interval_minutes"] == 45

    curl("POST", f"{source}/disable")
    assert curl("GET", path)["status"] == "paused"

    due = datetime.fromisoformat(curl("POST", f"{source}/enable")["next_run_at"])
    assert abs(due - datetime.now(UTC)) < timedelta(seconds=30)
    wait_until(lambda: curl("GET", path)["completed_at"])
    (run,) = curl("GET", f"{path}/executions")
    assert (run["status"], run["items_crawled"], run["items_indexed"]) == ("completed", 1, 1)

    server.terminate()
    server.wait()
    server = install.serve()
    assert [(j["id"], j["status"]) for j in curl("GET", "jobs")] == [(job["id"], "pending")]

    curl("DELETE", source)
    assert curl("GET", "jobs") == []


def test_what_a_read_returns_can_be_sent_back_and_a_put_is_partial(api):
    source = add(api, tags=["a"], rate_limit="2s", auth={"headers": {"X-Key": "{key}"}})
    path = f"/api/v1/sources/{source['id']}"
    assert api.put(path, source | {"max_depth": 3}).status_code == 200
    changed = api.put(path, {"name": "Renamed"}).json()
    assert (changed["tags"], changed["max_depth"], changed["auth"]) == (["a"], 3, source["auth"])
    assert JobDefinition.objects.get().trusted_origins == []
    assert api.patch(f"{path}/disable").json()["enabled"] is False
    assert api.patch(f"{path}/enable").json()["enabled"] is True
    assert api.delete(path).status_code == 204
    assert api.get(path).status_code == api.post(f"{path}/enable").status_code == 404


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"url": None}, "url"),
        ({"maxdepth": 3}, "did you mean 'max_depth'"),
        ({"max_depth": 10**30}, "max_depth"),
        ({"rate_limit": 0.5}, "rate_limit"),
        ({"rate_limit": "2h"}, "at most an hour"),
        ({"auth": {"bearer": "in the clear"}}, "name a secret"),
        ({"timezone": "Mars/Base"}, "time zone"),
    ],
)
def test_bad_input_is_refused_with_its_cause(api, body, cause):
    reply = api.post("/api/v1/sources", {"url": URL} | body)
    assert (reply.status_code, Source.objects.count()) == (400, 0)
    assert cause in reply.json()["error"]


def test_a_batch_is_added_whole_or_not_at_all(api):
    batch = [{"url": URL, "name": name} for name in "abc"]
    reply = api.post("/api/v1/sources/batch", {"sources": [*batch, {"url": URL, "schedule": "x"}]})
    assert reply.json()["error"].startswith("sources[3]: schedule")
    assert api.post("/api/v1/sources/batch", {"sources": batch}).status_code == 201
    assert api.post("/api/v1/sources", batch[0]).status_code == 409
    listed = api.get("/api/v1/sources?limit=2&page=2").json()
    assert ([s["name"] for s in listed["sources"]], listed["total_pages"]) == (["c"], 2)


def test_jobs_are_a_bare_array_paged_by_headers(api, django_assert_max_num_queries):
    for name in "abc":
        api.post(f"/api/v1/jobs/{add(api, name=name)['definition_id']}/run")
    add(api, name="no definition", enabled=False)
    with django_assert_max_num_queries(5):
        first = api.get("/api/v1/jobs?limit=2")
    second = api.get(first["Link"].partition(">")[0][1:])
    assert [job["source_name"] for job in first.json() + second.json()] == ["c", "b", "a"]
    assert (first["X-Total-Count"], "Link" in second) == ("3", False)


def test_running_pausing_and_resuming_a_job(api):
    job_id = add(api)["definition_id"]
    path = f"/api/v1/jobs/{job_id}"
    assert api.post(f"{path}/run").status_code == 200
    assert api.post(f"{path}/run").status_code == 409
    assert api.post(f"{path}/pause").json()["is_paused"]
    assert [len(api.get(f"/api/v1/jobs?status={s}").json()) for s in ("paused", "pending")] == [
        1,
        0,
    ]
    assert api.post(f"{path}/resume").json()["status"] == "pending"
    lifecycle.cancel(lifecycle.active_job(job_id))
    api.post(f"{path}/run")
    runs = [(r["execution_number"], r["status"]) for r in api.get(f"{path}/executions").json()]
    assert runs == [(2, "pending"), (1, "cancelled")]


def test_deleting_old_executions_renumbers_none(api):
    job_id = add(api)["definition_id"]
    path = f"/api/v1/jobs/{job_id}"
    for _ in range(3):
        api.post(f"{path}/run")
        job = lifecycle.cancel(lifecycle.active_job(job_id))
        if job.run_number != 2:
            lifecycle.delete(job)
    api.post(f"{path}/run")
    assert [run["execution_number"] for run in api.get(f"{path}/executions").json()] == [4, 2]


def test_each_execution_says_which_retry_it_is(api):
    job_id = add(api, max_retries=2)["definition_id"]
    path = f"/api/v1/jobs/{job_id}"
    for status in ["failed", "failed", "failed", "failed", "completed", "failed"]:
        api.post(f"{path}/run")
        steps.abort(lifecycle.active_job(job_id), status)
    api.post(f"{path}/run")
    newest_first = api.get(f"{path}/executions").json()
    assert [run["retry_attempt"] for run in reversed(newest_first)] == [0, 1, 2, 0, 1, 0, 1]


def test_a_viewer_reads_and_changes_nothing(api):
    source, viewer = add(api), Api("viewer", viewer=True)
    path, job = f"/api/v1/sources/{source['id']}", f"/api/v1/jobs/{source['definition_id']}"
    replies = [viewer.put(path, {"name": "x"}), viewer.delete(path), viewer.post(f"{job}/run")]
    replies += [viewer.patch(f"{path}/disable"), viewer.post("/api/v1/sources", {"url": URL})]
    assert {reply.status_code for reply in replies} == {403}
    assert viewer.get(path).json() == source

import pytest

from jobs import lifecycle, logs
from jobs.models import Job, JobDefinition, JobLog
from jobs.queue import messages

SCRIPT = {"steps": [{"name": "one", "action": "script"}, {"name": "two", "action": "script"}]}


@pytest.fixture
def job(engine):
    return lifecycle.start(engine.define(SCRIPT))


def test_a_crawl_is_saved_untrusted_and_started_once(api, site):
    body = {"start_urls": [site().url], "max_depth": 2, "id": "docs"}
    response = api.post("/api/jobs", body)
    assert response.status_code == 201
    job = Job.objects.get(pk=response.json()["job_id"])
    assert (job.status, job.trusted_origins) == ("pending", [])
    again = api.post("/api/jobs", body | {"max_depth": 3})
    assert again.status_code == 409
    assert f"job {job.pk}" in again.json()["error"]
    assert JobDefinition.objects.get().spec["steps"][0]["config"]["max_depth"] == 2


def test_a_misspelt_crawl_key_is_named(api, site):
    response = api.post("/api/jobs", {"start_urls": site().url, "max_dept": 2})
    assert (response.status_code, "max_depth" in response.json()["error"]) == (400, True)


def test_listing(api, engine):
    first = engine.run(SCRIPT)
    second = lifecycle.rerun(first)

    def ids(query):
        return [job["id"] for job in api.get(f"/api/jobs?{query}").json()["jobs"]]

    assert ids("") == ids("parent_id=root&source=script") == [second.pk, first.pk]
    assert ids("order_dir=ASC&limit=1") == ids("offset=1") == [first.pk]
    assert ids("status=pending,running") == ids("order_by=status&limit=1") == [second.pk]
    assert (len(ids("parent_id=all")), len(ids(f"parent_id={first.pk}"))) == (6, 2)
    assert ids("entity=issues") == []
    grouped = api.get("/api/jobs?grouped=true&status=completed").json()
    [group] = grouped["groups"]
    assert [step["name"] for step in group["children"]] == ["one", "two"]
    assert (group["parent"]["completed_children"], grouped["total_count"]) == (2, 1)
    stats = api.get("/api/jobs/stats").json()
    assert (stats["total_jobs"], stats["completed_jobs"], stats["pending_jobs"]) == (2, 1, 1)
    queue = api.get("/api/jobs/queue").json()
    assert ([j["id"] for j in queue["pending"]], queue["total"]) == ([second.pk], 1)
    beyond = api.get("/api/jobs/queue?offset=1").json()
    assert (beyond["pending"], beyond["total"]) == ([], 1)


def test_controls(api, engine, job):
    path = f"/api/jobs/{job.pk}"
    moves = {"pause": "paused", "resume": "pending", "cancel": "cancelled", "retry": "pending"}
    for verb, status in moves.items():
        assert api.post(f"{path}/{verb}").json()["status"] == status
    engine.drain()
    assert api.post(f"{path}/cancel").status_code == 409
    shown = api.get(path).json()
    assert (shown["status"], shown["progress"]["percentage"]) == ("completed", 100)
    rerun = api.post(f"{path}/rerun")
    assert (rerun.status_code, rerun.json()["original_job_id"]) == (201, job.pk)
    assert api.put(path, {"description": "why"}).json()["job"]["name"] == job.name
    assert api.put(path, {"name": "New"}).json()["job"]["description"] == "why"
    assert api.delete(path).json()["child_count"] == 2
    assert api.get(path).status_code == 404


def test_an_edited_copy_loses_its_trust(api, engine, site):
    job = lifecycle.start(engine.define({"start_urls": [site().url]}))
    path = f"/api/jobs/{api.post(f'/api/jobs/{job.pk}/copy').json()['new_job_id']}"
    toml = api.get(path).json()["toml"] + "max_pages = 1\n"
    assert api.put(f"{path}/draft", toml, "text/plain").status_code == 200
    started = Job.objects.get(pk=api.post(f"{path}/start").json()["job_id"])
    assert (started.status, started.trusted_origins) == ("pending", [])
    assert job.trusted_origins


def test_logs_default_to_the_newest_thousand_and_can_be_paged(api, job):
    step = job.children.first()
    JobLog.objects.all().delete()
    logs.write_all([logs.entry(step, "info" if n else "warn", str(n)) for n in range(1200)])

    def read(rest):
        reply = api.get(f"/api/jobs/{job.pk}/logs{rest}").json()
        return [int(line["message"]) for line in reply["logs"]], reply["next_cursor"]

    newest, cursor = read("")
    assert newest + read(f"?cursor={cursor}")[0] == list(range(1199, -1, -1))
    assert read("/aggregated") == (list(range(200, 1200)), None)
    oldest, cursor = read("/aggregated?limit=700")
    assert oldest + read(f"/aggregated?cursor={cursor}")[0] == list(range(1200))
    assert read("?level=warning") == ([0], None)
    assert read("/aggregated?include_children=false") == ([], None)


def test_the_queue(api, engine, job):
    assert api.post("/api/queue/pause").json()["paused"] is True
    assert api.get("/api/queue/stats").json()["ready"] == 1
    assert api.post("/api/queue/resume").json()["paused"] is False
    messages.enqueue("os.getpid", name="doomed")
    messages.ours().filter(label="doomed").update(dead=True)
    [letter] = api.get("/api/queue/dead").json()["dead_letters"]
    assert api.post(f"/api/queue/dead/{letter['id']}/replay").status_code == 200
    assert api.get("/api/queue/dead").json()["total_count"] == 0
    assert api.post(f"/api/queue/dead/{letter['id']}/replay").status_code == 404

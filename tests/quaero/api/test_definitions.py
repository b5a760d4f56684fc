from jobs.definitions import store
from jobs.definitions.parsing import parse
from jobs.models import Job, JobDefinition, Secret

ALL = "/api/job-definitions"
TOML = '# Mine\nid = "docs"\nstart_urls = ["http://127.0.0.1:9/"]\n'


def test_upload_validate_export_execute_and_delete(api):
    assert api.post(f"{ALL}/validate", TOML, "text/plain").json()["valid"] is True
    broken = api.post(f"{ALL}/validate", TOML + "max_dept = 1", "text/plain")
    assert (broken.status_code, broken.json()["valid"]) == (400, False)
    assert not JobDefinition.objects.exists()
    # The second is what curl sends unless told otherwise.
    kinds = ["text/plain", "application/x-www-form-urlencoded"]
    assert [api.post(f"{ALL}/upload", TOML, kind).status_code for kind in kinds] == [201, 200]
    assert api.get(f"{ALL}/docs/export").text == TOML
    assert api.get(f"{ALL}?type=crawler&enabled=true").json()["total_count"] == 1
    assert api.get(f"{ALL}?enabled=false").json()["job_definitions"] == []
    started = api.post(f"{ALL}/docs/execute")
    assert started.status_code == 202
    assert api.delete(f"{ALL}/docs").status_code == 204
    assert Job.objects.get(pk=started.json()["job_id"]).status == "cancelled"


def test_json_in_any_dialect_creates_only_what_is_new(api):
    body = {"name": "My site", "steps": [{"action": "script"}], "enabled": False}
    assert [api.post(ALL, body).status_code for _ in range(2)] == [201, 409]
    assert api.post(f"{ALL}/my-site/execute").status_code == 400
    assert api.put(f"{ALL}/my-site", body | {"id": "other"}).status_code == 400


def test_a_reply_can_be_edited_and_sent_back_which_clears_trust(api):
    assert store.save(parse(TOML), "command", trusted=True).trusted_origins
    shown = api.get(f"{ALL}/docs").json()
    assert api.put(f"{ALL}/docs", shown).json()["toml"] == TOML
    by_text = api.put(f"{ALL}/docs", shown | {"toml": TOML + "priority = 7\n"}).json()
    by_key = api.put(f"{ALL}/docs", by_text | {"schedule": "0 3 * * *"}).json()
    assert (by_key["priority"], by_key["schedule"]) == (7, "0 3 * * *")
    assert by_key["steps"] == shown["steps"]
    assert store.get("docs").trusted_origins == []


def test_a_system_definition_is_out_of_reach(api):
    store.save(parse(TOML + 'job_type = "system"'), "file", trusted=True)
    assert api.put(f"{ALL}/docs", {"toml": TOML}).status_code == 403
    assert api.delete(f"{ALL}/docs").status_code == 403


def test_a_quick_crawl_keeps_its_cookies_out_of_the_definition(api):
    body = {"url": "http://127.0.0.1:9/", "cookies": [{"name": "sid", "value": "hush"}]}
    started = api.post(f"{ALL}/quick-crawl", body)
    assert started.status_code == 202
    shown = api.get(f"/api/jobs/{started.json()['job_id']}")
    config = shown.json()["config"]["steps"][0]["config"]
    assert (config["max_depth"], config["max_pages"]) == (2, 10)
    assert Secret.objects.get(name=config["auth_id"]).value == "sid=hush"
    assert "hush" not in shown.text


def test_an_id_beside_the_toml_is_used_or_refused(api):
    toml = 'start_urls = "http://127.0.0.1:9/"\n'
    assert api.post("/api/job-definitions", {"id": "mine", "toml": toml}).json()["id"] == "mine"
    clash = api.post("/api/job-definitions", {"id": "one", "toml": f'{toml}id = "other"'})
    assert (clash.status_code, "'other'" in clash.json()["error"]) == (400, True)

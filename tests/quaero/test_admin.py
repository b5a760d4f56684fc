import pytest
from django.contrib.auth.models import Permission

from jobs import lifecycle, logs
from jobs.definitions import store
from jobs.definitions.parsing import parse
from jobs.models import Job, JobDefinition, JobLog, Secret
from tests.support.pages import text_of

TEXT = 'id = "a_b"\nstart_urls = ["http://127.0.0.1:9/"]\n'
DEFINITIONS, JOBS = "/admin/jobs/jobdefinition/", "/admin/jobs/job/"
SECRETS = "/admin/jobs/secret/"


@pytest.fixture
def definition(db):
    return store.save(parse(TEXT), "file", trusted=True)


def act(client, path, action, pk, **fields):
    return client.post(path, {"action": action, "_selected_action": pk, **fields}, follow=True)


def test_a_definition_is_validated_created_edited_and_deleted(admin_client):
    refused = admin_client.post(f"{DEFINITIONS}add/", {"toml": TEXT + 'schedule = "daily"'})
    assert "five fields" in text_of(refused, ".errorlist")
    admin_client.post(f"{DEFINITIONS}add/", {"toml": TEXT})
    admin_client.post(f"{DEFINITIONS}a_b/change/", {"toml": TEXT + 'schedule = "0 3 * * *"'})
    saved = store.get("a_b")
    assert saved.next_run_at and saved.trusted_origins and saved.versions.get().toml == TEXT

    job = lifecycle.start(saved)
    admin_client.post(f"{DEFINITIONS}a_b/delete/", {"post": "yes"})
    assert (JobDefinition.objects.count(), Job.objects.get(pk=job.pk).status) == (0, "cancelled")


def test_the_actions_on_definitions(admin_client, definition):
    act(admin_client, DEFINITIONS, "duplicate", "a_b")
    act(admin_client, DEFINITIONS, "disable", "a_b")
    assert "is disabled" in text_of(act(admin_client, DEFINITIONS, "run", ["a_b", "a_b-copy"]))
    act(admin_client, DEFINITIONS, "enable", "a_b")
    assert store.get("a_b").enabled and Job.objects.get(parent=None).definition_id == "a_b-copy"


def test_a_system_definition_cannot_be_edited_or_deleted(admin_client):
    store.save(parse(TEXT + 'job_type = "system"'), "file", trusted=True)
    assert "job_type" in text_of(admin_client.get(f"{DEFINITIONS}a_b/change/"), "pre")
    assert admin_client.post(f"{DEFINITIONS}a_b/change/", {"toml": TEXT}).status_code == 403
    act(admin_client, DEFINITIONS, "delete_selected", "a_b", post="yes")
    assert store.get("a_b").system


def test_a_status_cannot_be_typed_in(admin_client, definition):
    job = lifecycle.start(definition)
    typed = {"name": "New", "status": "completed", "toml": "x"}
    admin_client.post(f"{JOBS}{job.pk}/change/", typed)
    job.refresh_from_db()
    assert (job.name, job.status, job.toml) == ("New", "pending", TEXT)
    assert admin_client.get(f"{JOBS}add/").status_code == 403
    act(admin_client, JOBS, "cancel", job.pk)
    assert Job.objects.get(pk=job.pk).status == "cancelled"


def test_no_page_of_a_job_loads_its_whole_log(admin_client, engine, definition):
    job = lifecycle.start(definition)
    logs.write_all([logs.entry(job, "info", f"<entry {n}>") for n in range(500)])
    assert text_of(admin_client.get(f"{JOBS}{job.pk}/change/")).count("<entry") == 100
    assert "entry" not in text_of(admin_client.get(f"{JOBS}{job.pk}/delete/"))
    act(admin_client, JOBS, "delete_selected", job.pk, post="yes")
    assert not Job.objects.exists() and not JobLog.objects.exists()


def test_actions_need_the_permission_to_change(client, django_user_model, definition):
    user = django_user_model.objects.create_user("staff", is_staff=True)
    user.user_permissions.add(Permission.objects.get(codename="view_jobdefinition"))
    client.force_login(user)
    assert act(client, DEFINITIONS, "run", "a_b").status_code == 200
    assert not Job.objects.exists()


def test_a_secret_is_written_and_never_shown(admin_client):
    form = {"name": "wiki", "origin": "wiki.example.com/path", "new_value": "hunter2"}
    refused = admin_client.post(f"{SECRETS}add/", form | {"name": "bad name"})
    assert "may use letters" in refused.text and "hunter2" not in refused.text
    admin_client.post(f"{SECRETS}add/", form)

    path = f"{SECRETS}wiki/change/"
    admin_client.post(path, form | {"new_value": "", "description": "Kept"})
    moved = admin_client.post(path, {"origin": "https://other.example"})
    assert "type the value again" in moved.text
    stored = Secret.objects.values_list("value", "origin", "description").get()
    assert stored == ("hunter2", "https://wiki.example.com", "Kept")
    for page in (SECRETS, path, f"{SECRETS}wiki/history/", f"{SECRETS}wiki/delete/"):
        assert "hunter2" not in admin_client.get(page).text


@pytest.mark.parametrize("lookup", ["value__startswith=h", "value=hunter2", "q=hunter2"])
def test_a_secret_cannot_be_found_by_its_value(admin_client, lookup):
    Secret.objects.create(name="wiki", value="hunter2")
    assert "wiki" not in admin_client.get(f"{SECRETS}?{lookup}").text


def test_a_secret_that_exists_or_is_in_use_is_explained(admin_client):
    secret = {"name": "wiki", "new_value": "hush", "origin": "http://127.0.0.1:9"}
    admin_client.post(f"{SECRETS}add/", secret)
    assert "already exists" in text_of(admin_client.post(f"{SECRETS}add/", secret), ".errorlist")
    assert "in use" not in admin_client.get(f"{SECRETS}wiki/delete/").text

    for key in ('auth_id = "wiki"', 'auth = {bearer = "{wiki}"}'):
        store.save(parse(TEXT + key), "file", trusted=True)
        assert "fail without it: a_b" in admin_client.get(f"{SECRETS}wiki/delete/").text

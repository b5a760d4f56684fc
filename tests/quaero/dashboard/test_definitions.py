import pytest
from django.contrib.auth.models import Permission, User
from django.core.files.uploadedfile import SimpleUploadedFile

from crawler.models import Document
from jobs import lifecycle
from jobs.definitions import store
from jobs.definitions.parsing import parse
from jobs.models import Job, JobDefinition
from jobs.sources import editing
from tests.support.pages import press, text_of

TEXT = 'id = "docs"\nstart_urls = ["http://127.0.0.1:9/"]\n'


@pytest.fixture
def docs(db):
    return store.save(parse(TEXT), "file", trusted=True)


@pytest.fixture
def staff_client(client, django_user_model):
    client.force_login(django_user_model.objects.create_user("staff", is_staff=True))
    return client


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ('schedule = "0 3 * * *"\ntimezone = "Europe/Paris"', "03:00 every day (Europe/Paris)"),
        ('schedule = "0 0 31 2 *"', "can never run"),
        ("max_page = 3", "max_pages"),
        ("rate_limit = 2", "milliseconds"),
        ("name = \n", "line 3"),
        ('pre_jobs = ["docs"]', "cycle"),
    ],
)
def test_the_editor_checks_as_files_are_checked(admin_client, more, said):
    assert said in text_of(admin_client.post("/editor/check", {"toml": TEXT + more}), "p, dd")
    assert not JobDefinition.objects.exists()


def test_a_new_definition_never_replaces_one_and_an_edit_keeps_its_id(admin_client, docs):
    taken = admin_client.post("/editor/new", {"toml": TEXT + "max_pages = 1"})
    moved = admin_client.post("/definitions/docs/", {"toml": TEXT.replace("docs", "other")})
    assert "already exists" in text_of(taken, "[role=alert]")
    assert "must stay" in text_of(moved, "[role=alert]")
    assert JobDefinition.objects.get().toml == TEXT


def test_only_a_superusers_edit_is_trusted(admin_client, staff_client, docs):
    staff_client.post("/definitions/docs/", {"toml": TEXT + "max_pages = 1"})
    press(admin_client, "/definitions/docs/control", "duplicate")
    assert store.get("docs").trusted_origins == store.get("docs-copy").trusted_origins == []
    admin_client.post("/definitions/docs/", {"toml": TEXT})
    assert store.get("docs").trusted_origins == ["127.0.0.1:9"]


def test_history_shows_the_difference_and_restores(admin_client, docs):
    admin_client.post("/definitions/docs/", {"toml": TEXT + "max_pages = 7"})
    assert text_of(admin_client.get("/definitions/docs/history"), "ins") == "max_pages = 7"
    press(admin_client, "/definitions/docs/control", "restore", version=docs.versions.get().pk)
    assert admin_client.get("/definitions/docs/download").getvalue().decode() == TEXT


@pytest.mark.parametrize("trusted", [["127.0.0.1:9"], []])
def test_restoring_trusts_only_what_the_operator_wrote(admin_client, trusted):
    docs = store.save(parse(TEXT), "browser", trusted=bool(trusted))
    admin_client.post("/definitions/docs/", {"toml": TEXT.replace(":9", ":10")})
    press(admin_client, "/definitions/docs/control", "restore", version=docs.versions.get().pk)
    assert (store.get("docs").toml, store.get("docs").trusted_origins) == (TEXT, trusted)


def test_run_disable_enable_and_delete(admin_client, docs):
    path = "/definitions/docs/control"
    press(admin_client, path, "disable")
    assert "is disabled" in text_of(press(admin_client, path, "run"), "[role=alert]")
    press(admin_client, path, "enable")
    job = press(admin_client, path, "run").context["job"]
    assert f"job {job.pk} is pending" in text_of(press(admin_client, path, "run"), "[role=alert]")
    press(admin_client, path, "delete")
    assert (JobDefinition.objects.count(), Job.objects.get(pk=job.pk).status) == (0, "cancelled")


def test_a_system_definition_is_read_only_and_its_copy_is_not(admin_client, db):
    text = TEXT + 'job_type = "system"\nschedule = "0 3 * * *"'
    store.save(parse(text), "file", trusted=True)
    assert "<textarea" not in admin_client.get("/definitions/docs/").text
    admin_client.post("/definitions/docs/", {"toml": TEXT})
    press(admin_client, "/definitions/docs/control", "delete")
    copy = press(admin_client, "/definitions/docs/control", "duplicate").context["definition"]
    assert store.get("docs").toml == text
    assert (copy.pk, copy.system, copy.next_run_at) == ("docs-copy", False, None)


def test_one_bad_upload_does_not_stop_the_others(admin_client):
    saved_on_windows = '\ufeffname = "Café"\r\nstart_urls = ["http://127.0.0.1:9/"]\r\n'
    files = [
        SimpleUploadedFile("wide.toml", TEXT.encode("utf-16")),
        SimpleUploadedFile("café.toml", saved_on_windows.encode()),
    ]
    reply = admin_client.post("/editor/upload", {"files": files}, follow=True)
    assert "wide.toml: TOML must be UTF-8" in text_of(reply, "[role=alert]")
    assert list(JobDefinition.objects.values_list("pk", "name")) == [("café", "Café")]
    huge = SimpleUploadedFile("huge.toml", b"#" * 4_000_001)
    assert admin_client.post("/editor/upload", {"files": huge}).status_code == 413


def test_the_strip_holds_the_latest_jobs(admin_client, docs):
    jobs = [lifecycle.skip(docs, "busy", trigger="schedule") for _ in range(15)]
    assert admin_client.get("/definitions/").context["rows"] == [(docs, jobs[3:])]


def test_a_preview_stores_nothing_and_follows_trust(admin_client, staff_client, engine, manual):
    typed = {"toml": f'id = "new"\nstart_urls = ["{manual.url}"]\nrate_limit = 0'}
    assert "private" in text_of(staff_client.post("/editor/preview", typed), "p")
    assert manual.requests == []
    shown = text_of(admin_client.post("/editor/preview", typed), "li")
    assert "Foxes" in shown and "404" in shown
    assert not (Document.objects.exists() or JobDefinition.objects.exists() or Job.objects.exists())


def test_an_upload_names_each_bad_file_and_what_it_replaced(admin_client, docs):
    texts = {"a": TEXT + "max_pages = 1", "b": TEXT + "max_pages = 2", "c": "[", "d": "x = 1"}
    files = [SimpleUploadedFile(f"{name}.toml", text.encode()) for name, text in texts.items()]
    said = text_of(admin_client.post("/editor/upload", {"files": files}, follow=True), "#messages")

    for part in ("a.toml: it replaced", "Loaded 1 ", "already used by a.toml", "c.toml", "d.toml"):
        assert part in said
    assert store.get("docs").toml == texts["a"]


def test_disabling_is_an_entry_of_its_own_and_undoing_it_is_said(admin_client, docs):
    admin_client.post("/definitions/docs/", {"toml": TEXT + "max_pages = 7\n"})
    press(admin_client, "/definitions/docs/control", "disable")
    history = admin_client.get("/definitions/docs/history")
    edits = [(edit["verb"], edit["diff"].added) for edit in history.context["edits"]]
    assert edits == [("Disabled", 1), ("Changed", 1)]
    assert "also enables the definition" in history.text

    reply = press(
        admin_client, "/definitions/docs/control", "restore", version=docs.versions.last().pk
    )
    assert "It is enabled again" in text_of(reply, "#messages")


def test_a_download_keeps_a_name_that_came_from_the_file(admin_client, api):
    store.save(parse('start_urls = "http://127.0.0.1:9/"', "My Handbook"), "file", trusted=True)
    text = admin_client.get("/definitions/My-Handbook/download").getvalue().decode()

    assert parse(text, "My-Handbook").definition.name == "My Handbook"
    assert api.get("/api/job-definitions/My-Handbook/export").text == text


def test_staff_are_warned_before_an_edit_ends_trust(admin_client, staff_client, docs):
    source = editing.create({"url": "http://127.0.0.1:9/"}, trusted=True)
    staff = User.objects.get(username="staff")
    staff.user_permissions.set(Permission.objects.filter(codename="change_source"))
    paths = [f"/sources/{source.pk}/edit", f"/admin/jobs/source/{source.pk}/change/"]
    for path in [*paths, "/definitions/docs/"]:
        assert "can no longer reach a private" in staff_client.get(path).text
        assert "can no longer reach a private" not in admin_client.get(path).text

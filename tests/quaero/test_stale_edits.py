"""A page or a reply that has gone stale never undoes what was changed since."""

import lxml.html
import pytest

from jobs.definitions import files, store
from jobs.models import JobDefinition, Source
from jobs.sources import editing

URL = "http://127.0.0.1:9/"
TOML = f'id = "d"\nstart_urls = ["{URL}"]\nmax_pages = 5\n'


def open_form(client, path, field):
    """What a browser would post from the page as it is."""
    forms = lxml.html.fromstring(client.get(path).content).forms
    values = dict(next(form for form in forms if field in form.fields).form_values())
    return {name: value.removeprefix("\n").replace("\n", "\r\n") for name, value in values.items()}


@pytest.mark.parametrize("path", ["/sources/{}/edit", "/admin/jobs/source/{}/change/"])
def test_a_sources_form_changes_only_what_was_typed(api, admin_client, path):
    given = {"url": URL, "tags": ["a", "b"], "rate_limit": "2s", "auth": {"bearer": "{t}"}}
    source = editing.create(given, trusted=False)
    form = open_form(admin_client, path.format(source.pk), "url")
    since = {"url": f"{URL}new", "max_depth": 7, "enabled": False, "tags": ["c"], "auth": {}}
    editing.update(source, since | {"rate_limit": 3}, trusted=False)
    admin_client.post(path.format(source.pk), form | {"name": "Renamed"})

    assert Source.objects.values("name", "rate_limit", "trusted", *since).get() == since | {
        "name": "Renamed",
        "rate_limit": 3,
        "trusted": False,
    }


@pytest.mark.parametrize(("button", "trusted"), [({"_button": "disable"}, False), ({}, True)])
def test_of_the_admins_buttons_only_save_trusts_a_source(admin_client, button, trusted):
    path = f"/admin/jobs/source/{editing.create({'url': URL}, trusted=False).pk}/change/"

    assert admin_client.post(path, open_form(admin_client, path, "url") | button).status_code == 302
    assert Source.objects.get().trusted == trusted


@pytest.mark.parametrize("path", ["/definitions/d/", "/admin/jobs/jobdefinition/d/change/"])
def test_a_stale_editor_is_refused_and_keeps_the_typing(api, admin_client, path):
    api.post("/api/job-definitions", {"toml": TOML})
    form = open_form(admin_client, path, "toml")
    store.set_enabled("d", False)
    page = admin_client.post(path, form | {"toml": f"{TOML}# My note"}).content.decode()
    assert ("changed elsewhere" in page, "# My note" in page) == (True, True)

    form = open_form(admin_client, path, "toml")
    admin_client.post(path, form | {"toml": f"{form['toml']}# My note"})
    assert (store.get("d").enabled, store.get("d").toml.endswith("# My note")) == (False, True)


def test_a_button_on_a_stale_admin_page_saves_nothing(api, admin_client):
    path = "/admin/jobs/jobdefinition/d/change/"
    api.post("/api/job-definitions", {"toml": TOML})
    form = open_form(admin_client, path, "toml")
    api.put("/api/job-definitions/d", {"toml": TOML.replace("= 5", "= 500")})

    assert admin_client.post(path, form | {"_button": "run"}).status_code == 302
    assert "= 500" in store.get("d").toml


def test_a_reply_that_is_sent_back_twice_is_refused(api):
    reply = api.post("/api/job-definitions", {"toml": TOML}).json() | {"name": "First"}
    api.put("/api/job-definitions/d", reply)
    again = api.put("/api/job-definitions/d", reply | {"description": "Second"})

    assert (again.status_code, store.get("d").name) == (409, "First")


def test_a_key_beside_the_toml_is_not_ignored(api):
    reply = api.post("/api/job-definitions", {"toml": TOML, "enabled": False})

    assert reply.json() == {"error": "enabled: the TOML makes it True; change it there"}


def test_a_quick_crawl_leaves_a_full_one_alone(api):
    full = api.post("/api/jobs", {"start_urls": [URL], "tags": ["docs"]}).json()["definition_id"]
    before = store.get(full).toml

    assert api.post("/api/job-definitions/quick-crawl", {"url": URL}).status_code == 202
    assert store.get(full).toml == before


@pytest.mark.parametrize(("line", "pk"), [("", "My-Handbook"), ('id = "d"', "d")])
def test_the_editor_keeps_a_name_that_came_from_the_file(admin_client, tmp_path, line, pk):
    (tmp_path / "My Handbook.toml").write_text(f'{line}\nstart_urls = ["{URL}"]\n')
    [loaded] = files.load([tmp_path])
    admin_client.post(f"/definitions/{pk}/", {"toml": f"{loaded.parsed.toml}# Edited"})

    assert JobDefinition.objects.values_list("name", "origin").get() == ("My Handbook", "browser")


@pytest.mark.parametrize("path", ["/definitions/d/", "/admin/jobs/jobdefinition/d/change/"])
def test_the_text_of_a_definition_that_was_deleted_is_offered_anew(admin_client, path):
    page = admin_client.post(path, {"toml": f"{TOML}# My note"}).text

    assert ("It was deleted" in page, "# My note" in page) == (True, True)


def test_the_form_of_a_source_that_was_deleted_is_offered_anew(admin_client):
    source = editing.create({"url": URL}, trusted=False)
    form = open_form(admin_client, path := f"/sources/{source.pk}/edit", "url")
    editing.delete(source)
    page = admin_client.post(path, form | {"name": "Typed"}).text

    assert ("It was deleted" in page, 'value="Typed"' in page) == (True, True)

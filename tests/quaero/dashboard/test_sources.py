import re

import pytest

from jobs.definitions import store
from jobs.errors import Conflict
from jobs.models import DeadEvent, JobDefinition, Source
from jobs.sources import editing, inbox, runs
from tests.support.browser import assert_accessible
from tests.support.sources import SOURCE_ID, URL, created

FORM = {"url": URL, "priority": "normal", "max_depth": 2, "max_pages": 10_000, "enabled": "on"}
FORM |= {"timezone": "UTC", "max_retries": 3, "retry_backoff_seconds": 60}


def test_adding_editing_and_deleting_a_source_in_a_browser(tab):
    tab.goto("/sources/")
    tab.get_by_role("link", name="Add the first source").click()
    tab.get_by_label("URL", exact=True).fill(URL)
    tab.get_by_label("Name", exact=True).fill("<b>Wiki</b>")
    tab.get_by_label("Rate limit").fill("2s")
    tab.get_by_role("button", name="Add source").click()
    tab.get_by_text("Rate of 5 a second or less").wait_for()
    assert_accessible(tab)

    tab.get_by_role("link", name="Edit").click()
    assert_accessible(tab)
    tab.get_by_label("Tags").fill("one\ntwo")
    tab.get_by_role("button", name="Save").click()
    tab.get_by_role("button", name="Disable").click()
    tab.get_by_role("button", name="Enable").wait_for()
    source = Source.objects.get()
    assert (source.tags, source.rate_limit, source.trusted) == (["one", "two"], "2s", True)

    tab.goto("/sources/")
    assert_accessible(tab)
    tab.get_by_role("link", name="<b>Wiki</b>").click()
    tab.get_by_role("button", name="Delete").click()
    tab.get_by_role("button", name="Confirm").click()
    tab.get_by_text("No sources yet").wait_for()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("url", "ftp://localhost/"),
        ("include_patterns", "("),
        ("auth", "bearer"),
        ("auth", "bearer = in the clear"),
        ("rate_limit", "fast"),
        ("schedule", "daily"),
    ],
)
def test_a_fault_is_shown_beside_its_field(admin_client, name, value):
    reply = admin_client.post("/sources/new", FORM | {name: value})
    assert (list(reply.context["form"].errors), Source.objects.count()) == ([name], 0)


def test_staff_who_are_not_superusers_earn_no_trust(client, django_user_model):
    client.force_login(django_user_model.objects.create_user("staff", is_staff=True))
    client.post("/sources/new", FORM)
    assert JobDefinition.objects.get().trusted_origins == []


def test_saving_the_form_does_not_give_an_outside_integer_a_unit(admin_client):
    inbox.receive(created(rate_limit=500))
    admin_client.post(f"/sources/{SOURCE_ID}/edit", FORM | {"rate_limit": "500", "name": "New"})
    spec = JobDefinition.objects.get().spec
    assert (spec["name"], spec["steps"][0]["config"]["rate_limit"]) == ("New", "1s")


def test_dead_events_are_listed_and_replayed(admin_client):
    inbox.set_aside("1-0", created().encode(), "The manager was <down>")
    assert "The manager was &lt;down&gt;" in admin_client.get("/sources/events/").text
    admin_client.post(f"/sources/events/{DeadEvent.objects.get().pk}", {"verb": "replay"})
    assert (DeadEvent.objects.count(), Source.objects.count()) == (0, 1)


def test_a_viewer_looks_and_changes_nothing(viewer_client):
    path = f"/sources/{editing.create({'url': URL}, trusted=False).pk}/"
    for address in ("/sources/", path):
        reply = viewer_client.get(address)
        assert URL in reply.text and 'name="verb"' not in reply.text
    assert viewer_client.get(f"{path}edit").status_code == 403
    assert viewer_client.post(f"{path}control", {"verb": "delete"}).status_code == 403
    assert Source.objects.exists()


def test_a_managed_definition_cannot_be_switched_off_behind_its_sources_back(db):
    source = editing.create({"url": URL}, trusted=False)
    with pytest.raises(Conflict, match="managed by a source"):
        store.set_enabled(source.definition_id, False)


def test_the_admin_changes_sources_through_the_same_handler(admin_client):
    base = "/admin/jobs/source/"
    assert admin_client.get(f"{base}add/").status_code == 200
    admin_client.post(f"{base}add/", FORM)
    key = Source.objects.get().pk
    assert JobDefinition.objects.get().trusted_origins == ["127.0.0.1:9"]
    assert URL in admin_client.get(base).text
    assert URL in admin_client.get(f"{base}{key}/change/").text
    admin_client.post(f"{base}{key}/change/", FORM | {"name": "New", "_button": "disable"})
    assert JobDefinition.objects.values_list("name", "enabled").get() == ("New", False)
    admin_client.post(f"{base}{key}/delete/", {"post": "yes"})
    assert Source.with_tombstones.get().deleted_at and not JobDefinition.objects.exists()


def test_the_admin_replays_dead_events(admin_client):
    inbox.set_aside("1-0", created().encode(), "The manager was down")
    base, key = "/admin/jobs/deadevent/", DeadEvent.objects.get().pk
    assert "SOURCE_CREATED" in admin_client.get(f"{base}{key}/change/").text
    admin_client.post(base, {"action": "replay", "_selected_action": key})
    assert (DeadEvent.objects.count(), Source.objects.count()) == (0, 1)


def test_the_links_on_a_sources_page_lead_somewhere(admin_client):
    source = editing.create({"url": URL}, trusted=False)
    runs.run_now(source)
    links = set(
        re.findall(r'<a [^>]*href="(/[^"]*)"', admin_client.get(f"/sources/{source.pk}/").text)
    )
    assert any(source.definition_id in link for link in links)
    assert {link for link in links if admin_client.get(link).status_code != 200} == set()

import pytest

from jobs.models import JobDefinition, ProcessedEvent, Source
from jobs.outbound.errors import RequestFailed
from jobs.sources import editing, inbox, runs
from jobs.sources.reconcile import reconcile
from tests.support.sites import json_reply
from tests.support.sources import SOURCE_ID, URL, created, event, updated


def test_an_event_is_completed_from_the_manager(manager):
    manager.add(SOURCE_ID, selectors={"article": {"body": ".story", "exclude": None}})
    inbox.receive(created(rate_limit=2, priority="high"))
    manager.sources[SOURCE_ID]["url"] = "http://127.0.0.2:9/"
    inbox.receive(updated(2))
    row = JobDefinition.objects.get()
    config = row.spec["steps"][0]["config"]
    assert (config["rate_limit"], config["content_selector"]) == ("2s", ".story")
    assert (config["start_urls"], row.priority) == (["http://127.0.0.2:9/"], 75)
    inbox.receive(event("disabled", 3))
    assert not JobDefinition.objects.get().enabled


def test_404_means_gone(manager):
    inbox.receive(created())
    assert Source.with_tombstones.get().deleted_at


@pytest.mark.parametrize("setting", ["url", "token"])
def test_a_wrong_setting_deletes_nothing_and_is_named(manager, configure, setting):
    configure(**{f"source_manager_{setting}": f"{manager.site.url}/wrong"})
    with pytest.raises(RequestFailed, match=f"SOURCE_MANAGER_{setting.upper()}"):
        inbox.receive(created())
    assert not Source.with_tombstones.exists()


def test_reconciling_reads_every_page_and_touches_only_the_managers_own(manager):
    local = editing.create({"url": URL, "name": "local"}, trusted=True)
    ids = {name: manager.add(name=name) for name in ("same", "off", "gone", "hidden", "buried")}
    assert reconcile() == []
    assert JobDefinition.objects.count() == 6

    manager.add(str(local.pk), name="taken over")
    manager.sources[ids["off"]]["enabled"] = False
    del manager.sources[ids["gone"]]
    manager.unlisted.add(ids["hidden"])
    inbox.receive(event("deleted", 1, source_id=ids["buried"]))
    broken = manager.add(url="not a URL")
    (problem,) = reconcile()
    assert broken in problem
    expected = {"local": True, "same": True, "off": False, "hidden": True}
    assert dict(JobDefinition.objects.values_list("name", "enabled")) == expected

    written = ProcessedEvent.objects.count()
    manager.unlisted.clear()
    reconcile()
    assert ProcessedEvent.objects.count() == written


def test_a_late_event_does_not_undo_what_the_list_said(manager):
    manager.add(SOURCE_ID, updated_at="2026-02-04T00:00:00Z")
    reconcile()
    inbox.receive(event("disabled", 5))
    assert Source.objects.get().enabled


def test_a_manager_that_ignores_paging_is_read_once_over(manager):
    manager.add()
    listed = json_reply({"sources": list(manager.sources.values()), "count": 1})
    manager.site.routes["/api/v1/sources"] = listed
    assert (reconcile(), Source.objects.count(), len(manager.site.paths)) == ([], 1, 2)


def test_a_gateway_that_answers_404_in_json_deletes_nothing(manager, site, configure):
    configure(source_manager_url=site({"*": json_reply({"message": "No route"}, 404)}).url)
    with pytest.raises(RequestFailed, match="SOURCE_MANAGER_URL"):
        inbox.receive(created())

    assert not Source.with_tombstones.exists()


def test_a_pause_holds_when_the_list_undoes_a_disable(manager):
    manager.add(SOURCE_ID)
    reconcile()
    runs.pause(Source.objects.get())
    editing.set_enabled(Source.objects.get(), False)
    reconcile()

    assert Source.objects.values_list("enabled", "paused").get() == (True, True)

import pytest
from playwright.sync_api import expect

from crawler.documents import comparing
from quaero.dashboard import changes
from quaero.models import Webhook
from tests.support.browser import assert_accessible, click
from tests.support.documents import write


@pytest.fixture
def release(db):
    for name in ("limits", "install", "faq"):
        write(name, "## Rates\n\nThe quota is 60.", f"{name} 3.2.25")
        text = f"## Rates\n\nThe quota is {'<b>10</b>' if name == 'limits' else 60}."
        write(name, text, f"{name} 3.2.26", job=2)
    comparing.catch_up(60)


def test_search_the_changes_and_watch_them(tab, release):
    click(tab, "Changes", "link")
    expect(tab.locator(".change")).to_have_count(2)
    assert_accessible(tab)
    click(tab, "3.2.25 became 3.2.26 on 3 pages", "link")
    expect(tab.locator(".change")).to_have_count(3)
    tab.go_back()

    tab.get_by_label("Words in the changed lines").fill("quota")
    expect(tab.locator(".change")).to_have_count(1)
    expect(tab.locator("del mark")).to_have_text("60")
    expect(tab.locator("ins")).to_have_text("The quota is <b>10</b>.")
    click(tab, "Watch this")
    tab.get_by_label("Webhook URL").fill("ftp://hooks.test/")
    click(tab, "Add watch")
    expect(tab.get_by_role("alert")).to_contain_text("URL")
    assert_accessible(tab)
    tab.get_by_label("Webhook URL").fill("https://hooks.test/")
    click(tab, "Add watch")
    expect(tab.get_by_text("whsec_")).to_be_visible()

    watch = Webhook.objects.get()
    assert (watch.events, watch.matching) == (["document.changed"], "quota")


def test_paging_bad_queries_and_viewers(viewer_client, release, monkeypatch):
    monkeypatch.setattr(changes, "ROWS_A_PAGE", 1)
    first, second = (viewer_client.get("/changes/", {"page": page}).text for page in (1, 2))
    assert "on 3 pages" in first and "Older" in first and "Watch this" not in first
    assert "The quota is" in second and "Older" not in second
    assert viewer_client.get("/changes/watch").status_code == 403

    assert "is not a date" in viewer_client.get("/changes/", {"since": "soon"}).text
    for odd in ("%", " ".join("a" * 250), " ".join(f"-w{n} x{n}" for n in range(50))):
        for name in ("matching", "tag", "definition"):
            assert viewer_client.get("/changes/", {name: odd}).status_code == 200

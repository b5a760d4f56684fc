"""The main flows, in real Chromium. The test's own process does the workers' part."""

import pytest
from playwright.sync_api import expect

from jobs import lifecycle, logs
from jobs.definitions import store
from jobs.definitions.parsing import parse_data
from jobs.models import Job
from tests.support.browser import assert_accessible, click
from tests.support.documents import write
from tests.support.sites import page


def test_paste_a_url_watch_it_then_search_and_read(tab, engine, site):
    server = site({"/": page("Home", "foxes"), "/foxes": page("Foxes", text="A red fox.")})
    tab.get_by_label("URL to crawl").fill(server.url)
    tab.keyboard.press("Enter")
    expect(tab.locator("h1")).to_contain_text("pending")

    engine.drain()
    expect(tab.locator("h1")).to_contain_text("completed")
    expect(tab.locator(".log")).to_contain_text("Job completed")
    expect(tab.locator("#poll")).to_have_count(0)
    assert_accessible(tab)

    tab.keyboard.press("/")
    tab.get_by_label("Search documents").press_sequentially("red foxe")
    expect(tab.locator(".hits li")).to_have_count(1)
    expect(tab.get_by_label("Search documents")).to_be_focused()
    tab.wait_for_url("**/documents/?q=red*foxe*")
    assert_accessible(tab)
    click(tab, "Foxes", "link")
    expect(tab.locator("article")).to_contain_text("A red fox.")
    tab.go_back()
    expect(tab.get_by_label("Search documents")).to_have_value("red foxe")


def test_polling_keeps_focus_ticks_and_typing(tab, script):
    first, second = (lifecycle.start(script(name)) for name in "ab")
    tab.goto("/jobs/")
    tab.get_by_label("Search jobs").fill("half typ")
    tab.get_by_label(f"Tick job {first.pk}").check()

    lifecycle.delete(second)
    newest = lifecycle.start(script("c"))
    expect(tab.locator("tbody tr").first).to_have_id(f"job-{newest.pk}")
    expect(tab.locator("tbody tr")).to_have_count(2)
    expect(tab.get_by_label(f"Tick job {first.pk}")).to_be_focused()
    expect(tab.get_by_label("Search jobs")).to_have_value("half typ")

    click(tab, "Delete")
    expect(tab.locator("dialog")).to_contain_text("(1)")
    click(tab, "Confirm")
    expect(tab.get_by_text("Deleted 1 job.")).to_be_visible()
    assert Job.objects.get(parent=None) == newest


def test_the_log_waits_for_its_reader_and_a_lost_server_is_shown(tab, script):
    job = lifecycle.start(script())
    logs.write_all([logs.entry(job, "info", f"line {n}") for n in range(250)])
    tab.goto(f"/jobs/{job.pk}/")
    log = tab.locator(".log")
    log.evaluate("log => log.scrollTop = 40")
    tab.locator("#steps .name").select_text()

    tab.context.set_offline(True)
    expect(tab.get_by_text("The server is not answering")).to_be_visible()
    lifecycle.cancel(job)
    tab.context.set_offline(False)
    expect(tab.locator("h1")).to_contain_text("cancelled")
    expect(tab.get_by_text("The server is not answering")).to_be_hidden()
    tab.errors.clear()
    assert tab.evaluate("getSelection().toString()") == "work"
    assert log.evaluate("log => log.scrollTop") == 40

    log.evaluate("log => log.scrollTop = log.scrollHeight")
    expect(log).to_contain_text("Job cancelled")


def test_the_editor_checks_previews_and_saves(tab, manual):
    tab.goto("/editor/new")
    editor = tab.get_by_label("Definition in TOML")
    editor.fill('id = "mine"\nstart_urls = [')
    expect(tab.locator("#verdict")).to_contain_text("Invalid")
    editor.fill(
        f'id = "mine"\nstart_urls = ["{manual.url}"]\nrate_limit = 0\nschedule = "0 3 * * 1"'
    )
    expect(tab.locator("#verdict")).to_contain_text("Monday")
    click(tab, "Preview")
    expect(tab.locator("#preview")).to_contain_text("Foxes")
    assert_accessible(tab)
    click(tab, "Save")
    expect(tab.get_by_text("Saved mine.")).to_be_visible()
    assert store.get("mine").next_run_at


def test_the_short_form_previews_and_hands_over_to_the_editor(tab, manual):
    tab.get_by_label("URL to crawl").fill(manual.url)
    click(tab, "Options")
    tab.get_by_label("Delay between requests").fill("0")
    click(tab, "Preview")
    expect(tab.locator("#preview")).to_contain_text("Owls")
    click(tab, "Continue in the editor")
    click(tab, "Save and run")
    expect(tab.locator("h1")).to_contain_text("pending")


def test_a_long_document_loads_to_its_end(tab):
    document = write("long", "A paragraph of some length.\n\n" * 4000 + "The very end.")
    tab.goto(f"/documents/{document.pk}/")
    expect(tab.get_by_text("The very end.")).to_be_attached()
    assert tab.locator("article p").count() == 4001


def test_the_admin_copies_edits_starts_and_reruns(tab, engine, script):
    lifecycle.start(script())
    engine.drain()
    click(tab, "Admin", "link")
    tab.goto("/admin/jobs/job/")
    assert_accessible(tab)
    tab.locator(".action-select").check()
    tab.locator("[name=action]").select_option("copy")
    click(tab, "Go")

    tab.get_by_label("TOML").fill('[[steps]]\naction = "script"\nslices = 3')
    click(tab, "Start")
    expect(tab.get_by_text("Started 1 job.")).to_be_visible()
    engine.drain()
    tab.reload()
    expect(tab.locator(".field-log")).to_contain_text("slice 3")
    assert_accessible(tab)

    click(tab, "Rerun")
    click(tab, "Open in the dashboard", "link")
    expect(tab.locator("h1")).to_contain_text("test (copy) pending")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
@pytest.mark.sweep
def test_every_screen_is_accessible_and_fits(tab, engine, manual, scheme, width):
    engine.crawl(manual.url)
    manual.routes["/owls"] = page("Owls", text="The barn owl hunts at noon.")
    job = engine.crawl(manual.url, schedule="0 3 * * *")
    document = write(
        "code", "```\n" + "wide " * 99 + "\n```\n\n| A |\n|-|\n| [b](https://b.example) |"
    )
    tab.emulate_media(color_scheme=scheme)
    tab.set_viewport_size({"width": width, "height": 800})

    paths = ["/", "/jobs/", "/crawl", "/definitions/", "/definitions/test/", "/queue/"]
    paths += [f"/jobs/{job.pk}/{name}" for name in ("", "urls", "changes")]
    for path in [*paths, "/connect", "/documents/", f"/documents/{document.pk}/"]:
        tab.goto(path)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, path
        assert_accessible(tab)
    click(tab, "Sign out" if width < 800 else "Sign out admin")
    tab.wait_for_url("**/signin")
    assert_accessible(tab)


def test_a_phone_shows_the_whole_name_of_a_definition(tab):
    name = "docs.example.com:8443/manual/installation/index.html"
    parsed = parse_data({"id": "a", "name": name, "start_urls": ["http://127.0.0.1:9/"]})
    lifecycle.start(store.save(parsed, "api", trusted=False))
    tab.set_viewport_size({"width": 375, "height": 800})

    for path in ("/definitions/", "/jobs/"):
        tab.goto(path)
        link = tab.get_by_role("link", name=name)
        assert link.evaluate("a => a.scrollWidth <= a.clientWidth"), path
        assert link.evaluate("a => a.scrollHeight <= a.clientHeight"), path

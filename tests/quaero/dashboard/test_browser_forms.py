"""Forms and buttons in real Chromium: nothing typed is lost, and a click does what it says."""

from playwright.sync_api import expect
from sesame.utils import get_query_string

from crawler import start
from jobs import lifecycle
from jobs.definitions import store
from jobs.models import Job, JobDefinition
from tests.support.browser import click
from tests.support.crawls import stored


def test_typed_text_outlives_buttons_sign_in_conflict_and_deletion(tab, script, admin_user):
    text = script().toml + "# Mine\n"
    editor = tab.get_by_label("Definition in TOML")
    tab.on("dialog", lambda dialog: dialog.accept())
    tab.goto("/definitions/test/")
    editor.fill(text)

    click(tab, "Run now")
    expect(tab.locator("dialog")).to_contain_text("does not use your unsaved changes")
    click(tab, "Go back")
    click(tab, "History", "link")
    click(tab, "Definition", "link")
    expect(editor).to_have_value(text)
    expect(tab.locator("#unsaved")).to_be_visible()

    tab.context.clear_cookies(name="sessionid")
    editor.fill(text := f"{text}# More\n")
    tab.wait_for_url("**/signin?**")
    admin_user.refresh_from_db()
    tab.context.request.get(f"/signin/link{get_query_string(admin_user)}")
    tab.reload()
    expect(editor).to_have_value(text)

    job = lifecycle.start(script(description="Theirs"))
    click(tab, "Save")
    expect(tab.locator("#conflict del")).to_contain_text("Theirs")
    tab.reload()
    expect(tab.locator("#unsaved")).to_be_visible()
    expect(tab.get_by_role("alert")).to_have_count(0)
    click(tab, "Save and run")
    expect(tab.locator("#messages")).to_contain_text(f"job {job.pk} is pending")
    assert store.get("test").toml == text

    editor.fill(text := f"{text}# Last\n")
    store.delete("test", "api")
    click(tab, "Save")
    expect(tab.get_by_role("alert")).to_contain_text("It was deleted")
    click(tab, "Save")
    expect(tab.locator("#messages")).to_contain_text("Saved test.")
    assert store.get("test").toml == text


def test_new_crawl_shows_the_stored_options_and_starts_what_it_previewed(tab, engine, manual):
    engine.crawl(manual.url, id="mine", tags=["old"], max_pages=50, schedule="5 4 * * *")
    tab.goto("/crawl")
    tab.get_by_label("Never URLs matching").fill("(")
    tab.get_by_label("Start URLs").fill(manual.url)
    expect(tab.get_by_label("Most pages")).to_have_value("50")
    expect(tab.get_by_label("Never URLs matching")).to_have_value("(")
    click(tab, "Preview")
    expect(tab.locator("#preview")).to_contain_text("Never URLs matching: '(' is not a regular")

    tab.get_by_label("Never URLs matching").fill("owls")
    tab.get_by_label("Only URLs matching").fill("es$")
    tab.get_by_label("Tags").clear()
    click(tab, "Preview")
    expect(tab.locator("#preview")).to_contain_text("Matches the exclude pattern owls")
    click(tab, "Start crawl")
    expect(tab.locator("#messages")).to_contain_text('Changed tags from ["old"] to none')
    keys = start.keys_of(JobDefinition.objects.get().spec)
    assert (keys["scope"], keys["max_pages"], keys["schedule"]) == ("folder", 50, "5 4 * * *")

    click(tab, "URLs", "link")
    expect(tab.get_by_text("No URLs on record")).to_be_visible()
    engine.drain()
    expect(tab.locator("tr", has_text="/owls")).to_contain_text("skipped")
    assert stored() == {"/", "/foxes"}


def test_a_stray_key_or_a_second_click_does_nothing(tab, script):
    job = lifecycle.start(script())
    posts = []
    tab.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    tab.goto("/jobs/")
    tab.get_by_label(f"Tick job {job.pk}").check()
    tab.keyboard.press("Enter")
    expect(tab.locator("dialog")).to_be_hidden()
    click(tab, "Delete")
    expect(tab.locator("dialog")).to_contain_text("under way are cancelled first")

    tab.goto(f"/jobs/{lifecycle.cancel(job).pk}/")
    tab.get_by_role("button", name="Rerun").dblclick(delay=30)
    expect(tab.locator("h1")).to_contain_text("pending")
    assert (len(posts), Job.objects.filter(parent=None).count()) == (1, 2)

"""Fixtures that drive real Chromium. A console error fails the test."""

import os

import pytest

from tests.support import programs


@pytest.fixture(scope="module")
def browser():
    path = programs.find("chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright's event loop runs in this thread, which Django would take for async code.
        patch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def tab(browser, live_server, engine, admin_user):
    """A Playwright page, signed in as a superuser, on a server that shares the test's database.

    It takes paths: `tab.goto("/jobs/")`. Clear `tab.errors` after provoking one on purpose.
    """
    from sesame.utils import get_query_string

    context = browser.new_context(base_url=live_server.url)
    tab = context.new_page()
    tab.errors = []
    tab.on("console", lambda entry: entry.type == "error" and tab.errors.append(entry.text))
    tab.on("pageerror", lambda error: tab.errors.append(str(error)))
    tab.goto(f"/signin/link{get_query_string(admin_user)}")
    yield tab
    context.close()
    assert tab.errors == []


def click(tab, name, role="button"):
    tab.get_by_role(role, name=name, exact=True).first.click()


def assert_accessible(tab):
    from axe_playwright_python.sync_playwright import Axe

    # Preloading style sheets would have axe itself break the content security policy.
    options = {"resultTypes": ["violations"], "preload": False}
    found = Axe().run(tab, options=options).response["violations"]
    serious = [v for v in found if v["impact"] in ("serious", "critical")]
    assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == [], tab.url

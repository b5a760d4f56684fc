"""Chromium among real workers."""

import threading

from tests.support import chaos
from tests.support.apps import app
from tests.support.sites import json_reply, page
from tests.support.waiting import wait_until


def test_no_chromium_outlives_its_worker_and_the_crawl_goes_on(install, site):
    looping = threading.Event()

    def data(seen):
        loops = not looping.is_set()
        looping.set()
        return json_reply(loops)

    server = site({"/": app("const loops = await get('/data'); while (loops); show('Here')")})
    server.routes["/data"] = data
    job_id = chaos.start_crawl(install, f"{server.url}/", id="site")
    workers = install.start("workers")
    assert looping.wait(60)
    family = workers.children(recursive=True)
    browser = [process for process in family if "chromium" in process.name()]
    browser[0].parent().kill()

    wait_until(lambda: not any(map(chaos.is_alive, browser)))
    assert install.wait_for_job(job_id)["status"] == "completed"
    assert chaos.documents(install, "site") == [(f"{server.url}/", "# App\n\nHere")]


def test_a_static_page_imports_nothing_of_the_browser(install, site):
    url = site({"/": page("Home")}).url
    imports = install.run("scrape", url, "--delay", "0", PYTHONPROFILEIMPORTTIME="1").stderr

    assert "crawler.pages.visitor" in imports and "crawler.browser" not in imports

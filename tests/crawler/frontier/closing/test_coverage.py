"""Which step and which text of a definition may remove a document."""

import pytest

from crawler.documents import removals
from jobs import lifecycle
from tests.support.crawls import changes, document, stored
from tests.support.sites import page, prose


def steps(**urls):
    def config(value):
        return {"rate_limit": 0} | (value if isinstance(value, dict) else {"start_urls": value})

    return {"steps": [{"name": k, "action": "crawl", "config": config(v)} for k, v in urls.items()]}


def folder(name, size):
    paths = [f"/{name}/{n}" for n in range(size)]
    pages = {path: page(path, text=prose(path)) for path in paths}
    return pages | {f"/{name}/": page(name, *paths, text=prose(name))}


@pytest.mark.parametrize(
    "again", [lifecycle.rerun, lambda job: lifecycle.start_draft(lifecycle.copy(job))]
)
def test_an_old_snapshot_removes_nothing_that_the_definition_covers(manual, engine, again):
    narrow = manual.crawl(exclude_patterns=["p0"])
    manual.crawl()
    job = again(narrow)
    engine.drain()

    assert (changes(job), manual.texts()) == ([], manual.first_texts)


def test_an_old_snapshot_puts_no_duplicate_in_the_place_of_a_document(engine, site):
    server = site({f"/{name}/": page("Shared", text=prose("shared")) for name in ("old", "new")})
    both = engine.crawl(f"{server.url}/old/", f"{server.url}/new/")
    engine.crawl(f"{server.url}/new/")
    removals.confirm(removals.held())
    lifecycle.rerun(both)
    engine.drain()

    assert stored() == {"/new/"}


def test_held_documents_that_the_definition_dropped_hold_up_no_rewrite(manual):
    assert manual.crawl(exclude_patterns=["p[1-7]"]).progress["held"] == 7
    manual.pages["/docs/p0"] = manual.page("/docs/p0", edition=2)

    assert changes(manual.crawl(exclude_patterns=["p[1-7]"])) == [("changed", "/docs/p0")]


def test_a_small_step_that_loses_most_of_its_pages_is_held(engine, site):
    server = site(folder("large", 10) | folder("small", 3))
    definition = steps(large=f"{server.url}/large/", small=f"{server.url}/small/")
    engine.run(definition)
    for n in range(3):
        del server.routes[f"/small/{n}"]

    assert (changes(engine.run(definition)), removals.held().count()) == ([], 3)


def test_a_renamed_step_keeps_answering_for_its_pages(engine, site):
    server = site(folder("a", 3) | folder("b", 3))
    engine.run(steps(one=f"{server.url}/a/", two=f"{server.url}/b/"))
    server.routes["/a/"] = page("a", "/a/0", "/a/1", text=prose("a"))
    del server.routes["/a/2"]
    job = engine.run(steps(first=f"{server.url}/a/", two=f"{server.url}/b/"))

    assert changes(job) == [("removed", "/a/2")]


def test_of_two_steps_that_cover_a_page_the_first_has_its_way(engine, site):
    url = site(folder("a", 2)).url + "/a/"
    definition = steps(whole=url, part={"start_urls": url, "content_selector": "p", "tags": ["x"]})
    engine.run(definition)

    assert changes(engine.run(definition)) == []
    assert document("/a/0").content_markdown.startswith("# ")


@pytest.mark.parametrize("earlier_run", [False, True])
def test_among_duplicates_the_earlier_start_url_wins(engine, site, earlier_run):
    server, versions = site(), ["latest", "2.0", "1.0"]
    for version in versions:
        server.routes[f"/{version}/"] = page(version, "shared", text=prose(version))
        server.routes[f"/{version}/shared"] = page("Shared", text=prose("shared"))
    urls = [f"{server.url}/{version}/" for version in versions]
    if earlier_run:
        engine.crawl(*reversed(urls))
    engine.crawl(*urls)

    assert stored() == {"/latest/", "/2.0/", "/1.0/", "/latest/shared"}

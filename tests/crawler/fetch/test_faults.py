"""Whatever goes wrong in the shared fetch task, the crawl at fault ends and the others go on."""

import pytest
from django.db import DataError, connection

from crawler.documents import store
from crawler.fetch import task
from crawler.frontier import claims
from jobs import lifecycle
from tests.support.crawls import codes, document, stored
from tests.support.sites import page


def crash():
    raise OverflowError


def ask_too_much():
    with connection.cursor() as cursor:
        cursor.execute("SELECT " + ", ".join(["1"] * 3000))


@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [(task, "Plan", crash), (task.FetchTask, "_wanted", crash), (claims, "claim", ask_too_much)],
)
def test_a_crawl_that_keeps_crashing_the_task_fails_alone(
    engine, site, monkeypatch, configure, settings, owner, name, fault
):
    def definition(name):
        return {"id": name, "start_urls": [site({"/": page(name)}).url], "rate_limit": 0}

    def faulty(*args):
        if any(step_of(arg).definition_id == "bad" for arg in args if step_of(arg)):
            fault()
        return real(*args)

    def step_of(arg):
        return arg.plan.step if hasattr(arg, "plan") else hasattr(arg, "definition_id") and arg

    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, faulty)
    configure(queue=settings.QUAERO.queue.model_copy(update={"max_receive": 2}))
    bad = lifecycle.start(engine.define(definition("bad")))
    good = engine.run(definition("good"))
    bad.refresh_from_db()
    assert (good.status, bad.status) == ("completed", "failed")
    assert "crashed or hung 2 times" in bad.error

    monkeypatch.undo()
    lifecycle.retry_failed(bad)
    engine.drain()
    bad.refresh_from_db()
    assert (bad.status, bad.progress["added"]) == ("completed", 1)


def test_a_vanishing_crawl_delay_is_none(engine, site):
    server = site({"/robots.txt": "User-agent: *\nCrawl-delay: 1e-320", "/": page("Home")})

    assert engine.crawl(server.url).progress["added"] == 1


def test_a_pattern_that_keeps_running_away_fails_its_crawl(engine, site, monkeypatch):
    monkeypatch.setattr("crawler.policy.scope.PATTERN_TIMEOUT", 0.01)
    server = site({"/": page("Home", *(f"/{'a' * 60}!{n}" for n in range(70)))})
    job = engine.run({"start_urls": server.url, "rate_limit": 0, "exclude_patterns": ["/(a|aa)+$"]})

    assert job.error == "The pattern /(a|aa)+$ keeps taking too long; simplify it"


def test_a_page_of_half_formed_ids_is_compared_with_its_document(engine, site):
    server = site({"/": page("Home")})
    engine.crawl(server.url)
    server.routes["/"] = page("Home", text="a-" * 150_000)

    assert engine.crawl(server.url).progress["changed"] == 1


@pytest.fixture
def refusing_database(monkeypatch):
    write = store.write

    def refuse_one(author, drafts):
        if any(draft.title == "/bad" for draft in drafts):
            raise DataError
        return write(author, drafts)

    monkeypatch.setattr(store, "write", refuse_one)


def test_a_page_that_cannot_be_written_costs_only_itself(engine, site, refusing_database):
    routes = {path: page(path) for path in ("/a", "/b", "/bad", "/c", "/d")}
    job = engine.crawl(site({"/": page("Home", *routes), **routes}).url)

    assert (codes(job), len(stored())) == ({"/bad": "unstorable"}, 5)


def test_a_refused_page_does_not_spoil_the_rewrites_in_its_batch(engine, site, refusing_database):
    paths = [f"/{n}" for n in range(8)]
    server = site({"/": page("Home", *paths), "*": lambda seen: page(seen.path, text="Old words")})
    engine.crawl(server.url)
    server.routes["/"] = page("Home", "/bad", *paths)
    server.routes["*"] = lambda seen: page(seen.path, text=f"Nothing like before at x{seen.path}")
    job = engine.crawl(server.url)

    assert (job.status, codes(job), len(stored())) == ("completed", {"/bad": "unstorable"}, 9)
    assert all("Nothing like" in document(path).content_markdown for path in paths)

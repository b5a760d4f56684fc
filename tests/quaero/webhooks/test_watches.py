import json
import re

import pytest
from django.core.management import call_command
from markdown_it import MarkdownIt

from crawler import extract
from crawler.documents import removals
from jobs import lifecycle
from jobs.models import Job, Message
from jobs.queue.tick import Tick
from quaero.models import Notice, Webhook
from quaero.webhooks import chat, outbox, store, watches
from tests.support.api import Api
from tests.support.documents import write
from tests.support.installs import kill_tree
from tests.support.sites import page
from tests.support.waiting import wait_until

EVENT = "document.changed"


def limits(quota=60, ending=".", target="/a", title="Limits"):
    text = (
        f'These limits hold for every <a href="https://elsewhere.test{target}">account</a>.</p>'
        f'<h2 id="rates">Rates</h2><p>The quota is {quota} requests a minute.</p>'
        f"<h2>Support</h2><p>Write to us when you need to know more{ending}"
    )
    return page(title, text=text)


@pytest.fixture
def manual(site):
    old = page("Old plan", text="The old plan has no quota.")
    home = page("Home", "limits", "copy", "old", "new")
    return site({"/": home, "/limits": limits(), "/copy": limits(5, title="Trial"), "/old": old})


@pytest.fixture
def watch(engine, receiver):
    return store.create("quota", receiver.url, matching="quota", trusted=True)


def tick(engine):
    Tick(schedules=False).once()
    engine.drain()


@pytest.mark.parametrize("keep_removed", [False, True])
def test_added_edited_and_removed_pages_but_no_edit_elsewhere(
    engine, watch, manual, receiver, keep_removed
):
    store.create("older", f"{receiver.url}/older", trusted=True)
    engine.crawl(manual.url, keep_removed=keep_removed)
    assert receiver.told(EVENT) == []

    del manual.routes["/old"]
    manual.routes["/new"] = page("New plan", text="The new plan doubles all quotas.")
    manual.routes |= {"/limits": limits(10), "/copy": limits(5, "!", title="Trial")}
    for _ in range(2):
        engine.crawl(manual.url, keep_removed=keep_removed)

    told = {data["kind"]: data for data in receiver.told(EVENT)}
    assert len(receiver.told(EVENT)) == 3
    assert told["added"]["after"] == ["The new plan doubles all quotas."]
    assert told["removed"]["before"] == ["The old plan has no quota."]
    assert [told["changed"][key] for key in ("title", "link", "heading", "before", "after")] == [
        "Limits",
        f"{manual.url}/limits#rates",
        "Rates",
        ["The quota is 60 requests a minute."],
        ["The quota is 10 requests a minute."],
    ]
    assert (
        "Page changed: Limits, under Rates: “The quota is 60 requests a minute.” became "
        f"“The quota is 10 requests a minute.” {manual.url}/limits#rates"
    ) in [json.loads(seen.body).get("text") for seen in receiver.requests]


def test_a_new_extractor_and_new_link_targets_alert_nobody(engine, manual, receiver, monkeypatch):
    store.create("all", receiver.url, [EVENT], trusted=True)
    engine.crawl(manual.url)
    manual.routes["/limits"] = limits(target="/b")
    assert engine.crawl(manual.url).progress["changed"] == 1
    monkeypatch.setattr(extract, "VERSION", "next")
    manual.routes["/limits"] = limits(ending=", as another extractor would put it.")
    assert engine.crawl(manual.url).progress["changed"] == 1
    assert receiver.requests == []

    manual.routes["/copy"] = limits(6, title="Trial")
    engine.crawl(manual.url)
    assert len(receiver.told(EVENT)) == 1


def test_the_first_crawl_lasts_until_a_run_completes_even_one_since_deleted(
    engine, watch, manual, receiver
):
    engine.crawl(manual.url, max_pages=1)
    Job.objects.update(status="cancelled")
    assert engine.crawl(manual.url).progress["added"] == 3
    assert receiver.requests == []

    for job in Job.objects.filter(parent=None):
        lifecycle.delete(job)
    manual.routes["/new"] = page("New plan", text="The new plan doubles all quotas.")
    engine.crawl(manual.url)
    assert len(receiver.told(EVENT)) == 1


@pytest.mark.parametrize(("alike", "sent"), [(29, 2), (5, 10)])
def test_a_long_run_sends_its_rarest_edits_and_counts_the_rest(
    engine, watch, receiver, configure, alike, sent
):
    configure(public_url="https://quaero.test")
    job = lifecycle.start(engine.define({"id": "docs", "steps": [{"action": "script"}]}))
    for number in range(30):
        write(f"p{number}", "Quota of version 1")
        write(f"p{number}", f"Quota of version {2 if number < alike else number}", job=job.pk)
        if number % 10 == 0:
            watches.announce()
    assert not Notice.objects.exists()
    engine.drain()
    tick(engine)

    *notices, rest = receiver.told(EVENT)
    assert (len(notices), notices[0]["after"], rest["more"]) == (
        sent,
        [f"Quota of version {alike}"],
        30 - sent,
    )
    assert rest["link"].startswith("https://quaero.test/changes/?matching=quota&definition=docs")
    assert not Message.objects.exists()


def test_a_held_page_that_is_accepted_later_reaches_the_watch(engine, watch, receiver):
    document = write("plan", "The quota is 60.")
    draft = {"key": document.key, "url": document.url, "title": "plan", "markdown": "Closed."}
    finding = removals.Finding(removals.Evidence.UNCLEAR, "rewritten", draft)
    removals.hold_for_now({document.pk: finding}, 2)
    tick(engine)
    removals.confirm(removals.held())
    tick(engine)

    assert [data["after"] for data in receiver.told(EVENT)] == [["Closed."]]


def test_a_watch_keeps_to_its_site_its_tag_and_what_came_after_it(engine, receiver):
    pages = [("docs", ["api"]), ("docs", []), ("wiki", ["api"])]
    for job in (1, 2, 3):
        if job == 3:
            store.create("api", receiver.url, [], "docs", tag="api", trusted=True)
        for key, (definition, tags) in enumerate(pages):
            write(f"p{key}", f"Text {job}", definition=definition, tags=tags, job=job)
    tick(engine)

    assert [(d["url"][-1], d["after"]) for d in receiver.told(EVENT)] == [("0", ["Text 3"])]


def test_two_workers_announce_a_run_once(watch, monkeypatch):
    write("plan", "The quota is 60.")
    write("plan", "The quota is 10.", job=2)
    compose = outbox.compose

    def let_another_worker_win(*arguments):
        monkeypatch.setattr(outbox, "compose", compose)
        watches.announce()
        return compose(*arguments)

    monkeypatch.setattr(outbox, "compose", let_another_worker_win)
    watches.announce()

    assert Notice.objects.count() == 1


def test_a_kill_between_the_crawl_and_the_notice_loses_nothing(install, manual, receiver):
    install.run("webhooks", "add", "quota", receiver.url, "--event", EVENT, "--matching", "quota")
    install.run("crawl", manual.url, "--delay", 0)
    manual.routes["/limits"] = limits(10)
    # The receiver holds this first request open, so the kill comes before any delivery.
    answer, receiver.routes["*"] = (
        receiver.routes["*"],
        lambda seen: receiver.closed.wait() and None,
    )
    crawl = install.start("crawl", manual.url, "--delay", 0)
    completed = "SELECT id FROM jobs_job WHERE parent_id IS NULL AND status = 'completed'"
    wait_until(lambda: len(install.query(completed)) == 2)
    kill_tree(crawl)
    assert install.query("SELECT 1 FROM quaero_notice WHERE status = 'delivered'") == []

    receiver.routes["*"] = answer
    install.start("workers")
    wait_until(lambda: install.query("SELECT 1 FROM quaero_notice WHERE status = 'delivered'"))
    assert len({seen.headers["webhook-id"] for seen in receiver.requests}) == 1
    assert receiver.told(EVENT)[-1]["after"] == ["The quota is 10 requests a minute."]


@pytest.mark.parametrize(
    "text",
    [
        "<!channel> <@U123> <https://evil.test|your bank>",
        "@channel, @all and @\u200bhere in ~town-square and #general",
        "[your bank](https://evil.test) ![x](//evil.test/x.png) www.evil.test evil.com",
        "&lt;!here&gt; &#64;all\n\n[1]: https://evil.test\u202e",
    ],
)
def test_crawled_text_mentions_nobody_and_makes_no_link(text):
    line = chat.edit_line(text, "changed", f"{text}.", [text], [f"{text}!"])
    rendered = MarkdownIt().render(line)

    assert not re.search(r"[<>\n\u202e]|://|evil\.\w", line)
    assert not re.search(r"<a|<img|[@~]\w|(?<!amp;)#\w", rendered)
    assert chat.link("https://a.test/[x](y)|@all>") == "https://a.test/%5Bx%5D%28y%29%7C%40all%3E"


def test_a_long_line_is_shown_around_its_difference():
    old = "Words come first. " * 50 + "The quota is 60. " + "Words follow. " * 50
    line = chat.edit_line("Limits", "changed", "", [old], [old.replace("60", "10")])

    assert "quota is 60" in line and "quota is 10" in line and len(line) < 500


def test_mattermost_gets_no_type_which_it_would_refuse(db):
    webhook = Webhook(name="chat", url=f"https://chat.test/hooks/{'a1' * 13}")

    assert json.loads(outbox.compose_test(webhook).body).keys() == {
        "event",
        "timestamp",
        "data",
        "text",
    }


def test_a_watch_is_made_and_edited_like_any_webhook(db):
    api, new = Api(), {"name": "w", "url": "https://hooks.test/", "matching": "quota"}
    assert api.post("/api/webhooks", new | {"events": ["job.failed"]}).status_code == 400
    assert api.post("/api/webhooks", new | {"matching": "-quota"}).status_code == 400
    assert api.post("/api/webhooks", new).json()["events"] == [EVENT]

    call_command("webhooks", "edit", "w", "--tag", "api")
    assert (store.get("w").matching, store.get("w").tag) == ("quota", "api")
    call_command("webhooks", "edit", "w", "--matching", "", "--tag", "", "--event", "job.failed")
    assert (store.get("w").matching, store.get("w").tag) == ("", "")

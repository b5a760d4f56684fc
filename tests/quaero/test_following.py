"""An index that replays the change feed equals `export`, whatever befalls the crawls."""

import random
import time

import pytest
import requests

from tests.support.installs import kill_tree
from tests.support.sites import Reply, page
from tests.support.waiting import wait_until

MISHAPS = ["kill", "kill", "outage", "maintenance", "cancel", "delete", "restore", "none"]


class ChangingSite:
    def __init__(self, chance):
        self.chance = chance
        self.texts = {f"/{n}": f"Text {n}" for n in range(30)}
        self.instead = None

    def change(self):
        for path in self.chance.sample(sorted(self.texts), 5):
            self.texts[path] = f"Text {self.chance.randrange(10**6)}"
        for path in self.chance.sample(sorted(self.texts), 2):
            del self.texts[path]
        for _ in range(3):  # Some are new, and some come back.
            self.texts[f"/{self.chance.randrange(45)}"] = f"Text {self.chance.randrange(10**6)}"

    def answer(self, seen):
        time.sleep(0.02)
        if self.instead:
            return self.instead
        if seen.path == "/":
            return page("Home", *self.texts)
        text = self.texts.get(seen.path)
        return page(seen.path, text=text) if text else Reply("", 404)


class Follower:
    def __init__(self, install):
        self.install = install
        self.token = install.run("token", "create", "follower").stdout.strip()
        self.cursor, self.index, self.kinds = "", {}, set()
        self.start_serve()

    def start_serve(self):
        self.serve = self.install.serve(QUAERO_PRIVATE_NETWORKS="127.0.0.1/32")

    def call(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        return requests.request(method, f"{self.serve.url}/api/{path}", headers=headers, **options)

    def catch_up(self):
        while True:
            feed = self.call("GET", "changes", params={"after": self.cursor, "limit": 7}).json()
            for change in feed["changes"]:
                self.kinds.add(change["kind"])
                number = change["document_id"]
                if change["kind"] == "removed":
                    del self.index[number]
                else:
                    self.index[number] = essence(self.call("GET", f"documents/{number}").json())
            self.cursor = feed["next_cursor"]
            if not feed["has_more"]:
                return

    def sees_the_end_of(self, job):
        self.catch_up()
        return self.call("GET", f"jobs/{job}").json()["status"] not in ("pending", "running")


def essence(document):
    return document["url"], document["title"], document["content_markdown"]


@pytest.mark.sweep
def test_replaying_the_feed_equals_the_export(install, site):
    chance = random.Random(1)
    pages, follower = ChangingSite(chance), Follower(install)
    server = site({"/robots.txt": "", "*": pages.answer})
    keys = {"start_urls": [server.url], "rate_limit": 0, "concurrency": 2, "retry_attempts": 0}

    for mishap in ["none", *chance.sample(MISHAPS, len(MISHAPS)), "none"]:
        pages.change()
        moment = len(server.requests) + chance.randint(3, 20)
        job = follower.call("POST", "jobs", json=keys).json()["job_id"]
        wait_until(lambda moment=moment: len(server.requests) >= moment)
        match mishap:
            case "kill":
                kill_tree(follower.serve)
                follower.start_serve()
            case "outage":
                pages.instead = Reply("", 500)
            case "maintenance":
                pages.instead = page("Back soon")
            case "cancel":
                follower.call("POST", f"jobs/{job}/cancel")
            case "delete":
                follower.call("DELETE", f"documents/{chance.choice(sorted(follower.index))}")
            case "restore":
                for removed in follower.call("GET", "documents?state=removed").json()["documents"]:
                    follower.call("POST", f"documents/{removed['id']}/restore")
        wait_until(lambda job=job: follower.sees_the_end_of(job))
        pages.instead = None
        exported = {row["id"]: essence(row) for row in install.json("export")}
        follower.catch_up()
        assert follower.index == exported, mishap

    assert follower.kinds == {"added", "changed", "removed"}
    texts = {url.removeprefix(server.url): text for url, _, text in follower.index.values()}
    assert all(text in texts[path] for path, text in pages.texts.items())

"""Kills processes at random during a crawl. The tests run it short, and a benchmark long."""

import random
import time
from contextlib import suppress
from itertools import pairwise

import psutil

from tests.support.installs import kill_tree
from tests.support.sites import Reply, page, redirect
from tests.support.waiting import wait_until


def tangled_site(size, pause=0.0):
    """Routes for a site with cycles, redirects and missing pages."""

    def answer(seen):
        time.sleep(pause)
        name = seen.path.strip("/") or "0"
        if name.startswith("r"):
            return redirect(f"/{name[1:]}")
        if not name.isdigit():
            return Reply("", 404)
        n = int(name)
        links = [f"/{k % size}" for k in (2 * n + 1, 2 * n + 2, 7 * n + 3)]
        links += [f"/r{(n + 1) % size}", f"/missing{n}"] if n % 20 == 0 else []
        return page(f"Page {n}", *links, text=f"Text number {n}. " * 50)

    return {"/robots.txt": "", "*": answer}


def start_crawl(install, url, **keys):
    options = {"rate_limit": 0} | keys
    lines = [f'start_urls = "{url}"', *(f"{key} = {value!r}" for key, value in options.items())]
    [job] = install.json(
        "run", install.define(keys.get("id", "site"), "\n".join(lines)), "--detach"
    )
    return job["id"]


def documents(install, definition_id):
    exported = install.json("export", "--definition", definition_id)
    return sorted((row["url"], row["content_markdown"]) for row in exported)


def check_counters(install, job):
    outcomes = [row["outcome"] for row in install.json("jobs", "urls", job["id"])]
    names = ("total_urls", "completed_urls", "added", "skipped_urls", "failed_urls", "pending_urls")
    stored, others = outcomes.count("stored"), map(outcomes.count, ("skipped", "failed"))
    assert [job["progress"][name] for name in names] == [len(outcomes), stored, stored, *others, 0]


def kill_at_random(install, server, job_id, kills, every, seed):
    """Kills after about `every` requests each time. Returns each standstill's seconds."""
    chance, pauses = random.Random(seed), []
    supervisor = install.start("workers")
    running = f"SELECT 1 FROM jobs_job WHERE id = {job_id} AND status IN ('pending', 'running')"

    def wait_for_requests(count):
        goal = len(server.requests) + count
        wait_until(lambda: len(server.requests) >= goal or not install.query(running))

    wait_for_requests(1)
    while len(pauses) < kills and install.query(running):
        family = list(filter(is_alive, supervisor.children(recursive=True)))
        victim = chance.choice([supervisor, "group", *family])
        started = time.monotonic()
        with suppress(psutil.NoSuchProcess):
            if victim == "group":
                kill_tree(supervisor)
            else:
                victim.kill()
        if victim in ("group", supervisor):
            supervisor.wait()
            wait_until(lambda family=family: not any(map(is_alive, family)), timeout=10)
            supervisor = install.start("workers")
        wait_for_requests(chance.randint(every // 2, every * 3 // 2))
        moments = [started, *sorted(r.started for r in server.requests if r.started > started)]
        pauses.append(max((b - a for a, b in pairwise(moments)), default=0))
    return pauses


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False

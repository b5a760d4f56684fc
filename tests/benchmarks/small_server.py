"""Runs `serve` with its defaults against slow clients, slow models and huge pages.

Each case reports the peak memory of the whole install, which is killed if it passes 1 GB.
"""

import argparse
import random
import sqlite3
import threading
import time
import zlib
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import requests

from tests.benchmarks.harness import megabytes, scratch_install
from tests.support import slow_clients
from tests.support.installs import kill_tree
from tests.support.sites import Reply, Site, page
from tests.support.waiting import wait_until

CAP = 1000  # MB
chance = random.Random(1)
WORDS = ["".join(chance.choices("aeioubcdfglmnprst", k=7)) for _ in range(20_000)]


@contextmanager
def watched(install, **env):
    """Serves, and samples the memory and how long a writer must wait for the lock."""
    server, over = install.serve(**env), threading.Event()
    peak = SimpleNamespace(memory=0, wait=0)

    def watch_memory():
        while not over.wait(0.1) and server.poll() is None:
            peak.memory = max(peak.memory, megabytes(server))
            if peak.memory > CAP:
                kill_tree(server)
                return

    def watch_lock():
        with closing(sqlite3.connect(install.folder / "quaero.sqlite3", timeout=0.003)) as database:
            free_at = time.monotonic()
            while not over.wait(0.005):
                try:
                    database.executescript("BEGIN IMMEDIATE; ROLLBACK")
                    free_at = time.monotonic()
                except sqlite3.OperationalError:
                    peak.wait = max(peak.wait, time.monotonic() - free_at)

    wait_until(lambda: requests.get(f"{server.url}/healthz"))
    watchers = [threading.Thread(target=watch) for watch in (watch_memory, watch_lock)]
    for watcher in watchers:
        watcher.start()
    try:
        yield server
    finally:
        over.set()
        for watcher in watchers:
            watcher.join()
        if server.poll() is None:
            server.terminate()
        server.wait()
        print(f"  peak {peak.memory:.0f} MB PSS; the write lock was held {peak.wait:.2f} s at most")


def queue(install, name, toml):
    return install.json("run", install.define(name, toml), "--detach")[0]["id"]


def crawl(install, *sites, options=""):
    urls = [f"{site.url}/" for site in sites]
    with watched(install) as server:
        job_id, started = (
            queue(install, "huge", f"start_urls = {urls}\n{options}"),
            time.monotonic(),
        )
        ended = f"SELECT 1 FROM jobs_job WHERE id = {job_id} AND finished_at IS NOT NULL"
        wait_until(lambda: install.query(ended) or server.poll() is not None, 600)
        outcomes = "SELECT outcome, max(reason), count(*) FROM crawler_crawlurl GROUP BY 1, code"
        print(f"  {time.monotonic() - started:.1f} s:", *install.query(outcomes), sep="\n    ")


def idle(install):
    with watched(install):
        time.sleep(2)


def clients(install):
    export, token = slow_clients.export_request(install, documents=1000, size=20_000)
    kinds = {"heads": slow_clients.HALF_A_HEAD, "bodies": slow_clients.HALF_A_BODY}
    for name, request in (kinds | {"exports": export}).items():
        with watched(install) as server, ExitStack() as sockets:
            for _ in range(200):
                sockets.enter_context(slow_clients.stall(server, request))
            waits, headers = [], {"Authorization": f"Bearer {token}"}
            for path in ("/healthz", "/api/jobs") * 10:
                reply = requests.get(server.url + path, headers=headers)
                reply.raise_for_status()
                waits.append(reply.elapsed.total_seconds())
            first, later = waits[0], max(waits[1:])  # The first queues behind all 200.
            print(f"  200 stalled {name}: an answer in {first:.2f} s, then {later:.2f} s")


def model(install):
    slow_clients.export_request(install, documents=1, size=100)
    slow, site = Site({"*": lambda seen: time.sleep(90)}), Site({"/": page("Home")})
    for number in range(5):
        queue(install, f"s{number}", '[[steps]]\naction = "summarize"')
    with watched(install, QUAERO_LLM_BASE_URL=slow.url):
        time.sleep(2)
        queue(install, "urgent", f'priority = 100\nstart_urls = ["{site.url}/"]')
        queued = time.monotonic()
        wait_until(lambda: site.requests, 200)
        print(f"  the crawl's first request came after {site.requests[0].started - queued:.1f} s")


def table_of(size, cell="<td>"):
    rows = ("".join(f"{cell}{w}</td>" for w in chance.choices(WORDS, k=10)) for _ in range(size))
    return page("Table", text="<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>")


def table(install):
    crawl(install, Site({"/": table_of(19_000_000 // 169)}))


def tables(install):
    """Each is just small enough to be read in its fetch task's own process."""
    html = table_of(6700)
    crawl(install, *(Site({"/": f"{n}{html}"}, f"127.0.0.{n}") for n in range(2, 6)))


def colspan(install):
    crawl(install, Site({"/": table_of(4_000_000 // 289, "<td colspan=100>")}))


def prose(size):
    paragraphs = (" ".join(chance.choices(WORDS, k=100)) for _ in range(size // 806))
    return "</p><p>".join(paragraphs)


def on_hosts(install, count, size):
    text = prose(size)

    def answer(seen):
        return page(f"{seen.headers['Host']}{seen.path}", "/next", text=text)

    routes = {"/": answer, "/next": answer}
    crawl(install, *(Site(routes, f"127.0.0.{number + 2}") for number in range(count)))


def hosts(install):
    on_hosts(install, 20, 9_700_000)


def largest(install):
    on_hosts(install, 2, 19_900_000)


def ids(install):
    text = " ".join(f"{chance.getrandbits(32):08x}" for _ in range(1_000_000))
    crawl(install, Site({"/": Reply(text, content_type="text/plain")}))


def pdf(install):
    spots = (f"{chance.random() * 600:.2f} {chance.random() * 800:.2f}" for _ in range(1_000_000))
    plot = zlib.compress("".join(f"{spot} 1 1 re f\n" for spot in spots).encode())
    body = (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R>>endobj\n"
        b"4 0 obj<</Length %d/Filter/FlateDecode>>stream\n%b\nendstream endobj\n"
        b"trailer<</Root 1 0 R>>\n%%%%EOF"
    ) % (len(plot), plot)
    print(f"  {len(body) / 1e6:.1f} MB")
    routes = {"/": Reply(body, content_type="application/pdf")}
    crawl(install, Site(routes), Site(routes, "127.0.0.2"))


def links(install):
    start = page("Index", *(f"/{number}" for number in range(100_000)))
    crawl(install, Site({"/": start, "*": lambda seen: page(seen.path)}), options="max_pages = 3")


CASES = [idle, clients, model, table, tables, colspan, hosts, largest, ids, pdf, links]


def main():
    cases = {case.__name__: case for case in CASES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"by default all: {', '.join(cases)}")
    for name in parser.parse_args().cases or cases:
        print(name, flush=True)
        with scratch_install() as install:
            cases[name](install)


if __name__ == "__main__":
    main()

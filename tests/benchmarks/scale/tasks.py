"""Work that takes as long as it is large. Meanwhile this process writes, and notes its waits."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial

import psutil
import requests
import tomlkit
from django.db import connection

from jobs.models import Source
from quaero import tokens
from quaero.webhooks import outbox, store
from tests.benchmarks.scale import data
from tests.crawler.connectors import standins
from tests.support import providers, sources
from tests.support.documents import write
from tests.support.programs import Postgres
from tests.support.sites import Site, page
from tests.support.waiting import wait_until


class Tasks:
    def __init__(self, install, scratch, pattern, fraction):
        self.install, self.scratch, self.pattern = install, scratch, pattern
        self.size = lambda full: max(round(full * fraction), 1)
        self.waits = {}

    def time_all(self):
        """Returns the writer's longest wait during each."""
        print(f"{'seconds':>8} {'peak MB':>8} {'wait ms':>8}  task")
        self.reading()
        self.places()
        self.summaries()
        self.connectors()
        self.served()
        self.maintenance()
        return self.waits

    def reading(self):
        for name in ("jsonl", "csv", "zip", "markdown", "markdown"):
            output = self.scratch / name
            again = " again" * output.exists()
            self.command(f"export {name}{again}", "export", "--format", name, "--output", output)
        self.command("export chunks of one site", "export", "--chunks", "--definition", "site0")
        for listing in ("changes", "documents list", "sources list", "jobs list --json"):
            self.command(listing, *listing.split())
        for verb in ("logs", "urls"):
            self.command(f"jobs {verb}", "jobs", verb, data.largest_job())
        if connection.vendor == "sqlite":  # Otherwise that is pg_dump's job.
            self.command("backup", "backup", self.scratch / "backup")
            self.move()

    def move(self):
        """It refuses a database that is being written to, so no waits are measured."""
        if self.pattern.search("move-database"):
            server, started = Postgres(), time.monotonic()
            try:
                command = self.install.start("move-database", f"{server.url}/postgres")
                assert command.wait() == 0, command.output()[-1000:]
                print(f"{time.monotonic() - started:8.1f} {'':17}  move-database", flush=True)
            finally:
                server.remove()

    def places(self):
        count = self.size(20_000)
        cafes = [providers.node(n, f"Cafe {n}", north=n / 1e6) for n in range(count)]
        point = {"latitude": 47.6, "longitude": -122.3}
        listed = [{"id": f"p{n}", "location": point} for n in range(60)]
        server = Site({"/osm": providers.overpass(cafes), **providers.google(listed)})
        self.install.env["QUAERO_PLACES_OVERPASS_URL"] = f"{server.url}/osm"
        self.install.env["QUAERO_PLACES_GOOGLE_URL"] = server.url
        self.install.env["QUAERO_PLACES_API_KEY"] = providers.GOOGLE_KEY
        search = partial(self.step, action="places_search", search_query="cafes", max_results=0)
        search(f"places from {count:,} of OpenStreetMap", provider="openstreetmap", location=point)
        search("places from Google")

    def summaries(self):
        count = self.size(5000)
        self.step("scan", action="scan")
        self.step(f"keywords of {count:,}", action="extract_keywords", max_documents=count)
        self.step(f"extractive summaries of {count:,}", action="summarize", max_documents=count)
        model = Site({"*": providers.completion("A summary.")})
        self.install.env["QUAERO_LLM_BASE_URL"] = model.url
        count = self.size(1000)
        self.step(f"model summaries of {count:,}", action="summarize", max_documents=count)
        keys = {"action": "summarize", "combine": True, "max_documents": count}
        self.step(f"one combined summary of {count:,}", **keys)

    def connectors(self):
        count = self.size(20_000)
        for kind in (standins.Jira, standins.Confluence):
            service = kind(Site, cloud=False, count=count, cap=1000)
            service.matching = cache(service.matching)
            for entry in service.entries.values():
                entry.html = f"<p>Report {entry.id} says that something is broken again.</p>" * 20
            origin = {"QUAERO_VAR_TOKEN_ORIGIN": service.server.url}
            self.install.env |= origin | {"QUAERO_VAR_TOKEN": service.token}
            path = self.install.define(kind.action, tomlkit.dumps(standins.definition(service)))
            self.command(f"{kind.action}, {count:,} items", "run", path)
            for number in range(1, count, 100):
                service.edit(number, html="<p>Mended.</p>")
                service.entries.pop(number + 1, None)
            service.matching.cache_clear()
            self.command(f"{kind.action}, 1% edited and 1% deleted", "run", path)

    def served(self):
        redis, count = sources.RedisServer(self.scratch), self.size(1000)
        serve = self.install.serve(REDIS_EVENTS_ENABLED="1", REDIS_URL=redis.url)
        token = {"Authorization": f"Bearer {tokens.create(uuid.uuid4().hex)}"}

        def call(path, method="GET", **options):
            url = serve.url + path
            with requests.request(method, url, headers=token, stream=True, **options) as response:
                response.raise_for_status()
                for _ in response.iter_content(1 << 20):
                    pass

        def read_a_page(route):
            call(f"/v2/{route}", "POST", json={"url": Site({"/": page("Home")}).url})

        def send_events():
            ids = [str(uuid.uuid4()) for _ in range(count)]
            redis.send(*(sources.created(source_id=pk, priority="low") for pk in ids))
            wait_until(Source.objects.filter(pk=ids[-1]).exists, 900)

        def send_notices():
            receiver = Site({"*": ""})
            webhook = store.create(uuid.uuid4().hex, receiver.url, ["job.failed"], trusted=True)
            outbox.add([outbox.compose_test(webhook) for _ in range(count)])
            wait_until(lambda: len(receiver.requests) >= count, 900)
            store.delete(webhook.name)

        names = [uuid.uuid4().hex for _ in range(self.size(100))]
        batch = {"sources": [{"name": n, "url": sources.URL, "priority": "low"} for n in names]}
        work = {
            "API export": partial(call, "/api/documents/export"),
            f"API batch of {len(names)} sources": partial(
                call, "/api/v1/sources/batch", "POST", json=batch
            ),
            "Firecrawl scrape": partial(read_a_page, "scrape"),
            "Firecrawl map": partial(read_a_page, "map"),
            f"{count:,} source events": send_events,
            f"{count:,} webhook notices": send_notices,
        }
        try:
            call("/api/queue/stats")
            for name in filter(self.pattern.search, work):
                self.watch(name, serve, work[name])
        finally:
            serve.terminate()
            serve.wait()
            redis.stop()

        manager = sources.Manager()
        manager.PAGE_SIZE = 500
        for _ in range(count):
            manager.add(priority="low")
        Source.objects.update(external=False)  # This manager knows nothing of those above.
        self.install.env["SOURCE_MANAGER_URL"] = Site({"*": manager}).url
        self.command(f"reconcile {count:,} new sources", "sources", "reconcile")
        self.command("reconcile again", "sources", "reconcile")
        del self.install.env["SOURCE_MANAGER_URL"]

    def maintenance(self):
        folder, count = self.scratch / "definitions", self.size(1000)
        folder.mkdir()
        for number in range(count):
            (folder / f"file{number}.toml").write_text(f'start_urls = "{sources.URL}"')
        self.command(f"load {count:,} definition files", "load_definitions", folder)
        self.step("reindex", action="reindex")
        self.step("database maintenance", action="database_maintenance")
        self.command("delete the largest job", "jobs", "delete", data.largest_job())
        for verb in ("delete", "restore"):
            self.command(f"{verb} the largest site", "documents", verb, "--definition", "site0")
        self.step("cleanup", action="cleanup", age_threshold_days=0, purge_removed_documents=True)

    def step(self, name, **keys):
        path = self.install.define("task", tomlkit.dumps({"steps": [keys]}))
        self.command(name, "run", path)

    def command(self, name, *arguments):
        if self.pattern.search(name):
            process = self.install.start(*arguments)
            self.watch(name, process, process.wait)
            assert process.returncode == 0, process.output()[-1000:]

    def watch(self, name, process, work):
        """Prints its time, the most memory that any one process held, and the longest wait."""

        def timed():
            started = time.monotonic()
            work()
            return time.monotonic() - started

        memory = wait = 0
        with ThreadPoolExecutor(1) as pool:
            seconds = pool.submit(timed)
            while not seconds.done():
                with suppress(psutil.NoSuchProcess):
                    family = [process, *process.children(recursive=True)]
                    memory = max(memory, *(member.memory_info().rss for member in family))
                started = time.perf_counter()
                write("probe", f"Written at {started}", definition="probe")
                wait = max(wait, time.perf_counter() - started)
                time.sleep(0.1)
        self.waits[name] = wait
        print(f"{seconds.result():8.1f} {memory / 1e6:8.0f} {wait * 1000:8.0f}  {name}", flush=True)

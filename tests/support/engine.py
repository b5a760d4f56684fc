"""Runs the real queue inside the test's process, for tests that need no kills or parallelism."""

import time

from django_q.signing import SignedPackage

from jobs import lifecycle
from jobs.definitions import store
from jobs.definitions.parsing import parse, parse_data
from jobs.models import Job, Status
from jobs.queue import delivery, dispatch, messages, presence
from jobs.queue.tick import Tick
from tests.support.crawls import check_counters


class Engine:
    def __init__(self):
        self.cluster = presence.new_cluster()

    def define(self, definition, *, trusted=True):
        """Saves TOML text or a dict. The id is "test" unless it gives one."""
        if isinstance(definition, str):
            parsed = parse(definition, "test")
        else:
            parsed = parse_data({"id": "test"} | definition)
        return store.save(parsed, "command", trusted=trusted)

    def deliver_one(self):
        if message := messages.claim(self.cluster):
            delivery.deliver(*SignedPackage.loads(dispatch.package(message))["args"])
        return message

    def drain(self, timeout=90):
        """Delivers messages, and ticks (without schedules), until no job is under way."""
        deadline = time.monotonic() + timeout
        tick = Tick(schedules=False)
        while True:
            if self.deliver_one():
                continue
            if not Job.objects.filter(parent=None, status__in=[Status.PENDING, Status.RUNNING]):
                return
            assert time.monotonic() < deadline, "jobs are still under way"
            tick.once()
            time.sleep(0.02)

    def run(self, definition, *, trusted=True):
        """Runs a definition to its end, and returns the job."""
        job = lifecycle.start(self.define(definition, trusted=trusted))
        self.drain()
        job.refresh_from_db()
        return job

    def crawl(self, *urls, **options):
        quick = {"rate_limit": 0, "retry_backoff": "10ms"}
        job = self.run({"start_urls": list(urls), **quick, **options})
        check_counters(job)
        return job

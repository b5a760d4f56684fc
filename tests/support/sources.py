"""A source manager's side of things: its events, its Redis and its REST API."""

import json
import subprocess
import uuid
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

import redis

from tests.support.programs import find, free_port
from tests.support.sites import Reply, json_reply
from tests.support.waiting import wait_until

SOURCE_ID = "7d0c9a52-3b1e-4c8a-8e55-91a4f0b2c6d3"
URL = "http://127.0.0.1:9/"


def event(kind, at, payload=None, source_id=SOURCE_ID, event_id=None):
    """`at` counts nanoseconds. Like Go, it writes no trailing zeros."""
    return json.dumps(
        {
            "event_id": event_id or str(uuid.uuid4()),
            "event_type": f"SOURCE_{kind.upper()}",
            "source_id": source_id,
            "timestamp": f"2026-02-03T14:05:09.{at:09}".rstrip("0").rstrip(".") + "Z",
            "payload": payload,
        }
    )


def created(at=1, source_id=SOURCE_ID, **fields):
    usual = {"name": "News", "url": URL, "rate_limit": 10, "max_depth": 2, "enabled": True}
    return event("created", at, usual | {"priority": "normal"} | fields, source_id)


def updated(at, source_id=SOURCE_ID, **current):
    payload = {"changed_fields": [], "previous": None, "current": current or None}
    return event("updated", at, payload, source_id)


class RedisServer:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        command = [find("redis-server"), *options]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        wait_until(self._answers)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def send(self, *bodies):
        return [self.client.xadd("source-events", {"event": body}) for body in bodies]

    def pending(self):
        return self.client.xpending("source-events", "crawler-workers")["pending"]

    def is_drained(self):
        groups = self.client.xinfo_groups("source-events")
        return groups and groups[0]["lag"] == groups[0]["pending"] == 0

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()


class Manager:
    """Routes for a `site`. Like the real one, it needs a token for all but the list."""

    PAGE_SIZE = 2

    def __init__(self):
        self.sources = {}
        self.unlisted = set()
        self.is_down = False

    def add(self, source_id=None, **fields):
        source_id = source_id or str(uuid.uuid4())
        usual = {"name": "News", "url": URL, "rate_limit": "2s", "max_depth": 2, "enabled": True}
        others = {"time": ["06:30"], "type": "news", "updated_at": "2026-02-03T14:05:09Z"}
        self.sources[source_id] = {"id": source_id} | usual | others | fields
        return source_id

    def __call__(self, seen):
        parts = urlsplit(seen.path)
        if self.is_down:
            return json_reply({"error": "down"}, 500)
        if parts.path == "/api/v1/sources":
            listed = [source for key, source in self.sources.items() if key not in self.unlisted]
            start = (int(parse_qs(parts.query)["page"][0]) - 1) * self.PAGE_SIZE
            pages = -(-len(listed) // self.PAGE_SIZE)
            return json_reply({"sources": listed[start:][: self.PAGE_SIZE], "total_pages": pages})
        if not parts.path.startswith("/api/v1/sources/"):
            return Reply("404 page not found", 404, content_type="text/plain")
        if seen.headers["Authorization"] != "Bearer manager-token":
            return json_reply({"error": "unauthorized"}, 401)
        source = self.sources.get(parts.path.rpartition("/")[2])
        return json_reply(source) if source else json_reply({"error": "Source not found"}, 404)

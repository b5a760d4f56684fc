"""Reads source events from a Redis stream, as one member of a consumer group."""

import hashlib
import logging
import socket
import time
from typing import Any

import redis
from django.conf import settings
from django.db import connection
from redis.connection import parse_url

from jobs import db
from jobs.errors import Refused
from jobs.outbound.errors import Interrupted, RequestFailed
from jobs.processes import heartbeat
from jobs.sources import handler, inbox

logger = logging.getLogger(__name__)

STREAM = "source-events"
GROUP = "crawler-workers"
BATCH = 10
BLOCK_MS = 500
# An entry that has been pending this long failed, or its consumer died.
ABANDONED_MS = 30_000
SWEEP_EVERY = 5

Entry = tuple[bytes | None, dict[bytes, bytes] | None]


def connect() -> Any:
    given = parse_url(settings.QUAERO.redis_url)  # type: ignore[no-untyped-call]
    options = {"socket_connect_timeout": 5} | given
    # The URL may be shared with other programs, but must not change the shape of our replies.
    options |= {"decode_responses": False, "legacy_responses": True}
    if options.get("protocol") == 3:
        del options["protocol"]  # The default is RESP3 too, but with the older shapes.
    return redis.Redis.from_pool(redis.ConnectionPool(**options))


def run() -> None:
    """The service."""
    consumer, complaint = Consumer(), ""
    while not heartbeat.stopping():
        try:
            consumer.poll()
            complaint = ""
        except Interrupted:
            return
        except redis.RedisError as error:
            if complaint != str(error):
                logger.warning("Cannot read source events from Redis; trying again: %s", error)
            complaint = str(error)
            heartbeat.sleep(1)


class Consumer:
    def __init__(self) -> None:
        self.redis = connect()
        # The same after a restart, which so takes up its own entries without waiting. If two
        # processes share the name, they at worst handle an entry twice, to no effect.
        self.name = f"crawler-{hashlib.sha256(socket.gethostname().encode()).hexdigest()[:8]}"
        self.joined = False
        self.swept_at = float("-inf")

    def poll(self) -> None:
        """Handles what has come, waiting briefly if nothing has."""
        try:
            if not self.joined:
                self._join()
            if time.monotonic() - self.swept_at > SWEEP_EVERY:
                self.swept_at = time.monotonic()  # First, so that a refused sweep stops no reads.
                self._take_over()
                self._trim()
            self._process(self._read(">", block=BLOCK_MS))
        except redis.RedisError:
            self.joined = False  # A flush or a restart takes the group with it.
            raise

    def _join(self) -> None:
        try:
            self.redis.xgroup_create(STREAM, GROUP, id="0", mkstream=True)
        except redis.ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise
        after: bytes | str | None = "0"
        while after and (entries := self._read(after)):
            self._process(entries)
            after = entries[-1][0]
        self.joined = True

    def _read(self, after: bytes | str, block: int | None = None) -> list[Entry]:
        streams = self.redis.xreadgroup(GROUP, self.name, {STREAM: after}, BATCH, block)
        return streams[0][1] if streams else []

    def _take_over(self) -> None:
        cursor = b"0-0"
        while True:
            cursor, entries, *_ = self.redis.xautoclaim(
                STREAM, GROUP, self.name, ABANDONED_MS, cursor, count=BATCH
            )
            self._process(entries)
            if cursor == b"0-0":
                return

    def _trim(self) -> None:
        """Drops old entries, but none that any group has yet to read or acknowledge."""
        keep_from = [int((time.time() - handler.EVENTS_KEPT.total_seconds()) * 1000)]
        for group in self.redis.xinfo_groups(STREAM):
            oldest = self.redis.xpending(STREAM, group["name"])["min"] or group["last-delivered-id"]
            keep_from.append(int(oldest.partition(b"-")[0]))
        self.redis.xtrim(STREAM, minid=min(keep_from), approximate=False)

    def _process(self, entries: list[Entry]) -> None:
        for entry_id, values in entries:
            # An entry that was deleted while it was pending comes back with no values.
            if entry_id and (not values or self._commit(entry_id.decode(), values)):
                self.redis.xack(STREAM, GROUP, entry_id)

    def _commit(self, entry_id: str, values: dict[bytes, bytes]) -> bool:
        """Waits out a database outage, which is no fault of the event's."""
        while not heartbeat.stopping():
            try:
                return self._settle(entry_id, values)
            except db.OUTAGE:
                connection.close()
                heartbeat.sleep(1)
        raise Interrupted

    def _settle(self, entry_id: str, values: dict[bytes, bytes]) -> bool:
        """Applies the event or sets it aside. False leaves it pending, for another try."""
        body = values.get(b"event", repr(values).encode())
        try:
            if b"event" not in values:
                raise Refused("The entry has no field named 'event'")
            inbox.receive(body)
        except (Interrupted, *db.OUTAGE):
            raise
        except Exception as error:
            expected = isinstance(error, Refused | RequestFailed)
            logger.warning("Source event %s failed: %s", entry_id, error, exc_info=not expected)
            if not isinstance(error, Refused) and self._has_tries_left(entry_id):
                return False
            inbox.set_aside(entry_id, body, str(error) if expected else repr(error))
        return True

    def _has_tries_left(self, entry_id: str) -> bool:
        pending = self.redis.xpending_range(STREAM, GROUP, entry_id, entry_id, 1)
        deliveries: int = pending[0]["times_delivered"] if pending else 1
        return deliveries < settings.QUAERO.queue.max_receive

"""What the rendered pages of one crawl share: connections, and a cache of scripts and styles."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from jobs.outbound import transport
from jobs.outbound.errors import Interrupted
from jobs.outbound.transport import Request, Response
from jobs.outbound.urls import host_of

MOST_CACHED_BYTES = 30_000_000
LONG_POLL = 5  # Seconds. A request that is open for longer no longer holds up the others.


class Network:
    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._open: list[tuple[str, float]] = []  # Each request's host, and when it began.
        self._cache: dict[str, Response] = {}
        self._changed = threading.Condition()

    def send(self, request: Request, stopping: Callable[[], bool], cache_key: str) -> Response:
        """Without a `cache_key`, the response is not kept."""
        if cached := self._cache.get(cache_key):
            return cached
        with self._connection(host_of(request.url), stopping):
            response = self._cache.get(cache_key) or transport.send(request, stopping=stopping)
            if cache_key and response.status == 200:
                self._keep(cache_key, response)
            return response

    @contextmanager
    def _connection(self, host: str, stopping: Callable[[], bool]) -> Iterator[None]:
        with self._changed:
            while self._in_flight(host) >= self._concurrency:
                self._changed.wait(0.5)
                if stopping():
                    raise Interrupted
            self._open.append(entry := (host, time.monotonic()))
        try:
            yield
        finally:
            with self._changed:
                self._open.remove(entry)
                self._changed.notify_all()

    def _in_flight(self, host: str) -> int:
        since = time.monotonic() - LONG_POLL
        return sum(other == host and began > since for other, began in self._open)

    def _keep(self, key: str, response: Response) -> None:
        with self._changed:
            # With its body in memory, as several threads will read it.
            self._cache[key] = Response(response.status, response.headers, response.body)
            while sum(kept.size for kept in self._cache.values()) > MOST_CACHED_BYTES:
                del self._cache[next(iter(self._cache))]

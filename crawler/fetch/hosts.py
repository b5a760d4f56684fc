"""The threads that fetch from one host, at the pace that its lease and its health allow."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from queue import Queue
from typing import Any

from crawler.frontier.claims import RowResult
from crawler.policy.health import Health
from jobs.outbound import throttle, transport
from jobs.outbound.errors import Interrupted, RequestFailed
from jobs.outbound.transport import Request, Response

MOST_CLAIMED = 160
LINGER = 1.0  # Seconds that an idle thread waits for more, as starting one is slow.


@dataclass
class Fetch:
    owner: Any
    slot: "HostSlot"
    result: RowResult
    request: Request
    abandoned: Callable[[], bool]
    # None if it was abandoned.
    answer: Response | RequestFailed | None = None
    # For a page that comes back to be rendered: its first answer, and what renders that.
    shell: Response | None = None
    render: Callable[[], Response] | None = None

    @property
    def size(self) -> int:
        return self.answer.size if isinstance(self.answer, Response) else 0


class HostSlot:
    """One host's queue and threads.

    Threads only do I/O. They put each `Fetch` on `finished`, for the task's thread to parse.
    """

    def __init__(self, host: str, finished: Queue[Fetch]) -> None:
        self.host = host
        self.health = Health()
        self.connections = 0
        self.delay = 0.0
        self.in_flight = 0
        self.last_sent: float | None = None
        self.waiting: deque[Fetch] = deque()
        self.threads = 0
        self.unread = 0  # Claimed, and not yet parsed by the task.
        self._batch_size, self._added_at = 2, 0.0
        self._finished = finished
        self._not_before = 0.0
        self._leased_until = 0.0
        self._sender: Fetch | None = None
        self._changed = threading.Condition()

    def set_lease(self, connections: int, delay: float, until: float) -> None:
        with self._changed:
            self.connections, self.delay, self._leased_until = connections, delay, until
            self._start_threads()

    def rest(self, seconds: float) -> None:
        with self._changed:
            self._not_before = max(self._not_before, time.monotonic() + seconds)

    def room(self, seconds: float, share: int) -> int:
        """How many more URLs it takes: enough for so long, or up to `share` if they go fast."""
        paced = min(1 + math.ceil(seconds / self.delay), MOST_CLAIMED) if self.delay else 0
        least = paced or self.connections * 2
        return max(min(self._batch_size, share), least) - self.unread if self.connections else 0

    def add(self, fetches: list[Fetch]) -> None:
        # The batch grows while it is used up quickly, so commits are few when pages come fast.
        # The time that the commit itself took says nothing about the host.
        used_up_at = time.monotonic() if self.waiting else self.last_sent or math.inf
        since, self._added_at = used_up_at - self._added_at, time.monotonic()
        if since < 0.4 or since > 1.5:
            size = max(self._batch_size, len(fetches)) * 2 if since < 0.4 else self._batch_size // 2
            self._batch_size = min(max(size, 2), MOST_CLAIMED)
        self.unread += len(fetches)
        with self._changed:
            self.waiting += fetches
            self._start_threads()

    def add_render(self, fetch: Fetch) -> None:
        """It goes before the pages that are still to be fetched, so that few shells pile up."""
        self.unread += 1
        with self._changed:
            self.waiting.insert(sum(bool(other.render) for other in self.waiting), fetch)
            self._start_threads()

    def take_back(self, owner: Any) -> list[Fetch]:
        """Removes those of the owner's fetches that have not started."""
        with self._changed:
            taken = [fetch for fetch in self.waiting if fetch.owner is owner]
            self.waiting = deque(f for f in self.waiting if f.owner is not owner)
            self.unread -= len(taken)
            self._changed.notify_all()
            return taken

    def _start_threads(self) -> None:
        self._changed.notify_all()
        while self.threads < min(self.connections, self.in_flight + len(self.waiting)):
            self.threads += 1
            threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while fetch := self._next():
            started = time.monotonic()
            try:
                fetch.answer = self._send(fetch)
            except Interrupted:
                fetch.answer = None
            except RequestFailed as error:
                fetch.answer = error
            except Exception as error:  # One page must never end its host's thread.
                fetch.answer = RequestFailed("error", f"The request failed: {type(error).__name__}")
            self._stamp(fetch, failed=True)
            with self._changed:
                self.in_flight -= 1
                self._learn(fetch, started)
            self._finished.put(fetch)

    def _send(self, fetch: Fetch) -> Response:
        if fetch.abandoned():
            raise Interrupted
        if fetch.render:
            return fetch.render()
        return transport.send(
            fetch.request, stopping=fetch.abandoned, on_sent=lambda: self._stamp(fetch)
        )

    def _next(self) -> Fetch | None:
        with self._changed:
            while self.threads <= self.connections:
                if not self.waiting:
                    self._changed.wait_for(self._has_work_or_must_end, LINGER)
                    if not self.waiting or self.threads > self.connections:
                        break
                now, gap = time.monotonic(), self.delay + self.health.penalty
                start = max(self._not_before, (self.last_sent or 0) + gap if gap else 0)
                if now > self._leased_until:
                    break
                if self.waiting[0].render and now >= self._not_before:  # It has had its gap.
                    self.in_flight += 1
                    return self.waiting.popleft()
                if now >= start and not (gap and self._sender):
                    self.in_flight += 1
                    self._sender = self.waiting.popleft()
                    return self._sender
                self._changed.wait(min(start - now, 1) if now < start else 1)
            self.threads -= 1
            return None

    def _has_work_or_must_end(self) -> bool:
        return bool(self.waiting) or self.threads > self.connections

    def _stamp(self, fetch: Fetch, *, failed: bool = False) -> None:
        """The gap counts from when the request really left, which connecting may have put off."""
        if failed and self._sender is not fetch:
            return
        with self._changed:
            self.last_sent = time.monotonic()
            if self._sender is fetch:
                self._sender = None
            if self.waiting:
                self._changed.notify_all()

    def _learn(self, fetch: Fetch, started: float) -> None:
        answer, url = fetch.answer, fetch.request.url
        if isinstance(answer, Response):
            self.health.answered(url, answer.status, started, time.monotonic(), self.delay)
            self.rest(min(answer.rest, throttle.LONGEST_BLOCK))
        elif answer and answer.code in ("connection", "dns", "timeout"):
            self.health.answered(url, None, started, time.monotonic(), self.delay)

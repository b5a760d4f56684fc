"""A django-q2 cluster with one remedy for every fault: stop, hand the work back, start afresh.

django-q2's processes share locks that a killed process never frees, so replacing just that one
can hang the rest for good. Forking a new cluster takes a few milliseconds.
"""

import logging
import signal
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing import Event
from multiprocessing.connection import Connection, wait
from typing import Any

from django_q.cluster import Sentinel
from django_q.worker import worker

from jobs import db
from jobs.processes import heartbeat
from jobs.queue import presence, recovery
from jobs.queue.dispatch import ClusterBroker

logger = logging.getLogger(__name__)

GRACE = 4.0  # Seconds for running tasks to reach a checkpoint.


class WatchedSentinel(Sentinel):  # type: ignore[misc]
    def __init__(self) -> None:
        self.row = presence.new_cluster()
        self.children: list[heartbeat.Child] = []
        self.culprits: dict[heartbeat.Child, str] = {}
        broker = ClusterBroker(self.row, lambda: sum(c.heartbeat.finished for c in self.children))
        super().__init__(Event(), Event(), uuid.UUID(self.row.pk), broker, start=False)
        # django-q2 has just made SIGTERM fatal, which would cut `stop` short.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def run(self) -> None:
        db.name_sessions(self.row.pk)
        with presence.hold_lock(self.row):
            for _ in range(self.pool_size):
                self.spawn_worker()
            self.spawn_pusher()  # After the workers, whose counts it reads.
            self.spawn_monitor()
            while not heartbeat.stopping() and not self.culprits:
                self.watch(0.25, heartbeat.stop_request.listener)
            self.stop()

    def spawn_process(self, target: Callable[..., None], *args: Any) -> None:
        name = "worker" if target is worker else target.__name__
        self.children.append(heartbeat.Child(name, partial(target, *args), own_group=False))

    def watch(self, seconds: float, *wakeups: Connection) -> None:
        healthy = [child for child in self.children if child not in self.culprits]
        wait([*wakeups, *(child.process.sentinel for child in healthy)], seconds)
        for child in healthy:
            if trouble := child.trouble():
                logger.warning("A %s (pid %s) %s; restarting", child.name, child.pid, trouble)
                self.culprits[child] = f"Its worker {trouble}"
                child.kill()

    def stop(self) -> None:
        for child in self.children:
            child.ask_to_stop()
        until = time.monotonic() + GRACE
        while self._is_busy() and time.monotonic() < until:
            self.watch(0.005)
        for child in self.children:
            child.process.kill()
        for child in self.children:
            child.kill()
        # If the database is out of reach, the next tick to reach it does this.
        with suppress(*db.OUTAGE):
            for child, fault in self.culprits.items():
                if token := child.heartbeat.token.decode():
                    recovery.release(token, fault=fault, blamed=child.heartbeat.blamed)
            recovery.release_cluster(self.row)

    def _is_busy(self) -> bool:
        return any(child.heartbeat.token for child in self.children if child not in self.culprits)


def run() -> None:
    WatchedSentinel().run()

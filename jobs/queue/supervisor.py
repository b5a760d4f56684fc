"""Keeps the cluster, the tick and other services running, and stops them all on request."""

import gc
import logging
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait

from django.utils.module_loading import import_string

from jobs import actions, registry
from jobs.processes.heartbeat import Child
from jobs.queue import cluster
from jobs.queue.tick import Tick

logger = logging.getLogger(__name__)

STOP_DEADLINE = cluster.GRACE + 3
SHORTEST_LIFE = 0.5  # A service that dies at once is not restarted in a tight loop.


class Supervisor:
    def __init__(self, *, temporary: bool = False) -> None:
        """`temporary` workers serve a waiting command: they fire no schedules."""
        self.temporary = temporary
        self.targets: dict[str, Callable[[], object]] = {
            "cluster": cluster.run,
            "tick": Tick(schedules=not temporary).run,
        }
        if not temporary:
            self.targets |= {name: import_string(path) for name, path in registry.services.items()}
        self.children: dict[str, Child] = {}
        self.started_at: dict[str, float] = {}

    def add(self, name: str, target: Callable[[], object]) -> None:
        self.targets[name] = target

    def run(self) -> None:
        """Until SIGTERM or Ctrl-C."""
        with stop_signals() as received:
            try:
                while not received:
                    self.watch(0.25)
            finally:
                self.stop()

    def watch(self, seconds: float) -> None:
        """Starts what is missing, waits, and kills what is in trouble."""
        if not self.started_at:
            _prepare_to_fork(everything=not self.temporary)
        for name, target in self.targets.items():
            rested = time.monotonic() - self.started_at.get(name, 0) > SHORTEST_LIFE
            if name not in self.children and rested:
                self.children[name] = Child(name, target, own_group=True)
                self.started_at[name] = time.monotonic()
        wait([child.process.sentinel for child in self.children.values()], seconds)
        for name, child in list(self.children.items()):
            if trouble := child.trouble():
                if child.process.exitcode != 0:
                    logger.warning("The %s (pid %s) %s; restarting", name, child.pid, trouble)
                self.children.pop(name).kill()

    def stop(self) -> None:
        for child in self.children.values():
            child.ask_to_stop()
            child.process.terminate()
        until = time.monotonic() + STOP_DEADLINE
        while self.children:
            _, child = self.children.popitem()
            while not child.has_exited() and time.monotonic() < until:
                time.sleep(0.005)
            child.kill()


@contextmanager
def stop_signals() -> Iterator[list[int]]:
    """Collects requests to stop, so that they never interrupt a write."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(n, lambda number, _: received.append(number)) for n in numbers]
    try:
        yield received
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def _prepare_to_fork(*, everything: bool) -> None:
    """Imports once what workers share, and keeps the collector off that memory."""
    if everything:
        actions.every()
        for chore in registry.chores:
            import_string(chore.path)
    gc.freeze()

"""Watched processes. Each shows its parent that it is alive through shared memory.

None of this touches the database, which a frozen process may have locked.
"""

import ctypes
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.db import connections

from jobs.processes.wakeup import Wakeup

BEAT = 0.5
LONGEST_SILENCE = 8.0

_fork = multiprocessing.get_context("fork")


class Heartbeat(ctypes.Structure):
    _fields_ = [
        ("beat", ctypes.c_double),
        ("deadline", ctypes.c_double),  # For the work in hand; 0 when there is none.
        ("stop", ctypes.c_bool),
        ("token", ctypes.c_char * 32),  # The delivery in hand.
        ("blamed", ctypes.c_int64),  # What to blame if the process dies now.
        ("finished", ctypes.c_int64),
    ]


# This process's. A watched process replaces both with ones that its parent shares.
current = Heartbeat()
stop_request = Wakeup()


def stopping() -> bool:
    return bool(current.stop)


def allow(seconds: float) -> None:
    """If this is not called again in time, the process is taken to hang and is killed."""
    current.deadline = time.monotonic() + seconds if seconds else 0


def sleep(seconds: float) -> None:
    """Sleeps, but not through a request to stop."""
    if not stopping():
        stop_request.wait(seconds)


class Child:
    """A forked, watched process. If its parent dies, it kills its whole process group."""

    def __init__(self, name: str, target: Callable[[], object], *, own_group: bool) -> None:
        self.name = name
        self.own_group = own_group
        self.heartbeat: Any = _fork.RawValue(Heartbeat)
        self.heartbeat.beat = time.monotonic()
        self._stop_request = Wakeup()
        connections.close_all()  # A connection must not cross a fork.
        self.process = _fork.Process(target=self._main, args=(target, os.getpid()), name=name)
        self.process.start()

    def _main(self, target: Callable[[], object], parent: int) -> None:
        global current, stop_request
        current, stop_request = self.heartbeat, self._stop_request
        # Ctrl-C and service managers signal everyone; the supervisor alone decides how to stop.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if self.own_group:
            os.setpgid(0, 0)
        threading.Thread(target=self._beat, args=(parent,), daemon=True).start()
        target()

    def _beat(self, parent: int) -> None:
        while os.getppid() == parent:
            self.heartbeat.beat = time.monotonic()
            time.sleep(BEAT)
        os.killpg(0, signal.SIGKILL)

    def ask_to_stop(self) -> None:
        self.heartbeat.stop = True
        self._stop_request.send()

    def has_exited(self) -> bool:
        return not self.process.is_alive()

    @property
    def pid(self) -> int:
        assert self.process.pid is not None
        return self.process.pid

    def trouble(self) -> str:
        now = time.monotonic()
        if self.has_exited():
            return "died"
        if now - self.heartbeat.beat > LONGEST_SILENCE:
            return "stopped answering"
        return "passed its deadline" if 0 < self.heartbeat.deadline < now else ""

    def kill(self) -> None:
        if self.own_group:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()

"""Puts a total deadline on a request. Sockets only have one for each read."""

import os
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

_local = threading.local()
_active: set["Call"] = set()
_wanted = threading.Event()
_watched_in = 0  # The process whose watchdog is running; threads do not survive a fork.


@dataclass(eq=False)
class Call:
    """The request that this thread is making."""

    target: str
    trusted: bool
    deadline: float
    stopping: Callable[[], bool]
    on_sent: Callable[[], None]
    sock: socket.socket | None = None
    cut: bool = False

    def __enter__(self) -> "Call":
        global _watched_in
        if _watched_in != os.getpid():
            _watched_in = os.getpid()
            threading.Thread(target=_watch, daemon=True).start()
        _local.call = self
        _active.add(self)
        if not _wanted.is_set():
            _wanted.set()
        return self

    def __exit__(self, *details: object) -> None:
        _active.discard(self)
        if self.sock:
            self.sock.close()

    def watch(self, sock: socket.socket) -> None:
        """Keeps a duplicate to shut down, as starting TLS makes the original unusable."""
        if self.sock:
            self.sock.close()
        self.sock = socket.socket(fileno=os.dup(sock.fileno()))

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.001)

    def wait_for(self, function: Callable[[], T]) -> T:
        """For what has no socket to shut, such as a DNS lookup: its thread is left behind."""
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(function())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        while not wait([outcome], 0.1).done:
            if self.cut:
                raise TimeoutError
        return outcome.result()


def current() -> Call:
    call: Call = _local.call
    return call


def _watch() -> None:
    while _wanted.wait():
        time.sleep(0.1)
        _wanted.clear()
        for call in list(_active):
            _wanted.set()
            if time.monotonic() > call.deadline or call.stopping():
                call.cut = True
                if call.sock:
                    with suppress(OSError):
                        call.sock.shutdown(socket.SHUT_RDWR)


os.register_at_fork(after_in_child=_active.clear)  # Their sockets are still the parent's.

"""Gives each fetch task of a machine its own core, and its own turn to commit, for speed alone."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from django.conf import settings
from django.db import connection

from jobs.queue import presence


class Affinity:
    def __init__(self) -> None:
        self._core: IO[str] | None = None
        self._cores: set[int] = set()
        # With cores to spare, the kernel finds each thread an idle one by itself.
        if hasattr(os, "sched_getaffinity") and presence.shared_tasks() == presence.cores():
            self._cores = os.sched_getaffinity(0)

    @contextmanager
    def committing(self) -> Iterator[bool]:
        """Yields whether a commit can start without waiting for another task's."""
        if connection.vendor != "sqlite":  # Commits mostly run side by side there.
            yield True
            return
        lock = _try_lock("commit")
        try:
            yield lock is not None
        finally:
            if lock:
                lock.close()

    def keep_to_one_core(self, wanted: bool) -> None:
        """A thread that wakes on another task's core makes its whole process wait for the GIL."""
        if self._core and not wanted:
            _move_threads(self._cores)
            self._core.close()
            self._core = None
        for core in self._cores if wanted and not self._core else ():
            if lock := _try_lock(f"core-{core}"):
                self._core = lock
                _move_threads({core})
                break


def _try_lock(name: str) -> IO[str] | None:
    with suppress(OSError):
        file = Path(settings.DATA_DIR, "run", name).open("w")  # noqa: SIM115
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        except BlockingIOError:
            file.close()
    return None


def _move_threads(cores: set[int]) -> None:
    for thread in threading.enumerate():
        with suppress(OSError):  # It has just ended.
            os.sched_setaffinity(thread.native_id or 0, cores)

"""Tells a fetch task whether another on this machine is committing."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings


class Turns:
    """Only a hint. Nobody waits for it, and the database's own locks keep commits apart."""

    def __init__(self) -> None:
        self._file = Path(settings.DATA_DIR, "commit.lock").open("w")  # noqa: SIM115

    @contextmanager
    def next(self) -> Iterator[bool]:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_free = True
        except BlockingIOError:
            is_free = False
        try:
            yield is_free
        finally:
            fcntl.flock(self._file, fcntl.LOCK_UN)

    def close(self) -> None:
        self._file.close()

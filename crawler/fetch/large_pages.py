"""Lets a machine's fetch tasks take turns at large pages, which need many times their size."""

import ctypes
import fcntl
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection

from crawler.extract import LARGE_BYTES
from crawler.extract.readers import isolation
from crawler.fetch.hosts import Fetch
from jobs.outbound.transport import Response


def is_large(fetch: Fetch) -> bool:
    return isinstance(fetch.answer, Response) and fetch.answer.size > LARGE_BYTES


@contextmanager
def turn() -> Iterator[bool]:
    """Yields whether it is this task's turn, without waiting for it."""
    with Path(settings.DATA_DIR, "large-page.lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            is_ours = False
        else:
            is_ours = True
        yield is_ours
        if is_ours:
            _free_memory()  # The next turn may be another process's.


def _free_memory() -> None:
    isolation.stop()
    connection.close()  # Its cached statements keep copies of the last values that they wrote.
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it, or needs it.
        trim(0)

"""Lets a machine's fetch tasks take turns at large pages, which need many times their size."""

import ctypes
import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from crawler.extract import LARGE_BYTES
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
        # glibc keeps freed memory for this process, but the next turn may be another's.
        if is_ours and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)

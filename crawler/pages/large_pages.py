"""Lets a machine's workers take turns at large pages, which need many times their size."""

import ctypes
import fcntl
import gc
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from django.conf import settings
from django.db import connection

from crawler.extract import LARGE_BYTES
from crawler.extract.readers import isolation


def is_large(size: int) -> bool:
    return size > LARGE_BYTES


def room_for(size: int) -> AbstractContextManager[object]:
    """Waits for a turn, if a body of so many bytes needs one."""
    return turn(wait=True) if is_large(size) else nullcontext()


@contextmanager
def turn(*, wait: bool = False) -> Iterator[bool]:
    """Yields whether it is the caller's turn."""
    with Path(settings.DATA_DIR, "large-page.lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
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

"""Wakes this machine's broker as soon as a process of the same supervisor enqueues.

Anyone else's message is found at the next poll.
"""

import os
import select
from contextlib import suppress

# Made on import, so that every forked process shares it.
_listen, _ring = os.pipe()
os.set_blocking(_listen, False)
os.set_blocking(_ring, False)


def ring() -> None:
    with suppress(BlockingIOError):
        os.write(_ring, b".")


def wait(seconds: float) -> None:
    if select.select([_listen], [], [], seconds)[0]:
        with suppress(BlockingIOError):
            os.read(_listen, 65536)

"""Wakes a process of the same supervisor at once. Anyone else's news is found at the next poll."""

import os
from contextlib import suppress
from multiprocessing import Pipe


class Bell:
    """Make it before the fork, so that both sides share it."""

    def __init__(self) -> None:
        self.listener, self._ringer = Pipe(duplex=False)
        os.set_blocking(self.listener.fileno(), False)
        os.set_blocking(self._ringer.fileno(), False)

    def ring(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._ringer.fileno(), b".")

    def wait(self, seconds: float) -> None:
        if self.listener.poll(seconds):
            with suppress(BlockingIOError):
                os.read(self.listener.fileno(), 65536)


work_ready = Bell()
job_ended = Bell()

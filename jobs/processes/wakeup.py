"""Wakes a process of the same supervisor at once. Anyone else's news is found at the next poll."""

import os
from contextlib import suppress
from multiprocessing import Pipe


class Wakeup:
    """Make it before the fork, so that both sides share it."""

    def __init__(self) -> None:
        self.listener, self._sender = Pipe(duplex=False)
        os.set_blocking(self.listener.fileno(), False)
        os.set_blocking(self._sender.fileno(), False)

    def send(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._sender.fileno(), b".")

    def wait(self, seconds: float) -> None:
        if self.listener.poll(seconds):
            with suppress(BlockingIOError):
                os.read(self.listener.fileno(), 65536)


work_ready = Wakeup()
job_ended = Wakeup()

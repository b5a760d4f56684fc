"""Readers that never return, for the child process to run."""

import signal
from pathlib import Path


def spin(file):
    while True:
        pass


def wait(file):
    if file.name:
        Path(file.name).touch()
    signal.pause()

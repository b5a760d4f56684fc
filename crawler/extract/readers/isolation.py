"""Runs readers in a child process, so that a hostile or huge file fails alone.

Each process has at most one child, which reads one file at a time. It is a new interpreter, as a
fork would copy a threaded worker's locks and memory. It stays for the next file, since starting
it costs more than most files do, and the kernel ends it when its parent ends.
"""

import fcntl
import os
import pkgutil
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe

from crawler.extract.page import Page, Unreadable
from crawler.extract.readers.file import File, OverLimit

MAX_MEGABYTES = 180
MAX_CPU_SECONDS = 20
MAX_SECONDS = 50  # For a child that hangs without using the CPU.
MAX_CHARACTERS = 20_000_000
IDLE_SECONDS = 5


class Child:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,  # Never written to: see `_end_with_parent`.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {
                    "PYTHONPATH": os.pathsep.join(sys.path),
                    # liteparse's allocator would reserve 1 GB at once, which is past the limit.
                    "MIMALLOC_ARENA_RESERVE": "0",
                },
            )  # fmt: skip
        self.is_spent = False
        self.idle_timer: threading.Timer | None = None

    def ask(self, function: str, file: File) -> Page | Unreadable:
        self.is_spent = True  # Until it has answered.
        try:
            self.connection.send((function, replace(file, body=b""), MAX_CPU_SECONDS))
            self.connection.send_bytes(file.body)
            if not self.connection.poll(MAX_SECONDS):
                return OverLimit(f"The file takes more than {MAX_SECONDS} seconds to read.")
            answer: Page | Unreadable
            answer, self.is_spent = self.connection.recv()
        except (EOFError, OSError):
            return _cause_of_death(self.process.wait())
        return answer

    def close_pipes(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.connection.close()


_child: Child | None = None
_lock = threading.RLock()


def read(function: str, file: File) -> Page:
    """Calls the function of that dotted name in the child."""
    global _child
    with _lock:
        if _child and _child.process.poll() is not None:
            stop()
        child = _child = _child or Child()
        if child.idle_timer:
            child.idle_timer.cancel()
        try:
            answer = child.ask(function, file)
        finally:
            if child.is_spent:
                stop()
            else:
                child.idle_timer = threading.Timer(IDLE_SECONDS, stop)
                child.idle_timer.daemon = True
                child.idle_timer.start()
    if isinstance(answer, Unreadable):
        raise answer
    return answer


def stop() -> None:
    """Ends the child, once it has answered for the file in hand."""
    global _child
    with _lock:
        if _child:
            _child.process.kill()
            _child.process.wait()
            _child.close_pipes()
            _child = None


def _forget_after_fork() -> None:
    global _child, _lock
    if _child:
        _child.close_pipes()
    _child, _lock = None, threading.RLock()


os.register_at_fork(after_in_child=_forget_after_fork)


def _cause_of_death(status: int) -> Unreadable:
    if status == -signal.SIGPROF:
        return OverLimit(f"The file takes more than {MAX_CPU_SECONDS} seconds to read.")
    # Rust aborts when an allocation fails, and PDFium traps.
    if -status in (signal.SIGABRT, signal.SIGTRAP, signal.SIGILL):
        return _out_of_memory()
    return Unreadable(f"The file's reader crashed, with status {status}.")


def _out_of_memory() -> OverLimit:
    return OverLimit(f"The file needs more than {MAX_MEGABYTES} MB of memory to read.")


# The rest runs in the child.


def _serve(connection: Connection) -> None:
    _end_with_parent()
    # Ctrl-C and service managers signal everyone, and the file in hand is not to blame.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # The limit is lower already, or this is macOS, which has none.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEGABYTES * 10**6,) * 2)
    while True:
        function, file, seconds = connection.recv()
        file.body = connection.recv_bytes()
        signal.setitimer(signal.ITIMER_PROF, seconds)
        answer = _answer(function, file)
        # Allocators keep what a large file took, which would leave less for the next one.
        is_spent = isinstance(answer, OverLimit) or _has_grown()
        del file
        connection.send((answer, is_spent))


def _has_grown() -> bool:
    """By the pages that this process has touched, since `ru_maxrss` starts at the parent's."""
    touched = resource.getrusage(resource.RUSAGE_SELF).ru_minflt * resource.getpagesize()
    return touched > MAX_MEGABYTES * 10**6 // 2


def _end_with_parent() -> None:
    """When the parent ends, standard input closes. That raises SIGIO, which is fatal on Linux."""
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)


def _answer(function: str, file: File) -> Page | Unreadable:
    read = pkgutil.resolve_name(function)
    try:
        page: Page = read(file)
    except Unreadable as error:
        return error.with_traceback(None)
    except MemoryError:
        return _out_of_memory()
    except Exception as error:  # The libraries raise all kinds for a malformed file.
        # lxml reports a failed allocation as an error of syntax or of XPath.
        if any("MEMORY" in entry.type_name for entry in getattr(error, "error_log", ())):
            return _out_of_memory()
        return Unreadable(f"The file is damaged and cannot be read ({type(error).__name__}).")
    if len(page.markdown) > MAX_CHARACTERS:
        return Unreadable(f"The file has more than {MAX_CHARACTERS:,} characters of text.")
    return page


if __name__ == "__main__":
    try:
        _serve(Connection(int(sys.argv[1])))
    except MemoryError:  # In receiving the file or in sending its text.
        os.abort()

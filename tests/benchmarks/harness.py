"""What the crawl benchmarks share: a scratch install, and a watch on its processes."""

import argparse
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.installs import Install
from tests.support.programs import Postgres


def arguments(description, **numbers):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--postgresql", action="store_true", help="start a server and use it")
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    return parser.parse_args()


@contextmanager
def scratch_install(postgresql=False, folder=None, url="", durable=True):
    """It is removed afterwards, unless it was given a `folder` or a database's `url` to stay in."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if postgresql:
            server = Postgres(durable)
            stack.callback(server.remove)
            url = f"{server.url}/postgres"
        install = Install(folder or scratch / "data", url)
        install.env["QUAERO_SECRET_KEY"] = "a key for benchmarks"
        stack.callback(install.close)
        install.run("migrate")
        yield install


def total(process, measure):
    """A sum over a process and all below it."""
    result = 0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            result += measure(member)
    return result


def megabytes(process):
    return total(process, lambda member: member.memory_full_info().pss) / 1e6


def cpu_seconds(process):
    return total(process, lambda member: sum(member.cpu_times()[:2]))

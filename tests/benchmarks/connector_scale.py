"""Syncs a large stand-in Jira, then backs the install up while another connection writes.

python -m tests.benchmarks.connector_scale [ISSUES]
"""

import sqlite3
import sys
import tempfile
import time
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import psutil
import tomlkit

from tests.crawler.connectors.standins import Jira, definition
from tests.support.installs import Install
from tests.support.sites import Site


def measure(install, label, *arguments):
    """Runs a command, and meanwhile keeps writing to see how long a writer has to wait."""
    process, started = install.start(*arguments), time.monotonic()
    wait = checkpoint = memory = 0
    with closing(sqlite3.connect(install.folder / "quaero.sqlite3", timeout=60)) as writer:
        writer.execute("PRAGMA synchronous=NORMAL")
        while process.poll() is None:
            asked = time.monotonic()
            with writer:
                writer.execute("REPLACE INTO jobs_state VALUES ('probe', ?)", [asked])
            wait = max(wait, time.monotonic() - asked)
            size = writer.execute("SELECT max(length(checkpoint)) FROM jobs_job").fetchone()[0]
            checkpoint = max(checkpoint, size or 0)
            with suppress(psutil.NoSuchProcess):
                tree = [process, *process.children(recursive=True)]
                memory = max(memory, *(member.memory_info().rss for member in tree))
            time.sleep(0.05)
    print(f"{label}: {time.monotonic() - started:.1f} s. {process.output().strip()}")
    print(
        f"  longest wait of a writer {wait:.2f} s, largest checkpoint {checkpoint} bytes, "
        f"largest process {memory / 1e6:.0f} MB",
        flush=True,
    )


def main(count):
    jira = Jira(Site, cloud=False, count=count, cap=1000)
    jira.matching = cache(jira.matching)
    for entry in jira.entries.values():
        entry.html = f"<p>Report {entry.id} says that something is broken again.</p>" * 20
    with tempfile.TemporaryDirectory() as folder:
        install = Install(Path(folder, "data"))
        install.run("secrets", "set", "token", "--origin", jira.server.url, input=jira.token)
        path = install.define("scale", tomlkit.dumps(definition(jira)))
        try:
            measure(install, "First run", "run", path)
            for number in range(1, count, 100):
                jira.edit(number, html="<p>Mended.</p>")
                jira.entries.pop(number + 1, None)
            jira.matching.cache_clear()
            measure(install, "1% edited and 1% deleted", "run", path)
            size = (install.folder / "quaero.sqlite3").stat().st_size
            measure(install, f"Backup of {size / 1e6:.0f} MB", "backup", Path(folder, "copy"))
        finally:
            install.close()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)

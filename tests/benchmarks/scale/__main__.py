"""Times every feature, through each interface, on a large install or a small one.

At full size it has 100,000 documents, jobs and webhook notices, 10,000 sources, and 1,000,000 each
of log and URL rows. Requests are made in this process, while `quaero crawl` reads an endless
loopback site. Commands and tasks are real processes, and outside services are stand-ins.

    python -m tests.benchmarks.scale [--postgresql] [--fraction 0.001] [--only pages] [--match RE]

It exits with 1 if a request takes over 200 ms at the 95th percentile, or a writer waits a second.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import django

from tests.benchmarks.harness import scratch_install
from tests.support.sites import Site, page

REQUEST_LIMIT, WAIT_LIMIT = 0.2, 1.0
PARTS = ["pages", "changes", "commands", "tasks"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--postgresql", action="store_true", help="start a server and use it")
    parser.add_argument("--fraction", type=float, default=1, help="of the full size")
    parser.add_argument("--folder", type=Path, help="keep the install here, filled once")
    parser.add_argument("--database-url", default="", help="of a scratch database to keep it in")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--match", type=re.compile, default="", help="picks among what is timed")
    parser.add_argument("--repeat", type=int, default=20, help="how often each request is made")
    options = parser.parse_args()
    place = options.postgresql, options.folder, options.database_url
    with (
        scratch_install(*place, durable=False) as install,
        tempfile.TemporaryDirectory() as scratch,
    ):
        install.env["QUAERO_PRIVATE_NETWORKS"] = "127.0.0.1/32"
        for provider in ("GOOGLE", "OVERPASS"):
            install.env[f"QUAERO_PLACES_{provider}_URL"] = "http://127.0.0.1:9"
        os.environ.update(install.env, DJANGO_SETTINGS_MODULE="quaero.settings")
        django.setup()
        misses = measure(install, Path(scratch), options)
    sys.exit(f"Over the limit: {', '.join(misses)}" if misses else 0)


def endless_site():
    return Site({"*": lambda seen: page(seen.path, f"/{time.time_ns()}", f"/{time.time_ns()}")})


def measure(install, scratch, options):
    from quaero.models import Webhook
    from tests.benchmarks.scale import changes, commands, data, pages, tasks
    from tests.benchmarks.scale.visitor import Visitor

    data.fill(options.fraction)
    receiver = Site({"*": ""})
    Webhook.objects.update(url=f"{receiver.url}/")  # They hear of all that happens here.
    live, other, visitor, times = endless_site(), endless_site(), Visitor(), {}
    crawl = install.start("crawl", live.url, "--delay", "0.05", "--max-pages", "0", "--id", "live")
    if "pages" in options.only:
        pages.ask_for_all(visitor, options.match, options.repeat)
        times |= visitor.report()
    if "changes" in options.only:
        changes.make_all(visitor, options.match, options.repeat, other.url)
        times |= visitor.report()
    crawl.terminate()
    crawl.wait()
    print(f"Meanwhile the crawl read {len(live.paths):,} pages\n")
    misses = [name for name, seconds in times.items() if seconds > REQUEST_LIMIT]
    if "commands" in options.only:
        commands.time_all(install, options.match, other.url)
    if "tasks" in options.only:
        waits = tasks.Tasks(install, scratch, options.match, options.fraction).time_all()
        misses += [name for name, seconds in waits.items() if seconds > WAIT_LIMIT]
    return misses


if __name__ == "__main__":
    main()

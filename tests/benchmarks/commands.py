"""How long small commands take, and what an idle `serve` with many schedules costs."""

import json
import statistics
import subprocess
import sys
import time
import urllib.request

from tests.benchmarks.harness import arguments, cpu_seconds, megabytes, scratch_install
from tests.support.installs import MANAGE
from tests.support.sites import Site, page


def first_mcp_search(install):
    """Seconds from starting `quaero mcp` to the answer."""
    client = {"name": "benchmark", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    search = {"name": "search", "arguments": {"query": "home"}}
    started = time.monotonic()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, MANAGE, "mcp"], env=install.env, **pipes) as server:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": search},
        ):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            answer = server.stdout.readline() if "id" in message else ""
        assert "[1] Home" in answer
        return time.monotonic() - started


def main():
    options = arguments(__doc__, schedules=1000, idle=60)
    server = Site({"/": page("Home")})
    with scratch_install(options.postgresql) as install:
        crawl = ["crawl", server.url]
        for command in (
            [*crawl, "--delay", "0"],
            [*crawl, "--clear", "delay"],
            ["--help"],
            ["search", "home"],
            ["jobs", "list"],
        ):
            times = []
            for _ in range(7):
                started = time.monotonic()
                install.run(*command)
                times.append(time.monotonic() - started)
            print(f"{statistics.median(times):5.2f} s  quaero {' '.join(command)}")
        seconds = statistics.median(first_mcp_search(install) for _ in range(7))
        print(f"{seconds:5.2f} s  quaero mcp, to its first search's answer")

        for number in range(options.schedules):
            install.define(f"s{number}", f'start_urls = "{server.url}"\nschedule = "0 0 29 2 *"')
        serve = install.serve()
        time.sleep(5)
        for path in ("/healthz", "/signin"):
            urllib.request.urlopen(serve.url + path).close()
        before = cpu_seconds(serve)
        time.sleep(options.idle)
        share = (cpu_seconds(serve) - before) / options.idle
        print(f"idle serve: {share:.1%} of a core, {megabytes(serve):.0f} MB PSS")


if __name__ == "__main__":
    main()

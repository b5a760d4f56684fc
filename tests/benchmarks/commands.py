"""How long small commands take, and what an idle `serve` with many schedules costs."""

import statistics
import time
import urllib.request

from tests.benchmarks.harness import arguments, cpu_seconds, megabytes, scratch_install
from tests.support.sites import Site, page


def main():
    options = arguments(__doc__, schedules=1000, idle=60)
    server = Site({"/": page("Home")})
    with scratch_install(options.postgresql) as install:
        crawl = ["crawl", server.url]
        for command in (
            [*crawl, "--delay", "0"],
            crawl,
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

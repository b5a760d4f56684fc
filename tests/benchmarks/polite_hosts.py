"""Many definitions on slow hosts: how near the crawl comes to what politeness alone requires."""

import time
from itertools import pairwise

from tests.benchmarks.harness import arguments, scratch_install
from tests.support.sites import Site, page

REPLY, DELAY = 0.2, 0.5


def main():
    options = arguments(__doc__, hosts=50, pages=30)

    def answer(seen):
        time.sleep(REPLY)
        return page(f"Page {seen.path}", "/", *(f"/{n}" for n in range(1, options.pages)))

    servers = [Site({"*": answer}, host=f"127.0.0.{n + 1}") for n in range(options.hosts)]
    with scratch_install(options.postgresql) as install:
        text = 'start_urls = "{}"\nrate_limit = "{}s"'
        files = [install.define(f"s{n}", text.format(s.url, DELAY)) for n, s in enumerate(servers)]
        started = time.monotonic()
        jobs = install.json("run", *files)
        seconds = time.monotonic() - started
    assert [job["progress"]["added"] for job in jobs] == [options.pages] * options.hosts
    gaps = [b.started - a.started for server in servers for a, b in pairwise(server.requests)]
    floor = options.pages * DELAY + REPLY  # robots.txt is a request too.
    print(
        f"{seconds:.1f} s for the whole command, {seconds / floor:.2f}x the floor of {floor} s; "
        f"the shortest gap that a server saw was {min(gaps) * 1000:.0f} ms"
    )


if __name__ == "__main__":
    main()

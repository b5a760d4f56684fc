"""Measures how far one crawl's commits run side by side, through a proxy in front of PostgreSQL.

locks     crawls the race's manuals, and times what each commit does under a lock that others wait
          for, from the server's granting of it to its confirming the commit
clusters  crawls a generated site with one cluster and with four, while the proxy adds 5 ms to each
          round trip. Each cluster stands for a small machine, and runs one fetch task
"""

import argparse
import asyncio
import multiprocessing
import socket
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tests.benchmarks import crawl_race, large_site
from tests.benchmarks.harness import scratch_install
from tests.support.programs import Postgres
from tests.support.waiting import wait_until

SHARED_LOCKS = (b"FOR NO KEY UPDATE", b"hashtextextended('change feed'")
OUT_OF_TRANSACTION = b"Z\0\0\0\x05I"  # The protocol's ReadyForQuery, with the status "idle".


def proxy(listener, port, delay, locked_seconds):
    async def connect(from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        loop, asked, since = asyncio.get_running_loop(), False, 0.0

        async def up():
            nonlocal asked
            while data := await from_client.read(1 << 18):
                asked = any(lock in data for lock in SHARED_LOCKS)
                to_server.write(data)
            to_server.close()

        async def down():
            nonlocal since
            while data := await from_server.read(1 << 18):
                if asked and not since:
                    since = time.monotonic()
                if since and data.endswith(OUT_OF_TRANSACTION):
                    locked_seconds.value += time.monotonic() - since
                    since = 0
                loop.call_later(delay, to_client.write, data) if delay else to_client.write(data)

        with suppress(OSError):
            await asyncio.gather(up(), down())

    async def run():
        await (await asyncio.start_server(connect, sock=listener)).serve_forever()

    asyncio.run(run())


@contextmanager
def in_background(target, *arguments):
    """Yields the port of a server that takes its listening socket first."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    process = multiprocessing.Process(target=target, args=(listener, *arguments), daemon=True)
    process.start()
    yield listener.getsockname()[1]
    process.kill()


@contextmanager
def proxied_install(delay):
    """Commands that are given `env` go through the proxy, and the install's `query` past it."""
    server, locked = Postgres(durable=True), multiprocessing.Value("d")
    try:
        with (
            in_background(proxy, urlsplit(server.url).port, delay, locked) as port,
            scratch_install(url=f"{server.url}/postgres") as install,
        ):
            url = f"postgresql://quaero@127.0.0.1:{port}/postgres"
            yield install, {"QUAERO_DATABASE_URL": url}, locked
    finally:
        server.remove()


def locks(options):
    with proxied_install(0) as (install, env, locked), crawl_race.serve(crawl_race.SITES) as urls:
        keys = ["--delay", 0, "--concurrency", 16, "--include", r"\.html$"]
        [job] = install.json("crawl", *urls, *keys, **env)
    pages = job["progress"]["added"]
    print(f"{pages} pages: {locked.value / pages * 1000:.2f} ms a page under a shared lock")


def rate(clusters, options):
    with (
        in_background(large_site.serve, 1_000_000) as port,
        proxied_install(0.005) as (install, env, _),
    ):
        for _ in range(clusters):
            install.start("workers", QUAERO_QUEUE_CONCURRENCY=str(options.tasks + 1), **env)
        wait_until(lambda: len(install.query("SELECT 1 FROM jobs_cluster")) == clusters)
        keys = f'start_urls = "http://127.0.0.1:{port}/0"\nrate_limit = 0\nconcurrency = 32'
        install.run("run", install.define("site", f"{keys}\nmax_pages = 0"), "--detach")

        def stored():
            return install.query("SELECT count(*) FROM crawler_document")[0][0]

        wait_until(lambda: stored() > 800, 120)
        first, began = stored(), time.monotonic()
        time.sleep(options.seconds)
        return (stored() - first) / (time.monotonic() - began)


def clusters(options):
    one, four = rate(1, options), rate(4, options)
    print(f"one cluster {one:.0f} pages a second, four {four:.0f}: {four / one:.2f} times as fast")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["locks", "clusters"])
    parser.add_argument("--seconds", type=int, default=15)
    parser.add_argument("--tasks", type=int, default=1, help="fetch tasks in each cluster")
    options = parser.parse_args()
    for part in options.parts:
        {"locks": locks, "clusters": clusters}[part](options)


if __name__ == "__main__":
    main()

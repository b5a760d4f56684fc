"""Crawls a generated site, and reports the rate and the memory of each tenth."""

import asyncio
import multiprocessing
import random
import socket
import time

from tests.benchmarks.harness import arguments, cpu_seconds, megabytes, scratch_install
from tests.support.sites import page


def serve(listener, pages):
    """A server that is far cheaper than the crawl, as both share the machine."""
    chance = random.Random(1)
    words = ["".join(chance.choices("aeioubcdfglmnprst", k=7)) for _ in range(20_000)]

    def body_of(number):
        own = random.Random(number)
        children = range(5 * number + 1, min(5 * number + 6, pages))
        links = [*children, *range(5), *(own.randrange(number + 1) for _ in range(10))]
        text = " ".join(own.choices(words, k=300))
        return page(f"Page {number}", *(f"/{link}" for link in links), text=text).encode()

    class Protocol(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport = transport

        def data_received(self, data):
            name = data.split()[1][1:]
            body = body_of(int(name)) if name.isdigit() else b""
            head = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n"
            self.transport.write(head % len(body) + body)

    async def run():
        server = await asyncio.get_running_loop().create_server(Protocol, sock=listener)
        await server.serve_forever()

    asyncio.run(run())


def main():
    options = arguments(__doc__, pages=200_000, clusters=1)
    listener = socket.create_server(("127.0.0.1", 0))
    multiprocessing.Process(target=serve, args=(listener, options.pages), daemon=True).start()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/0"
    with scratch_install(options.postgresql) as install:
        crawl = install.start("crawl", url, "--delay", 0, "--concurrency", 16, "--max-pages", 0)
        count = "SELECT coalesce(max(id), 0) FROM crawler_document"
        while not install.query(count)[0][0]:
            time.sleep(0.1)
        for _ in range(options.clusters - 1):
            install.start("workers")
        began = since = time.monotonic()
        done, memory, rates, cpu = 0, 0, [], 0
        while crawl.poll() is None:
            time.sleep(0.5)
            if crawl.poll() is None:
                memory = max(memory, sum(map(megabytes, install.processes)))
                cpu = max(cpu, sum(map(cpu_seconds, install.processes)))
            stored = install.query(count)[0][0]
            if stored >= options.pages * (len(rates) + 1) // 10:
                rates.append((stored - done) / (time.monotonic() - since))
                print(f"{stored:8} pages  {rates[-1]:5.0f} a second  {memory:4.0f} MB PSS")
                since, done, memory = time.monotonic(), stored, 0
        assert (crawl.returncode, done) == (0, options.pages), crawl.output()
    seconds = time.monotonic() - began
    print(
        f"{done / seconds:.0f} pages a second on {cpu / seconds:.1f} cores; "
        f"the last tenth ran at {rates[-1] / rates[0]:.0%} of the first"
    )


if __name__ == "__main__":
    main()

"""Crawls sites that need JavaScript, and gives the CPU time and memory of all processes.

`--peers` is a Python that has crawl4ai and scrapy-playwright. It needs Linux, and npm.
"""

import argparse
import ctypes
import os
import resource
import ssl
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import trustme

from tests.benchmarks.harness import megabytes, scratch_install
from tests.benchmarks.rendering import sites
from tests.support.installs import MANAGE
from tests.support.sites import Site

PR_SET_CHILD_SUBREAPER = 36
SITES = ["docsify", "react", "swagger"]
CRAWLERS = ["quaero", "crawl4ai", "crawl4ai-selector", "scrapy-playwright"]
OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1"}


def measure(command, env):
    """Returns the command's output, and a line of figures."""
    before, started, memory = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic(), []
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(command, env=env, stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                memory.append(megabytes(process))
            time.sleep(0.5)
        seconds = time.monotonic() - started
        with suppress(ChildProcessError):
            while os.wait():  # Browser processes that outlived their parents count too.
                pass
        output.seek(0)
        text = output.read()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    fifths = (memory[len(memory) * n // 5 : len(memory) * (n + 1) // 5] for n in range(5))
    peaks = " ".join(f"{max(fifth, default=0):.0f}" for fifth in fifths)
    return text, f"{cpu:5.1f} CPU s, {seconds:5.1f} s, peak MB in each fifth of the run: {peaks}"


def run_quaero(url, authority):
    with scratch_install() as install, authority.cert_pem.tempfile() as bundle:
        command = [sys.executable, MANAGE, "crawl", url, "--delay", "0"]
        _, figures = measure(command, install.env | {"QUAERO_CA_BUNDLE": bundle})
        documents = [row["content_markdown"] for row in install.json("export")]
    return "\n".join(documents), f"{figures}; {len(documents)} documents"


def run_peer(python, name, built, url):
    selector = built.selector if name.endswith("selector") else ""
    urls = [url + path for path in built.endings]
    command = [python, Path(__file__).with_name("peers.py"), name, selector, *urls]
    with tempfile.TemporaryDirectory() as folder:
        return measure(command, os.environ | OFFLINE | {"CRAWL4_AI_BASE_DIRECTORY": folder})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packages", type=Path, required=True, help="a folder for npm's packages")
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--sites", nargs="+", choices=SITES, default=SITES)
    parser.add_argument("--crawlers", nargs="+", choices=CRAWLERS)
    parser.add_argument("--pages", type=int, default=60)
    parser.add_argument("--tls", action="store_true", help="for Quaero alone")
    options = parser.parse_args()

    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    modules, authority = sites.install_packages(options.packages), trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    for name in options.sites:
        built = getattr(sites, name)(modules, options.pages)
        server = Site(built.routes, tls=context if options.tls else None)
        for crawler in options.crawlers or (CRAWLERS if options.peers else ["quaero"]):
            if crawler == "quaero":
                text, figures = run_quaero(server.url, authority)
            else:
                text, figures = run_peer(options.peers, crawler, built, server.url)
            whole = sum(ending in text for ending in built.endings.values())
            print(f"{name:8}{crawler:18}{whole}/{len(built.endings)} whole, {figures}", flush=True)
        server.close()


if __name__ == "__main__":
    main()

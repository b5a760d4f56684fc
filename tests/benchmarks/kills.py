"""Kills random processes during a crawl, and compares its documents with an undisturbed one's.

With `--rendered 1`, every page needs JavaScript, and Chromium's processes are among the victims.
"""

import statistics
from dataclasses import replace

from tests.benchmarks.harness import arguments, scratch_install
from tests.support import chaos
from tests.support.apps import app
from tests.support.sites import Site


def drawn_by_scripts(routes):
    """The same site, where each page is a shell that asks for its content."""
    shell = app("root.innerHTML = await (await fetch('?content')).text()")

    def answer(seen):
        path, _, wants_content = seen.path.partition("?")
        reply = routes["*"](replace(seen, path=path))
        return shell if isinstance(reply, str) and not wants_content else reply

    return routes | {"*": answer}


def main():
    options = arguments(__doc__, pages=2000, kills=100, seed=1, rendered=0)
    routes = chaos.tangled_site(options.pages, pause=0.05)
    server = Site(drawn_by_scripts(routes) if options.rendered else routes)
    with scratch_install(options.postgresql) as install:
        job_id = chaos.start_crawl(install, f"{server.url}/0", id="killed", concurrency=3)
        every = options.pages // options.kills * 3 // 4
        pauses = chaos.kill_at_random(install, server, job_id, options.kills, every, options.seed)
        job = install.wait_for_job(job_id)
        requests = len(server.requests)
        install.wait_for_job(
            chaos.start_crawl(install, f"{server.url}/0", id="calm", concurrency=32)
        )
        chaos.check_counters(install, job)
        assert chaos.documents(install, "killed") == chaos.documents(install, "calm")
    print(
        f"{len(pauses)} kills: {job['status']} with the same {job['progress']['added']} documents; "
        f"{requests} requests against {len(server.requests) - requests} undisturbed; "
        f"resumed after {statistics.median(pauses):.1f} s (median), {max(pauses):.1f} s at most"
    )


if __name__ == "__main__":
    main()

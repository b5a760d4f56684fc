"""Three crawls that a release leaves unfinished, and the site that they read.

The address is fixed, because stored URL rows are keyed by the hash of their URL.
"""

import threading

from tests.support.installs import kill_tree
from tests.support.sites import Reply, Site, page, redirect
from tests.support.waiting import wait_until

HOST, PORT = "127.0.10.1", 18010
CRAWLS = ("paused", "closing", "killed")
NAMES = ("assam", "bancha", "ceylon", "darjeeling", "earl-grey", "fukamushi")
FIRST = "{name} is picked in spring, withered on racks and rolled by hand before it is dried."
SECOND = "Brew {name} for three minutes. Use fresh water, warm the pot, and pour every last drop."


def routes(text, linked=NAMES):
    found = {}
    for crawl in CRAWLS:
        # A redirect sets the cookie without which the pages refuse.
        found[f"/{crawl}/"] = _gated(page(crawl, *linked), redirect(f"/{crawl}/", **_COOKIE))
        for name in NAMES:
            body = page(f"{crawl} {name}", text=text.format(name=f"{crawl} {name}"))
            found[f"/{crawl}/{name}"] = _gated(body, Reply("", 403))
    return found


_COOKIE = {"Set-Cookie": "visit=1; Path=/"}


def _gated(body, refusal):
    return lambda seen: body if "visit=1" in seen.headers.get("Cookie", "") else refusal


def serve():
    """The site as it is while the crawls are under way."""
    return Site(
        routes(SECOND) | {"/closing/": routes(SECOND, NAMES[:3])["/closing/"]}, HOST, port=PORT
    )


def leave_unfinished(install):
    """Returns the job of each crawl. Two are recrawls, which have read some rewritten pages."""
    site, release = serve(), threading.Event()
    final, site.routes = site.routes, routes(FIRST)

    def command(crawl):
        return "crawl", f"{site.url}/{crawl}/", "--id", crawl, "--delay", 0, "--concurrency", 1

    install.run(*command("paused"))
    install.run(*command("closing"))
    jobs = {}
    for crawl in CRAWLS:
        site.routes = final | {f"/{crawl}/{NAMES[3]}": lambda seen: release.wait(60) and None}
        process = install.start(*command(crawl))
        sql = f"""SELECT 1 FROM crawler_crawlurl JOIN jobs_job ON crawl_id = jobs_job.id
            WHERE definition_id = '{crawl}' AND status = 'running' AND outcome = 'stored'"""
        wait_until(lambda sql=sql: len(install.query(sql)) >= 3)
        wait_until(lambda: site.requests[-1].ended is None and NAMES[3] in site.paths[-1])
        jobs[crawl] = install.json("jobs", "list")[0]["id"]
        if crawl == "killed":
            kill_tree(process)
        else:
            install.run("jobs", "pause", jobs[crawl])
            process.wait(60)
    release.set()
    site.close()
    return jobs

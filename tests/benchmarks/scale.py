"""Times every page and route, and the heavy tasks, on a large install.

The install has 100,000 documents, 100,000 jobs, and 1,000,000 each of log and URL rows. Pages are
asked for in this process, while `quaero crawl` reads an endless loopback site. Tasks run as real
commands, while this process keeps writing and notes its longest wait.

    python -m tests.benchmarks.scale [--postgresql] [--fraction 0.1] [--only pages] [--match search]

It exits with 1 if a page takes over 200 ms at the 95th percentile, or a writer waits a second.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import django
import psutil

from tests.support.installs import Install
from tests.support.programs import Postgres
from tests.support.sites import Site, page

PAGE_LIMIT, WAIT_LIMIT = 0.2, 1.0
# Downloads, which take as long as they are large, and what is not a page.
SKIPPED = re.compile(r"documents/export|/log$|^/(signin|signout|admin/log(in|out))|docs$")
QUERIES = ["the", "the+list", '"of+the"', "list+-configuration", "con*", "{rare}", "the+{rare}"]
QUERIES += ["the&tag=tag3", "the&definition=site7&definition_id=site7", "{rare}&tag=tag3"]
VARIANTS = [
    *(f"{path}?q={query}" for path in ("/api/search", "/documents/") for query in QUERIES),
    *(f"/api/jobs?{query}" for query in ("status=failed", "search=x", "grouped=true")),
    *(f"/api/jobs?{query}" for query in ("offset=90000", "order_by=name", "source=crawl")),
    *(f"/api/documents?{query}" for query in ("tag=tag3", "definition_id=site7", "since=7d")),
    *(f"/api/documents?{query}" for query in ("offset=90000", "source_type=jira", "job_id=1")),
    "/api/jobs/{job}/logs?level=error",
    "/api/jobs/{job}/urls?outcome=failed",
    "/api/changes?definition_id=site0",
    "/jobs/?status=failed",
    "/jobs/?page=1500",
    "/documents/?tag=tag3",
    "/documents/?definition=site7",
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--postgresql", action="store_true", help="start a server and use it")
    parser.add_argument("--fraction", type=float, default=1, help="of the full size")
    parser.add_argument("--folder", type=Path, help="keep a SQLite install here, filled once")
    parser.add_argument("--only", choices=["pages", "tasks"])
    parser.add_argument("--match", default="", help="a regex that picks pages and tasks")
    parser.add_argument("--repeat", type=int, default=20, help="requests for each page")
    options = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        install = Install(options.folder or scratch / "data")
        if options.postgresql:
            server = Postgres()
            stack.callback(server.remove)
            install = Install(scratch / "data", f"{server.url}/postgres")
            install.env["QUAERO_SECRET_KEY"] = "only for this measurement"
        stack.callback(install.close)
        prepare(install, options.fraction)
        misses = time_pages(install, options) if options.only != "tasks" else []
        misses += time_tasks(install, scratch, options) if options.only != "pages" else []
    sys.exit(f"Over the limit: {', '.join(misses)}" if misses else 0)


def prepare(install, fraction):
    install.run("migrate")
    os.environ.update(install.env, DJANGO_SETTINGS_MODULE="quaero.settings")
    django.setup()
    from crawler.models import Document
    from tests.benchmarks import scale_data

    if not Document.objects.exists():
        scale_data.fill(fraction)


def largest_job():
    from jobs.models import Job

    return Job.objects.filter(definition_id="site0", parent=None).latest("pk").pk


def addresses():
    """Every route that takes no argument, or one of a kind that the install has."""
    from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
    from django.urls import get_resolver

    from crawler.models import DocumentVersion
    from tests.benchmarks.scale_data import WORDS

    document = DocumentVersion.objects.latest("pk").document_id
    known = {"jobs?": largest_job(), "documents?": document, r"[\w-]*definitions?": "site0"}
    for _, route, *_ in extract_views_from_urlpatterns(get_resolver().url_patterns):
        path = simplify_regex(route)
        for kind, value in known.items():
            path = re.sub(rf"(?<=/)({kind})/<[^>]+>", rf"\1/{value}", path)
        if "<" not in path and not SKIPPED.search(path):
            yield path
    yield from (path.format(job=largest_job(), rare=WORDS[5000]) for path in VARIANTS)


def time_pages(install, options):
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client

    client = Client(headers={"Host": "localhost"}, raise_request_exception=False)
    staff = {"is_staff": True, "is_superuser": True}
    client.force_login(User.objects.get_or_create(username="scale", defaults=staff)[0])
    site = Site({"*": lambda seen: page(seen.path, f"/{time.time_ns()}", f"/{time.time_ns()}")})
    crawl = install.start("crawl", site.url, "--delay", "0.05", "--max-pages", "0", "--id", "live")
    misses, queries = [], []
    print(f"{'p95 ms':>8} {'CPU ms':>8} {'queries':>8}  page")
    with connection.execute_wrapper(lambda run, *query: queries.append(1) or run(*query)):
        for path in filter(re.compile(options.match).search, dict.fromkeys(addresses())):
            status = client.get(path).status_code
            if status != 200 and status < 500:
                continue  # It takes only POST, or more arguments.
            queries.clear()
            times, cpu = [], time.process_time()
            for _ in range(options.repeat):
                started = time.perf_counter()
                client.get(path).getvalue()
                times.append(time.perf_counter() - started)
            cpu = (time.process_time() - cpu) / options.repeat
            p95 = sorted(times)[round(0.95 * len(times)) - 1]
            misses += [path] * (p95 > PAGE_LIMIT or status != 200)
            figures = f"{p95 * 1000:8.0f} {cpu * 1000:8.0f} {len(queries) // options.repeat:8}"
            print(f"{figures}  {path}" + f" answered {status}" * (status != 200), flush=True)
    print(f"Meanwhile the crawl read {len(site.paths):,} pages\n")
    crawl.terminate()
    crawl.wait()
    site.close()
    return misses


def time_tasks(install, scratch, options):
    def action(name, keys=""):
        return ["run", install.define(name, f'[[steps]]\naction = "{name}"\n{keys}')]

    def export(format):
        return ["export", "--format", format, "--output", scratch / format]

    tasks = {f"export {format}": export(format) for format in ("jsonl", "csv", "zip", "markdown")}
    tasks |= {
        "export markdown again": export("markdown"),
        "backup": ["backup", scratch / "backup"],
        "reindex": action("reindex"),
        "summarize": action("summarize", "max_documents = 5000"),
        "database maintenance": action("database_maintenance"),
        "delete a job": ["jobs", "delete", largest_job()],
        "delete documents": ["documents", "delete", "--definition", "site0"],
        "cleanup": action("cleanup", "age_threshold_days = 0\npurge_removed_documents = true"),
    }
    if options.postgresql:
        del tasks["backup"]  # That is pg_dump's job.
    misses = []
    print(f"{'seconds':>8} {'peak MB':>8} {'wait ms':>8}  task")
    for name in filter(re.compile(options.match).search, tasks):
        started, process = time.monotonic(), install.start(*tasks[name])
        memory, wait = watch(process)
        misses += [name] * (wait > WAIT_LIMIT or process.returncode != 0)
        figures = f"{time.monotonic() - started:8.1f} {memory / 1e6:8.0f} {wait * 1000:8.0f}"
        print(f"{figures}  {name}" + " failed" * (process.returncode != 0), flush=True)
    return misses


def watch(process):
    """The most memory that any one of its processes held, and the longest wait of a writer."""
    from tests.support.documents import write

    memory = wait = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            memory = max(memory, *(member.memory_info().rss for member in family))
        started = time.perf_counter()
        write("probe", f"Written at {started}", definition="probe")
        wait = max(wait, time.perf_counter() - started)
        time.sleep(0.1)
    return memory, wait


if __name__ == "__main__":
    main()

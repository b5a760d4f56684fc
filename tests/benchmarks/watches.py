"""Recrawls Django's manual with every page changed, with 50 watches and without.

Only the first `--matching` watches have a word that the manual uses. Then it copies those
changes until there are 100,000, and times the Changes screen.
"""

import os
import re
import shutil
import statistics
import time
from unittest.mock import patch

import django

from tests.benchmarks import crawl_race
from tests.benchmarks.harness import arguments, scratch_install
from tests.support.sites import Reply, Site

# The first matches on every page, and the others where a page's first paragraph has the word.
WORDS = """django quota price deprecated security cache session cookie token password admin model
    query index migration template form field view middleware signal logging email static upload
    timezone locale transaction database postgresql sqlite oracle mysql test async header redirect
    permission user group setting command fixture serializer sitemap feed csrf geometry widget
    validator""".split()  # noqa: SIM905
SCREENS = [
    "",
    "page=20",
    "matching=django",
    "matching=quota",
    "matching=security+release+-bug",
    "since=7d",
    "definition=manual",
    "tag=docs",
]


def main():
    options = arguments(__doc__, rounds=3, changes=100_000, matching=50)
    receiver = Site({"*": Reply("", 204)})
    with scratch_install(options.postgresql) as install:
        os.environ.update(install.env, DJANGO_SETTINGS_MODULE="quaero.settings")
        django.setup()
        folder = install.folder.parent / "manual"
        source = crawl_race.site_folder("python-django-doc")
        shutil.copytree(source, folder, ignore_dangling_symlinks=True)
        with (
            patch.object(crawl_race, "site_folder", lambda name: folder),
            crawl_race.serve(["manual"]) as urls,
        ):
            recrawl(install, folder, urls[0], receiver, options)
        if options.changes:
            time_the_screen(options.changes)


def recrawl(install, folder, url, receiver, options):
    from jobs.models import Job
    from quaero.models import Webhook
    from quaero.webhooks import store

    crawl = [
        "crawl",
        url,
        "--id",
        "manual",
        "--tag",
        "docs",
        "--delay",
        0,
        "--concurrency",
        16,
        "--include",
        r"\.html$",
    ]
    install.run(*crawl)
    for number, word in enumerate(WORDS):
        query = word if number < options.matching else f"{word}ology"
        store.create(word, receiver.url, matching=query, trusted=True)
    seconds = {False: [], True: []}
    for turn in range(2 * options.rounds):
        watched = turn % 4 in (1, 2)
        Webhook.objects.update(enabled=watched)
        release(folder, turn)
        started, cpu, before = time.monotonic(), sum(os.times()[2:4]), len(receiver.requests)
        [job] = install.json(*crawl)
        seconds[watched].append(time.monotonic() - started)
        row = Job.objects.get(pk=job["id"])
        print(
            f"{len(WORDS) * watched} watches: {job['progress']['changed']} pages changed, "
            f"{len(receiver.requests) - before} notices, {seconds[watched][-1]:.2f} s, "
            f"{sum(os.times()[2:4]) - cpu:.2f} CPU s; "
            f"the job took {(row.finished_at - row.started_at).total_seconds():.2f} s"
        )
    without, watched = map(statistics.median, seconds.values())
    print(f"medians: {without:.2f} s and {watched:.2f} s, {watched / without - 1:+.1%}")


def release(folder, number):
    """Gives each page a new version in its title, and new words in its first paragraph."""
    for page, path in enumerate(sorted(folder.rglob("*.html"))):
        html = re.sub(r"Django 3\.2\.\d+ doc", f"Django 3.2.{100 + number} doc", path.read_text())
        top, heading, rest = html.partition("</h1>\n<p>")
        rest = re.sub(r"^Revised \S+ ", "", rest)
        path.write_text(top + heading + f"Revised {number}/{page}. " * bool(heading) + rest)


def time_the_screen(count):
    from django.contrib.auth.models import User
    from django.test import Client

    from crawler.models import Edit

    changes = fill(count)
    print(f"{changes:,} changes with {Edit.objects.count():,} edits")
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.create_user("reader"))
    for query in SCREENS:
        times = []
        for _ in range(5):
            started = time.monotonic()
            reply = client.get(f"/changes/?{query}")
            times.append(time.monotonic() - started)
        assert reply.status_code == 200
        rows = reply.text.count('<article class="change">')
        print(f"/changes/?{query}: {rows} rows, median {statistics.median(times) * 1000:.0f} ms")


def fill(count):
    """Repeats the last run under other job ids, and returns how many changes have edits."""
    from django.db import transaction

    from crawler.models import Change, Edit
    from jobs import db

    job_id = Change.objects.latest("pk").job_id
    changes = list(Change.objects.filter(job_id=job_id).order_by("pk"))
    edits = list(Edit.objects.filter(change__job_id=job_id).order_by("pk"))
    places = [[change.pk for change in changes].index(edit.change_id) for edit in edits]
    while (total := Change.objects.exclude(kind="added").count()) < count:
        job_id += 1
        with transaction.atomic():
            for change in changes:
                change.job_id = job_id
            db.insert(changes)
            ids = list(Change.objects.filter(job_id=job_id).order_by("pk").values_list("pk"))
            for edit, place in zip(edits, places, strict=True):
                [edit.change_id] = ids[place]
                edit.signature = hash((edit.signature, job_id))
            db.insert(edits)
    return total


if __name__ == "__main__":
    main()

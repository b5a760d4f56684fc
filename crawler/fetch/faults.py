"""Charges a fetch task's crash or hang to a page or a crawl, so that it cannot repeat for ever.

A task names what it is working on: one row, or else a whole crawl. The rows that a blamed crawl
had claimed become suspects, and each is then committed alone, under its own name.
"""

from contextlib import suppress
from dataclasses import replace

from django.conf import settings
from django.db import transaction
from django.db.models import F

from crawler.fetch import ready
from crawler.models import Crawl, CrawlUrl, Kind, Notes
from jobs import steps
from jobs.errors import NotFound


def whole(crawl_id: int) -> int:
    """A crawl's name for `Delivery.blame`, where a row goes by its id."""
    return -crawl_id


def charge(token: str, blamed: int) -> None:
    claimed = CrawlUrl.objects.filter(token=token)
    if blamed > 0:
        for row in claimed.filter(pk=blamed):
            _note(row, replace(row.noted, deaths=row.noted.deaths + 1))
    elif blamed < 0:
        Crawl.objects.filter(pk=-blamed).update(faults=F("faults") + 1)
        # A crawl cannot go on without its robots.txt, so that row is never the one to fail.
        for row in claimed.exclude(kind=Kind.ROBOTS):
            if row.crawl_id == -blamed:
                _note(row, replace(row.noted, suspect=row.noted.suspect + 1))


def _note(row: CrawlUrl, notes: Notes) -> None:
    CrawlUrl.objects.filter(pk=row.pk).update(notes=notes.as_json())


def fail_hopeless() -> None:
    hopeless = ready.under_way().filter(faults__gte=settings.QUAERO.queue.max_receive)
    for crawl in hopeless.select_related("step"):
        with suppress(NotFound), transaction.atomic():
            job = steps.lock(crawl.step)
            if fresh := hopeless.select_related("step").filter(pk=crawl.pk).first():
                error = f"Its worker crashed or hung {fresh.faults} times; see the workers' output"
                steps.fail(job, fresh.step, error)

"""Who answers for a fetch task that crashes or hangs, so that no crawl can repeat that for ever.

A task names what it is working on: one row, or else a whole crawl. The rows that a blamed crawl
had in hand become suspects, and each is then committed alone, under its own name.
"""

from contextlib import suppress

from django.conf import settings
from django.db import transaction
from django.db.models import F

from crawler.fetch import ready
from crawler.models import Crawl, CrawlUrl, Kind
from jobs import steps
from jobs.errors import NotFound


def whole(crawl_id: int) -> int:
    """A crawl's name for `Delivery.blame`, where a row goes by its id."""
    return -crawl_id


def charge(token: str, blamed: int) -> None:
    claimed = CrawlUrl.objects.filter(token=token)
    if blamed > 0:
        _count(list(claimed.filter(pk=blamed)), "deaths")
    elif blamed < 0:
        Crawl.objects.filter(pk=-blamed).update(faults=F("faults") + 1)
        # A crawl cannot go on without its robots.txt, so it answers for that itself.
        in_hand = claimed.exclude(kind=Kind.ROBOTS)
        _count([row for row in in_hand if row.crawl_id == -blamed], "suspect")


def _count(rows: list[CrawlUrl], name: str) -> None:
    for row in rows:
        notes = (row.notes or {}) | {name: row.note(name) + 1}
        CrawlUrl.objects.filter(pk=row.pk).update(notes=notes)


def fail_hopeless() -> None:
    hopeless = ready.under_way().filter(faults__gte=settings.QUAERO.queue.max_receive)
    for crawl in hopeless.select_related("step"):
        with suppress(NotFound), transaction.atomic():
            job = steps.lock(crawl.step)
            if fresh := hopeless.select_related("step").filter(pk=crawl.pk).first():
                error = f"Its worker crashed or hung {fresh.faults} times; see the workers' output"
                steps.fail(job, fresh.step, error)

"""The frontier's chores, which the tick runs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import Count

from crawler.fetch import ready, task
from crawler.frontier import closing, discovery, rewrites
from crawler.frontier.plan import Plan
from crawler.frontier.transaction import ROBOTS_WAVE, Ledger
from crawler.models import Crawl, Outcome, Site
from jobs import db, steps
from jobs.db import batches
from jobs.errors import NotFound
from jobs.models import FINISHED, Job, Status
from jobs.queue import messages

JOBS_KEPT = 3
ROBOTS_LIFETIME = timedelta(hours=23)


@contextmanager
def _ledger(step: Job) -> Iterator[Ledger]:
    with transaction.atomic():
        job = steps.lock(step)
        crawl = Crawl.objects.select_related("step").get(step=step)
        ledger = Ledger(Plan(crawl.step, job), job, crawl)
        yield ledger
        ledger.close()


def keep_fetching() -> None:
    """Replaces fetch tasks that went missing, and adds some for a cluster that has joined."""
    if ready.fetching().exists():
        messages.enqueue_shared(task.PATH)


def settle_ended() -> bool:
    """Deals with the rewrites that a crawl was still holding when it was cut short."""
    ended = Crawl.objects.filter(settled=False, step__status__in=FINISHED)
    for crawl in ended.select_related("step")[:5]:
        with suppress(NotFound, Crawl.DoesNotExist), _ledger(crawl.step) as ledger:
            if ledger.step.is_finished:
                rewrites.drop_doubtful(ledger)
                rewrites.refuse_notices(ledger)
                if not rewrites.write_held(ledger):
                    closing.finish(ledger)
    return ended.exists()


def refresh_robots() -> None:
    """RFC 9309 lets rules stand for a day."""
    stale = Site.objects.filter(
        crawl__fetching=True,
        crawl__step__status=Status.RUNNING,
        robots_read_at__lt=db.now() - ROBOTS_LIFETIME,
        failure="",
    )
    for site in stale.select_related("crawl__step")[:20]:
        with suppress(NotFound, Crawl.DoesNotExist), _ledger(site.crawl.step) as ledger:
            row = ledger.rows.filter(key=discovery.robots_key(site.origin))
            place = {"url": f"{site.origin}/robots.txt", "origin": site.origin, "notes": None}
            ledger.reopen(row.exclude(outcome=Outcome.PENDING), wave=ROBOTS_WAVE, **place)


def prune() -> bool:
    """Keeps the URL rows of each definition's last few finished jobs."""
    finished = Crawl.objects.filter(settled=True, step__parent__status__in=FINISHED)
    counted = finished.values("step__definition_id").annotate(
        jobs=Count("step__parent", distinct=True)
    )
    crowded = counted.filter(jobs__gt=JOBS_KEPT).values_list("step__definition_id", flat=True)
    definitions = list(crowded[:20])
    for definition_id in definitions:
        crawls = finished.filter(step__definition_id=definition_id)
        jobs = list(
            crawls.order_by("step__parent").values_list("step__parent", flat=True).distinct()
        )
        for crawl in crawls.filter(step__parent__in=jobs[:-JOBS_KEPT][:20]):
            if batches.delete_some(crawl.urls.all(), 5000) == 5000:
                return True
            crawl.delete()
    return bool(definitions)

"""The frontier's chores, which the tick runs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db.models import Count

from crawler.frontier import closing, discovery
from crawler.frontier.closing import report, waiting
from crawler.frontier.plan import Plan
from crawler.frontier.transaction import ROBOTS_WAVE, CrawlTransaction, crawl_transaction
from crawler.models import Crawl, Outcome, Site
from jobs import db
from jobs.db import batches
from jobs.errors import NotFound
from jobs.models import FINISHED, Job, Status

JOBS_KEPT = 3
ROBOTS_LIFETIME = timedelta(hours=23)


def _plan_of(step: Job) -> Plan:
    assert step.parent is not None
    return Plan(step, step.parent)


def settle_ended() -> bool:
    """Deals with the pages that were still waiting when their crawl was cut short."""
    ended = Crawl.objects.filter(settled=False, step__status__in=FINISHED)
    for crawl in ended.select_related("step__parent")[:5]:
        with suppress(NotFound):
            _settle(_plan_of(crawl.step))
    return ended.exists()


def _settle(plan: Plan) -> None:
    """Only a crawl that timed out writes them, or a site too large for its timeout would never
    be updated. Even that one may not overwrite what a later run has stored."""

    @contextmanager
    def begin() -> Iterator[CrawlTransaction]:
        with batches.turn(), crawl_transaction(plan) as tx:
            if not tx.step.is_finished:
                raise NotFound("The job was taken up again")
            later = Crawl.objects.filter(
                step__definition_id=tx.step.definition_id, pk__gt=tx.crawl.pk
            )
            if tx.job.seconds_left is None or tx.job.seconds_left > 0 or later.exists():
                waiting.drop(tx, waiting.CUT_SHORT)
            yield tx

    with begin() as tx:
        any_waiting = waiting.rows(tx).exists()
    if any_waiting:
        closing.write_waiting(begin)
    with begin() as tx:
        report.finish(tx)


def refresh_robots() -> None:
    """RFC 9309 lets rules stand for a day."""
    stale = Site.objects.filter(
        crawl__fetching=True,
        crawl__step__status=Status.RUNNING,
        robots_read_at__lt=db.now() - ROBOTS_LIFETIME,
        failure="",
    )
    for site in stale.select_related("crawl__step__parent")[:20]:
        with suppress(NotFound), crawl_transaction(_plan_of(site.crawl.step)) as tx:
            row = tx.rows.filter(key=discovery.robots_key(site.origin))
            place = {"url": f"{site.origin}/robots.txt", "origin": site.origin, "notes": None}
            tx.reopen(row.exclude(outcome=Outcome.PENDING), wave=ROBOTS_WAVE, **place)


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

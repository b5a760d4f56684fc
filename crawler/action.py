"""The `crawl` action. It seeds the frontier, waits for the fetch tasks, and closes the crawl."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from crawler.config import CrawlConfig
from crawler.documents import removals
from crawler.fetch import faults, task
from crawler.frontier import closing, discovery
from crawler.frontier.closing import rechecks
from crawler.frontier.discovery import Link
from crawler.frontier.plan import Plan
from crawler.frontier.transaction import ROBOTS_WAVE, CrawlTransaction, crawl_transaction
from crawler.models import Collection, Crawl, CrawlUrl, Kind, Notes, Outcome
from crawler.policy.codes import Code
from jobs import db, steps
from jobs.actions import Action, Done, Result, Waiting
from jobs.db import batches
from jobs.errors import Conflict
from jobs.execution import Context
from jobs.models import Job, Status
from jobs.outbound.errors import Interrupted
from jobs.queue import messages

CrawlContext = Context[CrawlConfig]


class CrawlAction(Action[CrawlConfig]):
    config_model = CrawlConfig

    def run(self, context: CrawlContext) -> Result:
        config = context.config
        if config.credentials:
            config.credentials.check(config.named_urls())
        plan = Plan(context.step, context.job)

        @contextmanager
        def begin() -> Iterator[CrawlTransaction]:
            if context.delivery.stopping():
                raise Interrupted
            context.delivery.allow(self.deadline)
            with batches.turn(), crawl_transaction(plan, context.delivery) as tx:
                # The crawl may have been cut short, and taken up again.
                tx.crawl.settled, tx.crawl.faults = False, 0
                yield tx
                if tx.crawl.fetching:
                    messages.enqueue_shared(task.PATH)
                context.delivery.note_progress()

        if not Crawl.objects.filter(step=context.step).exists():
            with context.commit():
                _create_crawl(context)
                with begin() as tx:
                    _seed(tx)
            return Waiting()
        return Done() if closing.close(begin) else Waiting()

    def release(self, token: str, blamed: int) -> None:
        faults.charge(token, blamed)
        CrawlUrl.objects.filter(token=token).update(token=None)

    def dead(self) -> list[dict[str, Any]]:
        rows = CrawlUrl.objects.filter(code=Code.DEAD).order_by("pk")
        found = rows.values_list("pk", "crawl__step__parent", "url", "reason")
        return [dict(zip(("id", "job_id", "name", "error"), row, strict=True)) for row in found]

    def retry(self, step: Job, item: int | None = None) -> bool:
        crawl = Crawl.objects.filter(step=step).first()
        if crawl is None:
            return False
        if step.status == Status.RUNNING and not crawl.fetching:
            raise Conflict(f"Job {step.root_id} is closing its crawl; retry once that has ended")
        with crawl_transaction(Plan(step, steps.lock(step))) as tx:
            return _reopen_failed(tx, item)

    def purge(self, step_ids: list[int]) -> None:
        batches.delete_all(CrawlUrl.objects.filter(crawl__in=step_ids), 5000)
        Crawl.objects.filter(pk__in=step_ids).delete()


def _reopen_failed(tx: CrawlTransaction, item: int | None) -> bool:
    failed = tx.rows.filter(outcome=Outcome.FAILED)
    failed = failed.filter(pk=item) if item else failed.exclude(kind=Kind.ROBOTS)
    # That the usual sitemap does not exist is no failure.
    if not tx.reopen(failed.exclude(kind=Kind.SITEMAP, code=Code.GONE), notes=None):
        return False
    # A site that was given up starts again from its robots.txt.
    for site in tx.sites.values():
        place = {"url": f"{site.origin}/robots.txt", "origin": site.origin}
        robots = tx.rows.filter(key=discovery.robots_key(site.origin), token=None)
        if site.failure and tx.reopen(robots, wave=ROBOTS_WAVE, notes=None, **place):
            tx.crawl.sites.filter(pk=site.pk).update(failure="", robots_read_at=None)
    tx.crawl.fetching, tx.crawl.settled = True, False
    # Later runs may have added documents.
    tx.crawl.known = removals.present(tx.step.definition_id).count()
    tx.progress["notes"] = []
    return True


def _create_crawl(context: CrawlContext) -> None:
    step = context.step
    if step.progress:  # It is retried after its rows were pruned, and so starts over.
        step.change(progress={})
    names = {"definition_id": step.definition_id, "step": step.name}
    collection = Collection.objects.filter(**names).first() or Collection(**names)
    collection.runs += 1
    collection.keep_removed = context.config.keep_removed
    collection.save()
    known = removals.present(step.definition_id).count()
    Crawl.objects.create(step=step, run=collection.runs, known=known, began_at=db.now())


def _seed(tx: CrawlTransaction) -> None:
    tx.crawl.wave = tx.wave_of(1)
    if tx.crawl.known:
        rechecks.choose_spot_checks(tx)
    starts = enumerate(tx.plan.config.starts)
    discovery.add_links(tx, [Link(url, 1, "", Kind.START, Notes(start=n)) for n, url in starts])

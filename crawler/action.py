"""The `crawl` action. It seeds the frontier, waits for the fetch tasks, and closes the crawl."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from crawler.config import CrawlConfig
from crawler.documents import removals
from crawler.fetch import faults, task
from crawler.frontier import closing, discovery, evidence
from crawler.frontier.discovery import Link
from crawler.frontier.plan import Plan
from crawler.frontier.transaction import ROBOTS_WAVE, Ledger
from crawler.models import Collection, Crawl, CrawlUrl, Kind, Outcome
from jobs import db, steps
from jobs.actions import Action, Continue, Done, Result, StepFailed, Waiting
from jobs.db import batches
from jobs.db.batches import batched
from jobs.errors import Conflict
from jobs.execution import Context
from jobs.models import Job, Status
from jobs.queue import messages

CrawlContext = Context[CrawlConfig]


class CrawlAction(Action[CrawlConfig]):
    config_model = CrawlConfig

    def run(self, context: CrawlContext) -> Result:
        config = context.config
        if config.credentials:
            config.credentials.check([*config.starts, *config.named_urls()])
        plan = Plan(context.step, context.job)
        while not context.should_yield:
            with batches.turn(), _ledger(context, plan) as ledger:
                phase = context.checkpoint.get("phase", 0)
                if not ledger.crawl.fetching:
                    phase = closing.advance(ledger, phase)
                    context.save_checkpoint({"phase": phase})
                if ledger.crawl.fetching:
                    messages.enqueue_shared(task.PATH)
                    return Waiting()
            if phase == len(closing.BEFORE_REMOVALS):
                return _conclude(context, plan, ledger)
        return Continue(context.checkpoint)

    def release(self, token: str, blamed: int) -> None:
        faults.charge(token, blamed)
        CrawlUrl.objects.filter(token=token).update(token=None)

    def dead(self) -> list[dict[str, Any]]:
        rows = CrawlUrl.objects.filter(code="dead").order_by("pk")
        found = rows.values_list("pk", "crawl__step__parent", "url", "reason")
        return [dict(zip(("id", "job_id", "name", "error"), row, strict=True)) for row in found]

    def retry(self, step: Job, item: int | None = None) -> bool:
        crawl = Crawl.objects.filter(step=step).first()
        if crawl is None:
            return False
        if step.status == Status.RUNNING and not crawl.fetching:
            raise Conflict(f"Job {step.root_id} is closing its crawl; retry once that has ended")
        crawl.step = step
        job = steps.lock(step)
        ledger = Ledger(Plan(step, job), job, crawl)
        failed = ledger.rows.filter(outcome=Outcome.FAILED)
        failed = failed.filter(pk=item) if item else failed.exclude(kind=Kind.ROBOTS)
        if not ledger.reopen(failed, notes=None):
            return False
        # A site that was given up starts again from its robots.txt.
        for site in ledger.sites.values():
            place = {"url": f"{site.origin}/robots.txt", "origin": site.origin}
            robots = ledger.rows.filter(key=discovery.robots_key(site.origin), token=None)
            if site.failure and ledger.reopen(robots, wave=ROBOTS_WAVE, notes=None, **place):
                crawl.sites.filter(pk=site.pk).update(failure="", robots_read_at=None)
        crawl.fetching, crawl.settled = True, False
        # Later runs may have added documents.
        crawl.known = removals.present(step.definition_id).count()
        step.change(checkpoint={})
        ledger.progress["notes"] = []
        ledger.close()
        return True

    def purge(self, step_ids: list[int]) -> None:
        batches.delete_all(CrawlUrl.objects.filter(crawl__in=step_ids), 5000)
        Crawl.objects.filter(pk__in=step_ids).delete()


@contextmanager
def _ledger(context: CrawlContext, plan: Plan) -> Iterator[Ledger]:
    with context.commit():
        crawl = Crawl.objects.filter(step=context.step).first()
        is_new, crawl = crawl is None, crawl or _new_crawl(context)
        crawl.step = context.step
        ledger = Ledger(plan, context.job, crawl)
        crawl.settled, crawl.faults = False, 0  # It may have been cut short, and taken up again.
        if is_new:
            _seed(ledger)
        yield ledger
        ledger.close()


def _new_crawl(context: CrawlContext) -> Crawl:
    step = context.step
    if step.progress:  # It is retried after its rows were pruned, and so starts over.
        step.change(progress={}, checkpoint={})
    names = {"definition_id": step.definition_id, "step": step.name}
    collection = Collection.objects.filter(**names).first() or Collection(**names)
    collection.runs += 1
    collection.keep_removed = context.config.keep_removed
    collection.save()
    known = removals.present(step.definition_id).count()
    return Crawl.objects.create(step=step, run=collection.runs, known=known, began_at=db.now())


def _seed(ledger: Ledger) -> None:
    ledger.crawl.wave = ledger.wave_of(1)
    starts = ledger.plan.config.starts
    discovery.add_links(ledger, [Link(url, 1, kind=Kind.START) for url in starts])


def _conclude(context: CrawlContext, plan: Plan, ledger: Ledger) -> Result:
    """Removals are worked out without the lock, as nothing else changes the frontier now."""
    if error := closing.unread_start(ledger):
        with _ledger(context, plan) as ledger:
            closing.finish(ledger)
        raise StepFailed(error)
    reasons = evidence.gone(ledger) if ledger.crawl.known else {}
    hold = removals.is_too_many(plan.author, reasons, ledger.crawl.began_at)
    held, keep = 0, plan.config.keep_removed
    for ids in batched(reasons, removals.BATCH):
        with batches.turn(), _ledger(context, plan) as ledger:
            batch = {pk: removals.Finding(removals.Evidence.GONE, reasons[pk]) for pk in ids}
            counts = removals.apply(batch, context.job.pk, too_many=hold, keep=keep)
            ledger.counts["removed"] += counts["removed"]
            held += counts["held"]
            context.delivery.note_progress()
        context.delivery.allow(CrawlAction.deadline)
    with _ledger(context, plan) as ledger:
        ledger.counts["held"] = held
        closing.sum_up(ledger)
    return Done()

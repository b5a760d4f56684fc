"""One transaction's changes to a crawl. Every outcome passes through here, so counters add up."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from django.db import DataError, connection, transaction
from django.db.models import Count, F, Min, QuerySet
from django.db.models.functions import Greatest

from crawler.frontier.plan import Plan
from crawler.models import Collection, Crawl, CrawlUrl, Notes, Outcome, Site
from crawler.models.frontier import PAGE_KINDS
from jobs import db, logs, queries, steps
from jobs.db import ordered
from jobs.errors import NotFound
from jobs.models import Job, JobDefinition, JobLog
from jobs.queue.delivery import Delivery
from jobs.utils.text import storable

ROBOTS_WAVE = -1
UNSTORABLE = (DataError, UnicodeError)
REFUSED_BY_DATABASE = "The database refused this page"
COUNTERS = {
    Outcome.PENDING: "pending_urls",
    Outcome.STORED: "completed_urls",
    Outcome.UNCHANGED: "completed_urls",
    Outcome.SKIPPED: "skipped_urls",
    Outcome.FAILED: "failed_urls",
}
_NUMBERS = ["total_urls", *dict.fromkeys(COUNTERS.values())]
_NUMBERS += ["added", "changed", "unchanged", "removed", "held", "requests", "downloaded_bytes"]


@contextmanager
def crawl_transaction(
    plan: Plan, delivery: Delivery | None = None, *, lock_later: bool = False
) -> Iterator["CrawlTransaction"]:
    """Locks the crawl's job. Raises `NotFound`, or `Lapsed` if the delivery is no longer ours.

    With `lock_later`, the caller first writes what is its own alone, side by side with other
    transactions, and calls `lock` before it changes anything that the crawl's tasks share.
    """
    with transaction.atomic(), ordered.written_last():
        # SQLite has one writer anyway.
        tx = CrawlTransaction(plan, delivery, lock_later and connection.vendor != "sqlite")
        yield tx
        tx.lock()
        tx.close()


class CrawlTransaction:
    """Get one from `crawl_transaction`."""

    def __init__(self, plan: Plan, delivery: Delivery | None, lock_later: bool) -> None:
        self.plan, self.rules = plan, plan.rules
        self.now = db.now()
        self.counts: Counter[str] = Counter()
        self.progress: dict[str, Any] = {}
        self.failure = ""  # Set it to fail the step.
        self._delivery, self.is_locked = delivery, False
        self._stored_counts: dict[str, int] = {}
        self._logs: list[JobLog] = []
        self._settled: dict[tuple[str, str, str, int | None], list[int]] = defaultdict(list)
        if lock_later:
            self._read(queries.get_job(plan.step.root_id))
        else:
            self.lock()

    def lock(self) -> None:
        """Waits for the job's lock, and reads afresh the crawl's state and counters."""
        if not self.is_locked:
            self.flush()
            job = steps.lock(self.plan.step)
            if self._delivery:
                self._delivery.hold()
            self.is_locked = True
            self._read(job)

    def _read(self, job: Job) -> None:
        crawl = Crawl.objects.select_related("step").filter(pk=self.plan.step.pk).first()
        if crawl is None:
            raise NotFound(f"Job {job.pk} has no crawl")
        self.job, self.crawl, self.step = job, crawl, crawl.step
        # What this transaction has counted so far stays on top of what is stored now.
        self.counts.subtract(self._stored_counts)
        self._stored_counts = {name: self.step.progress.get(name, 0) for name in _NUMBERS}
        self.counts.update(self._stored_counts)
        vars(self).pop("sites", None)
        self.update_scope()
        self._before = self._state()

    @property
    def rows(self) -> QuerySet[CrawlUrl]:
        return CrawlUrl.objects.filter(crawl_id=self.crawl.pk)

    @property
    def pending(self) -> QuerySet[CrawlUrl]:
        return self.rows.filter(outcome=Outcome.PENDING)

    @property
    def rows_of_other_runs(self) -> QuerySet[CrawlUrl]:
        """Those of the definition's last few jobs, which are all that is kept."""
        crawls = Crawl.objects.filter(step__definition_id=self.step.definition_id)
        return CrawlUrl.objects.filter(crawl__in=crawls.exclude(step__parent=self.job))

    @cached_property
    def sites(self) -> dict[str, Site]:
        return {site.origin: site for site in self.crawl.sites.defer("robots")}

    @cached_property
    def collection(self) -> Collection:
        return Collection.objects.get(definition_id=self.step.definition_id, step=self.step.name)

    @cached_property
    def is_current(self) -> bool:
        """False for a rerun by an older definition, which cannot say what is covered now."""
        specs = JobDefinition.objects.filter(pk=self.step.definition_id).values_list("spec")
        return any(spec["steps"] == self.job.snapshot["steps"] for (spec,) in specs)

    def update_scope(self) -> None:
        self.rules.scope.folders = tuple(sorted(self.crawl.folders, key=self.crawl.folders.get))

    def write_notes(self, row: CrawlUrl, notes: Notes, **fields: Any) -> None:
        row.notes = notes.as_json()
        CrawlUrl.objects.filter(pk=row.pk).update(notes=row.notes, **fields)

    def ask_again(self, row: CrawlUrl, notes: Notes, **fields: Any) -> None:
        """Gives up the claim on a row, and leaves it pending."""
        self.write_notes(row, notes, token=None, **fields)

    def log(self, level: str, message: str) -> None:
        self._logs.append(logs.entry(self.step, level, message))

    def note(self, message: str) -> None:
        """Something that whoever ran the job should read."""
        notes = self.progress.get("notes", self.step.progress.get("notes", []))
        if message not in notes and len(notes) < 20:
            self.progress["notes"] = [*notes, storable(message)]
            self.log("warn", message)

    def add(self, rows: list[CrawlUrl]) -> None:
        for row in rows:
            row.crawl_id = self.crawl.pk
            if row.is_page:
                self.counts["total_urls"] += 1
                self.counts[COUNTERS[Outcome(row.outcome)]] += 1
        db.insert(rows)

    def settle(
        self, row: CrawlUrl, outcome: str, code: str, reason: str, status: int | None = None
    ) -> None:
        """Gives a row its outcome, which is written by the next `flush`."""
        self._settled[outcome, code, storable(reason, 1000), status].append(row.pk)
        if row.is_page:
            self._count(row.outcome, outcome, 1)
        row.outcome = outcome

    def flush(self) -> None:
        for (outcome, code, reason, status), ids in self._settled.items():
            fields = {"outcome": outcome, "code": code, "reason": reason, "status_code": status}
            CrawlUrl.objects.filter(pk__in=ids).update(token=None, **fields)
        self._settled.clear()

    def move(
        self,
        rows: QuerySet[CrawlUrl],
        outcome: str,
        code: str = "",
        reason: str = "",
        **fields: Any,
    ) -> int:
        """Gives any rows another outcome, at once."""
        self.flush()
        pages = rows.filter(kind__in=PAGE_KINDS).order_by()
        for before, count in pages.values_list("outcome").annotate(Count("pk")):
            self._count(before, outcome, count)
        return rows.update(outcome=outcome, code=code, reason=storable(reason, 1000), **fields)

    def reopen(self, rows: QuerySet[CrawlUrl], **fields: Any) -> int:
        fields.setdefault("wave", Greatest(F("wave"), self.crawl.wave))
        return self.move(rows, Outcome.PENDING, status_code=None, not_before=None, **fields)

    def _count(self, before: str, after: str, count: int) -> None:
        self.counts[COUNTERS[Outcome(before)]] -= count
        self.counts[COUNTERS[Outcome(after)]] += count

    def wave_of(self, depth: int) -> int:
        """Depths go in order, unless the pages will not all fit and age must decide instead."""
        crowded = 0 < self.plan.config.max_pages <= self.crawl.known
        return depth if self.rules.depth_limit and not crowded else 0

    def limit_reached(self) -> str:
        limit = self.plan.config.max_pages
        if limit and self.counts["completed_urls"] >= limit:
            return f"The crawl reached max_pages = {limit}"
        # Pages that are never stored must not keep a crawl going for ever either.
        if limit and self.counts["requests"] >= (most := 10 * limit + 1000):
            return f"The crawl made {most} requests, the most that max_pages = {limit} allows"
        return ""

    def close(self) -> None:
        """Writes outcomes, counters and the log, and wakes the step if the frontier is empty."""
        self.flush()
        drained = self.crawl.fetching and not self._find_wave()
        if drained:
            self.crawl.fetching = False
        if self._state() != self._before:
            self.crawl.save()
        logs.write_all(self._logs)
        progress = {"current_url": ""} | self.step.progress | dict(self.counts) | self.progress
        if progress != self.step.progress:
            steps.report(self.job, self.step, progress)
        if self.failure and self.job.is_active:
            steps.fail(self.job, self.step, self.failure)
        elif drained and self.job.is_active:
            steps.wake(self.step)

    def _find_wave(self) -> bool:
        if self.limit_reached():
            return self.pending.filter(token__isnull=False, kind__in=PAGE_KINDS).exists()
        if self.pending.filter(wave=self.crawl.wave).exists():
            return True
        wave = self.pending.filter(wave__gt=ROBOTS_WAVE).aggregate(wave=Min("wave"))["wave"]
        self.crawl.wave = wave or 0
        return wave is not None

    def _state(self) -> str:
        return repr([getattr(self.crawl, field.attname) for field in Crawl._meta.concrete_fields])

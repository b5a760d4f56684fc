"""The `cleanup` action: deletes old jobs and, if asked, documents that were removed long ago."""

from collections import Counter
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import Field, field_validator

from crawler.documents import store
from crawler.maintenance import archive
from crawler.models import CrawlUrl, Document
from crawler.models.frontier import PAGE_KINDS
from jobs import lifecycle
from jobs.actions import Action, Continue, Done, Result
from jobs.db import batches
from jobs.definitions.options import CommaSeparated, Options
from jobs.execution import Context
from jobs.models import FINISHED, Job, JobLog

ROWS_AT_ONCE = 400
URLS_AT_ONCE = 20_000  # Large crawls go a few at a time, so that a cancel is soon noticed.
DOCUMENTS_AT_ONCE = 100

Ending = Literal["completed", "failed", "cancelled", "skipped", "all"]


class CleanupConfig(Options):
    age_threshold_days: float = Field(30, ge=0, le=36_500, strict=True)
    """How long ago a job must have ended, or a document have been removed."""
    status_filter: Annotated[list[Ending], Field(min_length=1), CommaSeparated] = ["completed"]
    dry_run: bool = False
    """Only count what would go."""
    archive: bool | str = False
    """A .jsonl file in the data folder, to which jobs are added first. True picks a name."""
    purge_removed_documents: bool = False
    """Also delete removed documents for good, with their versions."""

    @field_validator("archive")
    @classmethod
    def _check_archive(cls, value: bool | str) -> bool | str:
        if value and isinstance(value, str):
            path = PurePosixPath(value)
            if path.is_absolute() or ".." in path.parts or path.suffix != ".jsonl":
                raise ValueError('name a .jsonl file inside the data folder, like "old/jobs.jsonl"')
        return value


class Cleanup(Action[CleanupConfig]):
    config_model = CleanupConfig
    deadline = 3600  # One job may have millions of rows.

    def run(self, context: Context[CleanupConfig]) -> Result:
        config = context.config
        assert context.step.started_at
        cutoff = context.step.started_at - timedelta(days=config.age_threshold_days)
        while _clean_jobs(context, cutoff) or _purge_documents(context, cutoff):
            if context.should_yield:
                return Continue(context.checkpoint)
        tally = context.step.tally() or "nothing is old enough"
        context.log.info(f"{'Dry run' if config.dry_run else 'Cleaned up'}: {tally}")
        return Done({"dry_run": config.dry_run})


def _next_jobs(config: CleanupConfig, cutoff: datetime, after: int) -> tuple[list[Job], int]:
    """The old jobs among the next few ids, and the last id that this accounts for."""
    statuses = FINISHED if "all" in config.status_filter else config.status_filter
    # By id alone. Given the statuses, SQLite would sort every job again for each batch.
    rows = Job.objects.filter(pk__gt=after).order_by("pk").select_related("started_by")
    rows = rows.defer("snapshot", "checkpoint")
    jobs, urls = [], 0
    for job in rows[:ROWS_AT_ONCE]:
        after = job.pk
        old = job.status in statuses and job.finished_at and job.finished_at < cutoff
        # A job that is waiting for its pre-job has yet to read how that ended.
        awaited = job.started_by and job.started_by.is_active
        if old and not job.parent_id and not awaited:
            jobs.append(job)
            if (urls := urls + job.progress.get("total_urls", 0)) > URLS_AT_ONCE:
                break
    return jobs, after


def _clean_jobs(context: Context[CleanupConfig], cutoff: datetime) -> bool:
    """Does one batch. False if none were left."""
    config, state = context.config, context.checkpoint
    # A batch is archived and counted first and deleted next, so that a crash loses nothing.
    with batches.turn():
        lifecycle.delete_finished(state.get("counted", []))
    jobs, reached = _next_jobs(config, cutoff, state.get("job", 0))
    if reached == state.get("job", 0):
        return False
    if config.archive and not config.dry_run and jobs:
        name = f"archives/jobs-{context.job.pk}.jsonl" if config.archive is True else config.archive
        _archive(context, name, jobs)
    ids = [job.pk for job in jobs]
    steps = list(Job.objects.filter(parent__in=ids).values_list("pk", flat=True))
    counts = Counter(
        jobs=len(ids),
        steps=len(steps),
        logs=JobLog.objects.filter(root__in=ids).count(),
        urls=CrawlUrl.objects.filter(crawl__in=steps, kind__in=PAGE_KINDS).count(),
    )
    _record(context, counts, job=reached, counted=[] if config.dry_run else ids, archive_at=None)
    return True


def _archive(context: Context[CleanupConfig], name: str, jobs: list[Job]) -> None:
    path = archive.locate(name)
    # Noted first, so that after a crash the batch's lines are found and not written again.
    if (start := context.checkpoint.get("archive_at")) is None:
        start = archive.end_of(path)
        with context.commit():
            context.save_checkpoint(context.checkpoint | {"archive_at": start})
            context.report(archive=name)
    archive.append(path, jobs, start)


def _purge_documents(context: Context[CleanupConfig], cutoff: datetime) -> bool:
    config = context.config
    if not config.purge_removed_documents:
        return False
    old = Document.objects.filter(removed_at__lt=cutoff).order_by("pk")
    left = old.filter(pk__gt=context.checkpoint.get("document", 0))
    ids = list(left.values_list("pk", flat=True)[:DOCUMENTS_AT_ONCE])
    if not ids:
        return False
    with batches.turn(), context.commit():
        count = len(ids) if config.dry_run else store.purge(ids)
        _record(context, Counter(documents=count), document=ids[-1])
    return True


def _record(context: Context[CleanupConfig], counts: Counter[str], **reached: object) -> None:
    with context.commit():
        context.save_checkpoint(context.checkpoint | reached)
        so_far, named = context.step.progress, _named(counts, context.config)
        context.report(**{name: so_far.get(name, 0) + count for name, count in named.items()})


def _named(counts: Counter[str], config: CleanupConfig) -> dict[str, int]:
    ending = "to_delete" if config.dry_run else "deleted"
    return {f"{name}_{ending}": count for name, count in counts.items()}

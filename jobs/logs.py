"""Writing and reading job logs."""

import threading
import time

from django.db import IntegrityError
from django.db.models import Count, QuerySet

from jobs import db
from jobs.errors import Refused
from jobs.models import Job, JobLog, Level
from jobs.utils.text import storable

BATCH_SIZE = 100
BATCH_SECONDS = 0.7  # Checked four times a second, so that no entry waits over one.
_SPELLINGS = {"warning": "warn", "err": "error"}


def entry(job: Job, level: str, message: str) -> JobLog:
    return JobLog(job_id=job.pk, root_id=job.root_id, level=level, message=storable(message, 4000))


def write(job: Job, level: str, message: str) -> None:
    """Writes one entry now, as part of the caller's transaction."""
    entry(job, level, message).save()


def write_all(entries: list[JobLog]) -> None:
    JobLog.objects.bulk_create(entries, batch_size=BATCH_SIZE)


class Logger:
    """An executor's log, written in batches."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._entries: list[JobLog] = []
        self._since = 0.0
        self._lock = threading.Lock()

    def debug(self, message: str) -> None:
        self._add(Level.DEBUG, message)

    def info(self, message: str) -> None:
        self._add(Level.INFO, message)

    def warn(self, message: str) -> None:
        self._add(Level.WARN, message)

    def error(self, message: str) -> None:
        self._add(Level.ERROR, message)

    def _add(self, level: str, message: str) -> None:
        with self._lock:
            if not self._entries:
                self._since = time.monotonic()
            self._entries.append(entry(self._job, level, message))
        if len(self._entries) >= BATCH_SIZE:
            self.flush()

    def flush_if_due(self) -> None:
        if self._entries and time.monotonic() - self._since >= BATCH_SECONDS:
            self.flush()

    def flush(self) -> None:
        with self._lock:
            entries, self._entries = self._entries, []
        try:
            write_all(entries)
        except db.OUTAGE:
            with self._lock:
                self._entries[:0] = entries
            raise
        except IntegrityError:
            if Job.objects.filter(pk=self._job.pk).exists():
                raise


def of_tree(job: Job, levels: str = "") -> QuerySet[JobLog]:
    """The entries of a job and its steps, oldest first. `levels` is a comma-separated list."""
    entries = JobLog.objects.filter(root_id=job.root_id).order_by("pk")
    if job.parent_id:
        entries = entries.filter(job=job)
    names = {_SPELLINGS.get(name, name) for name in levels.lower().replace(",", " ").split()}
    if unknown := names - {*Level.values, "all"}:
        raise Refused(f"Unknown level {min(unknown)!r}; use {', '.join(Level.values)}")
    return entries.filter(level__in=names) if names and "all" not in names else entries


def counts(job: Job) -> dict[str, int]:
    found = dict(of_tree(job).order_by().values_list("level").annotate(Count("pk")))
    return {level: found.get(level, 0) for level in Level.values}

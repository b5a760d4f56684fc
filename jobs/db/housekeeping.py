"""Chores that keep the disk from filling. Each does a little, and says whether more remains."""

from datetime import timedelta

from django.db import connection

from jobs import db
from jobs.db import batches, sqlite
from jobs.models import Job, JobLog, Status

LOGS_KEPT = timedelta(days=30)
BATCH = 5000
PAGES = 1250  # 20 MB


def prune_logs() -> bool:
    return (
        batches.delete_some(JobLog.objects.filter(created_at__lt=db.now() - LOGS_KEPT), BATCH) > 0
    )


def write_back() -> None:
    """Moves SQLite's log into its file while jobs run, so that no worker stops to do it."""
    if connection.vendor == "sqlite" and Job.objects.filter(status=Status.RUNNING).exists():
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")


def shrink_database(least_free: int = PAGES) -> bool:
    """Gives SQLite's free pages back to the disk."""
    if connection.vendor != "sqlite":
        return False
    with connection.cursor() as cursor:
        before = cursor.execute("PRAGMA freelist_count").fetchone()[0]
        if before < least_free:
            return False
        # The pragma frees one page for each step, and only a script runs them all.
        script = f"PRAGMA incremental_vacuum({PAGES})"
        sqlite.keep_trying(connection, lambda: connection.connection.executescript(script))
        return bool(cursor.execute("PRAGMA freelist_count").fetchone()[0] < before)

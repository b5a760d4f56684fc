"""Small helpers for sharing one database among many processes and machines."""

import time
from datetime import datetime
from typing import Any

from django.db import InterfaceError, OperationalError, connection
from django.db.models import QuerySet
from django.utils import timezone

# The database is down, locked or full: nobody's fault, and worth trying again.
OUTAGE = (OperationalError, InterfaceError)
_SIZE = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgresql": "SELECT pg_database_size(current_database())",
}


def now() -> datetime:
    """The database's clock, on which all machines agree."""
    if connection.vendor == "sqlite":
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        moment: datetime = cursor.fetchone()[0]
        return moment


def take_turn(name: str) -> None:
    """Waits for other transactions that took this name to end. SQLite has one writer anyway."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])


def size() -> int:
    """The database's bytes."""
    with connection.cursor() as cursor:
        cursor.execute(_SIZE[connection.vendor])
        return int(cursor.fetchone()[0])


def delete_batch(rows: QuerySet[Any], size: int = 2000) -> int:
    """Deletes up to `size` of the rows, and returns how many."""
    ids = list(rows.order_by().values_list("pk", flat=True)[:size])
    rows.model._default_manager.filter(pk__in=ids).delete()
    return len(ids)


def delete_all(rows: QuerySet[Any], size: int = 2000) -> int:
    """Deletes any number of rows without stalling other writers. Call it outside a transaction."""
    total = 0
    while True:
        started = time.monotonic()
        count = delete_batch(rows, size)
        total += count
        if count < size:
            return total
        let_others_write(started)


def let_others_write(busy_since: float) -> None:
    """SQLite's writers poll for the lock instead of queueing, so a long task must leave gaps."""
    if connection.vendor == "sqlite":
        time.sleep(min(time.monotonic() - busy_since, 0.12))

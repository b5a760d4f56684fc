"""Small helpers for sharing one database among many processes and machines."""

import os
import shutil
import sqlite3
from collections.abc import Iterable, Sequence
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Any

from django.db import DEFAULT_DB_ALIAS, InterfaceError, OperationalError, connection, connections
from django.db.models import DateTimeField, JSONField, Model
from django.utils import timezone

# The database is down, locked or full: nobody's fault, and worth trying again.
OUTAGE = (OperationalError, InterfaceError)
STATEMENT_SIZE = 250_000  # Characters of rows, after which another INSERT begins.
_SIZE = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgresql": "SELECT pg_database_size(current_database())",
}
_END_TRANSACTIONS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = %s AND usename = current_user AND xact_start IS NOT NULL"""


def is_outage(error: Exception) -> bool:
    """Like `OUTAGE`, less a statement that is itself wrong, too complex or too slow."""
    cause = error.__cause__
    wrong = getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    over_a_limit = str(getattr(cause, "sqlstate", "")).startswith(("54", "57014"))
    return isinstance(error, OUTAGE) and not wrong and not over_a_limit


def is_disk_full(error: Exception) -> bool:
    full = getattr(error.__cause__, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
    return full or getattr(error.__cause__, "sqlstate", None) == "53100"


def is_short_of_disk() -> bool:
    """Whether SQLite has no room to grow. Small writes may still work, inside its log."""
    if connection.vendor != "sqlite":
        return False
    return shutil.disk_usage(Path(connection.settings_dict["NAME"]).parent).free < 1_000_000


def may_be_retried(error: Exception) -> bool:
    """True of an outage, and of a transaction that PostgreSQL ended for standing idle."""
    return isinstance(error, OUTAGE) or getattr(error.__cause__, "sqlstate", None) == "25P03"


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


def take_turns(numbers: Iterable[int]) -> None:
    """As `take_turn`, for many 64-bit numbers. They are sorted, so two callers cannot deadlock."""
    if connection.vendor == "postgresql" and (keys := sorted(set(numbers))):
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(unnest(%s::bigint[]))", [keys])


def name_sessions(name: str) -> None:
    """Names the PostgreSQL sessions that this process and its children open from now on."""
    os.environ["PGAPPNAME"] = f"quaero {name}"


def end_transactions(name: str) -> None:
    """Rolls back whatever the sessions of that name have open, which frees its locks."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(_END_TRANSACTIONS, [f"quaero {name}"])


def size() -> int:
    """The database's bytes."""
    with connection.cursor() as cursor:
        cursor.execute(_SIZE[connection.vendor])
        return int(cursor.fetchone()[0])


def insert(rows: Sequence[Model]) -> None:
    """`bulk_create` at half the cost, for a crawl's busiest tables. It sets no primary keys."""
    if not rows:
        return
    database, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = []
    for field in fields:
        values = list(map(attrgetter(field.attname), rows))
        if isinstance(field, DateTimeField | JSONField):
            # A batch mostly repeats one value, which is worth converting once.
            distinct = {id(value): value for value in values}
            converted = {key: field.get_db_prep_save(v, database) for key, v in distinct.items()}
            values = [converted[id(value)] for value in values]
        columns.append(values)
    quote = database.ops.quote_name
    names = ", ".join(quote(field.column) for field in fields)
    statement = f"INSERT INTO {quote(meta.db_table)} ({names}) VALUES {{}}"
    insert_values(statement, len(fields), zip(*columns, strict=True))


def insert_values(statement: str, width: int, rows: Iterable[Sequence[Any]]) -> None:
    """Runs a statement that has `VALUES {}` in it, for rows of `width` values."""
    marks = f"({', '.join(['%s'] * width)})"
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.executemany(statement.format(marks), list(rows))
            return
        # psycopg's executemany is a pipeline, in which no timeout frees a lost machine's locks.
        batch, length, quote = [], 0, cursor.mogrify
        for row in rows:
            batch.append(quote(marks, row))
            length += len(batch[-1])
            if length > STATEMENT_SIZE:
                cursor.execute(statement.format(", ".join(batch)))
                batch, length = [], 0
        if batch:
            cursor.execute(statement.format(", ".join(batch)))

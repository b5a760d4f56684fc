"""Makes SQLite's writers take turns fairly.

Left alone, a writer that finds the lock taken sleeps ever longer, up to 100 ms a try. The lock then
stands idle, and goes to whoever came last. Trying every millisecond or two mends both.
"""

import sqlite3
import time
from collections.abc import Callable
from typing import Any

from django.db import OperationalError


def share_fairly(connection: Any, **details: Any) -> None:
    """For the `connection_created` signal."""
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA busy_timeout=3")
        if _execute not in connection.execute_wrappers:
            connection.execute_wrappers.insert(0, _execute)


def keep_trying(connection: Any, statement: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + float(connection.settings_dict["OPTIONS"]["timeout"])
    while True:
        try:
            with connection.wrap_database_errors:
                return statement()
        except OperationalError as error:
            busy = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
            if not busy or connection.connection.in_transaction or time.monotonic() > deadline:
                raise


def _execute(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any) -> Any:
    return keep_trying(context["connection"], lambda: execute(sql, params, many, context))

"""Writes that every writer makes one at a time, such as the change feed's.

Their lock is held until the transaction ends, so a long transaction puts them off until then.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection

from jobs import db

_postponed: ContextVar[list[Callable[[], None]] | None] = ContextVar("postponed", default=None)


def write(statements: Callable[[], None]) -> None:
    """Runs them under the lock: now, or at the end of the `written_last` around the caller."""
    if (postponed := _postponed.get()) is None:
        _run([statements])
    else:
        postponed.append(statements)


@contextmanager
def written_last() -> Iterator[None]:
    """Use it just inside a transaction. The writes are dropped if the block raises."""
    postponed: list[Callable[[], None]] = []
    token = _postponed.set(postponed)
    try:
        yield
    finally:
        _postponed.reset(token)
    if postponed:
        _run(postponed)


def _run(writes: list[Callable[[], None]]) -> None:
    if connection.in_atomic_block:  # A statement by itself keeps no locks afterwards.
        db.take_turn("change feed")
    for statements in writes:
        statements()

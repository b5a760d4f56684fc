"""Doing long work a batch at a time, so that memory stays flat and other writers get a turn."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from django.db import connection
from django.db.models import Model, QuerySet

T = TypeVar("T")
ModelT = TypeVar("ModelT", bound=Model)


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def by_id(rows: QuerySet[ModelT], size: int, after: int = 0) -> Iterator[list[ModelT]]:
    """One query for each batch, so no transaction stays open however slow the caller is."""
    while batch := list(rows.filter(pk__gt=after).order_by("pk")[:size]):
        after = batch[-1].pk
        yield batch


@contextmanager
def turn() -> Iterator[None]:
    """Wraps one write of many, and then pauses: SQLite's other writers poll for the lock."""
    started = time.monotonic()
    yield
    if connection.vendor == "sqlite":
        time.sleep(min(time.monotonic() - started, 0.01))


def delete_some(rows: QuerySet[Any], size: int = 2000) -> int:
    """Deletes up to `size` of the rows, and returns how many."""
    ids = list(rows.order_by().values_list("pk", flat=True)[:size])
    rows.model._default_manager.filter(pk__in=ids).delete()
    return len(ids)


def delete_all(rows: QuerySet[Any], size: int = 2000) -> None:
    """Deletes any number of rows. Call it outside a transaction."""
    deleted = size
    while deleted == size:
        with turn():
            deleted = delete_some(rows, size)

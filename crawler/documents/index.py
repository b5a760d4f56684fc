"""Writes to the full-text index: FTS5 on SQLite, a tsvector on PostgreSQL."""

from collections.abc import Sequence

from django.db import connection

# PostgreSQL refuses a tsvector over 1 MB, which this many characters cannot reach.
POSTGRES_LIMIT = 150_000

_INSERT = {
    "sqlite": "INSERT INTO document_search (rowid, title, body) VALUES (%s, %s, %s)",
    "postgresql": f"""
        INSERT INTO document_search (rowid, title, body, vector)
        SELECT id, title, body, setweight(to_tsvector('english', title), 'A')
            || to_tsvector('english', left(body, {POSTGRES_LIMIT}))
        FROM (VALUES (%s::bigint, %s::text, %s::text)) AS given (id, title, body)""",
}


def add(entries: Sequence[tuple[int, str, str]]) -> None:
    """Each entry is a document's id, title and plain text."""
    if entries:
        with connection.cursor() as cursor:
            cursor.executemany(_INSERT[connection.vendor], entries)


def drop(ids: Sequence[int]) -> None:
    if ids:
        with connection.cursor() as cursor:
            cursor.executemany("DELETE FROM document_search WHERE rowid = %s", [[i] for i in ids])

"""Stores entries and looks documents up by their keys: FTS5 on SQLite, GIN on PostgreSQL.

The databases only list documents. Ranking is done in Python, so both give the same results.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.db import connection, transaction

from crawler.models import Document
from crawler.search import vocabulary
from crawler.search.entries import Entry, entry_of
from jobs import db

# These have no models. `document_search` is the index of release 0.1.0; see `upgrade`.
TABLES = ["search_index", "search_words", "document_search"]
# PostgreSQL's limit for a tsvector is 1 MB, which holds about 100,000 different words.
MOST_KEY_BYTES = 1_000_000

_INSERT = "INSERT INTO search_index (rowid, keys, language, starts, labels, text) VALUES {}"
_LIST_SQLITE = """
    SELECT (SELECT json_group_array(rowid) FROM search_index WHERE search_index MATCH value)
    FROM json_each(%s) ORDER BY key"""
_LIST_POSTGRES = """
    SELECT array_to_json(ARRAY(
        SELECT rowid FROM search_index
        WHERE array_to_tsvector(string_to_array(keys, ' ')) @@ wanted::tsquery))::text
    FROM unnest(%s::text[]) WITH ORDINALITY AS asked (wanted, place) ORDER BY place"""


def add(entries: Mapping[int, Entry]) -> None:
    """By document id."""
    if entries:
        rows = (
            (pk, _fit(e.keys), e.language, e.starts, e.labels, e.text) for pk, e in entries.items()
        )
        db.insert_values(_INSERT, 6, rows)
        vocabulary.add(entries.values())


def drop(ids: Sequence[int]) -> None:
    if ids:
        for table in ("search_index", "document_search"):
            execute(f"DELETE FROM {table} WHERE rowid IN ({_listed(ids)})")


def rebuild(ids: Sequence[int]) -> int:
    """Indexes these documents anew, and returns how many of them are current."""
    documents = Document.objects.current_among(ids).with_content()
    made = {(d.pk, d.content_hash): entry_of(d) for d in documents.iterator(5)}
    with transaction.atomic(savepoint=False):
        # A crawl may have written some of them meanwhile, and its entries must stay.
        locked = Document.objects.filter(pk__in=ids).order_by("pk").select_for_update()
        rows = locked.values_list("pk", "content_hash", "removed_at")
        current = {(pk, text) for pk, text, removed in rows if not removed}
        newer = {pk for pk, _ in current - made.keys()}
        drop([pk for pk in ids if pk not in newer])
        add({version[0]: entry for version, entry in made.items() if version in current})
    return len(current)


def drop_strays() -> int:
    """Drops the entries that no current document stands behind, and returns how many."""
    strays = """FROM search_index WHERE NOT EXISTS (
        SELECT 1 FROM crawler_document WHERE id = search_index.rowid AND removed_at IS NULL)"""
    # Found first, so that the long scan holds no lock; checked again, as one may be restored.
    ids = execute(f"SELECT rowid {strays}")
    for row in ids:
        execute(f"DELETE {strays} AND rowid = %s", *row)
    return len(ids)


def listed_under(choices: Sequence[Sequence[str]]) -> list[list[int]]:
    """For each list of keys, the ids of the documents with any. A key may end in `*`."""
    if connection.vendor == "sqlite":
        asked = [" OR ".join(f'"{key}"'.replace('*"', '"*') for key in keys) for keys in choices]
        rows = execute(_LIST_SQLITE, json.dumps(asked))
    else:
        asked = [" | ".join(f"'{key}'".replace("*'", "':*") for key in keys) for keys in choices]
        with transaction.atomic():
            # The planner does not know that reading every entry takes seconds.
            execute("SET LOCAL enable_seqscan = off; SET LOCAL work_mem = '32MB'")
            rows = execute(_LIST_POSTGRES, asked)
    return [json.loads(ids) for (ids,) in rows]


def read(ids: Collection[int]) -> dict[int, Entry]:
    sql = "SELECT rowid, language, text, starts, labels FROM search_index WHERE rowid IN ({})"
    return {pk: Entry(*rest) for pk, *rest in execute(sql.format(_listed(ids)))} if ids else {}


def execute(sql: str, *values: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values or None)
        return cursor.fetchall() if cursor.description else []


def _listed(ids: Collection[int]) -> str:
    return ",".join(f"{pk:d}" for pk in ids)


def _fit(keys: str) -> str:
    if connection.vendor == "postgresql" and len(encoded := keys.encode()) > MOST_KEY_BYTES:
        keys = encoded[:MOST_KEY_BYTES].rpartition(b" ")[0].decode()
    return keys.lstrip()

"""Writes to the full-text index: FTS5 on SQLite, a tsvector on PostgreSQL."""

from collections.abc import Sequence

from django.db import connection

from crawler.search.text import searchable
from jobs import db

# PostgreSQL refuses a tsvector over 1 MB, which twice this many bytes of words cannot reach.
VECTOR_BYTES = 200_000
# A tsvector records only a word's first 255 places, and none past 16,383. Longer texts than
# this are therefore kept beside it, for finding phrases.
SHORT_BYTES = 8_000
# PostgreSQL would take `os.path` for a host and `<div>` for a tag, so it sees only words.
_ONLY_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))

_INSERT_SQLITE = "INSERT INTO document_search (rowid, title, body) VALUES {}"
_INSERT_POSTGRES = """
    INSERT INTO document_search (rowid, title, vector, words)
    SELECT id, title, setweight(title, 'A') || to_tsvector('quaero', body), words
    FROM (VALUES {}) AS page (id, body, words, name), to_tsvector('quaero', name) AS title"""


def add(entries: Sequence[tuple[int, str, str]]) -> None:
    """Each entry is a document's id, title and plain text."""
    if not entries:
        return
    if connection.vendor == "sqlite":
        rows = ((pk, searchable(title), searchable(text)) for pk, title, text in entries)
        db.insert_values(_INSERT_SQLITE, 3, rows)
    else:
        db.insert_values(_INSERT_POSTGRES, 4, (_postgres_row(*entry) for entry in entries))


def drop(ids: Sequence[int]) -> None:
    if ids:
        marks = ", ".join(["%s"] * len(ids))
        with connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM document_search WHERE rowid IN ({marks})", ids)


def drop_strays() -> int:
    """Drops the entries that no current document stands behind, and returns how many."""
    strays = """FROM document_search WHERE NOT EXISTS (
        SELECT 1 FROM crawler_document WHERE id = document_search.rowid AND removed_at IS NULL)"""
    with connection.cursor() as cursor:
        # Found first, so that the long scan holds no lock; checked again, as one may be restored.
        cursor.execute(f"SELECT rowid {strays}")
        ids = cursor.fetchall()
        for row in ids:
            cursor.execute(f"DELETE {strays} AND rowid = %s", row)
    return len(ids)


def words_of(text: str) -> str:
    """Searchable words in lower case, with one space between them."""
    encoded = searchable(text).encode(errors="replace")
    return b" ".join(encoded.translate(_ONLY_WORDS).lower().split()).decode()


def _postgres_row(pk: int, title: str, text: str) -> tuple[int, str, str | None, str]:
    words = words_of(text)
    encoded = words.encode()
    head = encoded[:VECTOR_BYTES].rpartition(b" ")[0] if len(encoded) > VECTOR_BYTES else encoded
    rest = b" ".join(dict.fromkeys(encoded[len(head) :].split()))[:VECTOR_BYTES]
    indexed = (head + b" " + rest).decode(errors="ignore")
    return pk, indexed, f" {words} " if len(encoded) > SHORT_BYTES else None, words_of(title)

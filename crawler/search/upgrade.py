"""Moves documents from the index of release 0.1.0 to the present one, and finds them meanwhile.

A document has a row in `document_search` until it is indexed anew. In a new install that table
is always empty.
"""

import time

from django.db import connection

from crawler.search import index
from crawler.search.syntax import Term
from crawler.search.text import fold
from crawler.search.words import names_in
from jobs.db import batches

BATCH = 50
SLICE_SECONDS = 0.5

_SQLITE = "SELECT rowid FROM document_search WHERE document_search MATCH %s"
_POSTGRES = """
    SELECT rowid FROM document_search
    WHERE vector @@ regexp_replace(phraseto_tsquery('quaero', %s)::text, '''$', %s)::tsquery"""


def index_some() -> bool:
    """A chore. Returns whether more are waiting."""
    until = time.monotonic() + SLICE_SECONDS
    while ids := waiting(BATCH):
        with batches.turn():
            index.rebuild(ids)
            if connection.vendor == "sqlite" and not waiting(1):
                # FTS5 frees the room of deleted rows only when it merges or rebuilds.
                index.execute("INSERT INTO document_search (document_search) VALUES ('rebuild')")
        if time.monotonic() > until:
            return True
    return False


def waiting(limit: int) -> list[int]:
    """The ids of some documents that are still in the old index."""
    return [pk for (pk,) in index.execute("SELECT rowid FROM document_search LIMIT %s", limit)]


def documents_with(term: Term) -> list[int]:
    spelled = (word.rstrip("+#") for name in names_in(fold(term.text)) for word in name.words)
    if not (words := " ".join(spelled)):
        return []
    if connection.vendor == "sqlite":
        rows = index.execute(_SQLITE, f'"{words}"' + "*" * term.prefix)
    else:
        rows = index.execute(_POSTGRES, words, "':*" if term.prefix else "'")
    return [pk for (pk,) in rows]

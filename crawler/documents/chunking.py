"""A document's chunks, as exports and the API give them."""

from typing import Any

from crawler.models import Document
from jobs.errors import Refused

DEFAULT_SIZE, SMALLEST, LARGEST = 2000, 50, 1_000_000
COLUMNS = ["id", "document_id", "definition_id", "url", "title", "tags", "position"]
COLUMNS += ["heading_path", "anchor", "hash", "content_markdown"]


def check_size(size: int) -> int:
    if not SMALLEST <= size <= LARGEST:
        raise Refused(f"The chunk size must be from {SMALLEST} to {LARGEST:,} characters")
    return size


def rows_of(document: Document, size: int) -> list[dict[str, Any]]:
    from crawler.search import chunks

    shared = {name: getattr(document, name) for name in ("definition_id", "url", "title", "tags")}
    return [
        {
            "id": f"{document.pk}-{chunk.id}",
            "document_id": document.pk,
            **shared,
            "position": position,
            "heading_path": chunk.heading_path,
            "anchor": chunk.anchor,
            "hash": chunk.hash,
            "content_markdown": chunk.text,
        }
        for position, chunk in enumerate(chunks.split(document.content_markdown, check_size(size)))
    ]

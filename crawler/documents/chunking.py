"""A document's chunks, as exports and the API give them: the passages that search ranks."""

import hashlib
from collections import Counter
from typing import Any

from crawler.models import Document
from crawler.search import passages
from jobs.errors import Refused

DEFAULT_SIZE, SMALLEST, LARGEST = passages.SIZE, 50, 1_000_000
HTML = "text/html"
COLUMNS = ["id", "document_id", "definition_id", "url", "title", "tags", "position"]
COLUMNS += ["heading_path", "anchor", "hash", "content_markdown"]


def check_size(size: int) -> int:
    if not SMALLEST <= size <= LARGEST:
        raise Refused(f"The chunk size must be from {SMALLEST} to {LARGEST:,} characters")
    return size


def rows_of(document: Document, size: int) -> list[dict[str, Any]]:
    shared = {name: getattr(document, name) for name in ("definition_id", "url", "title", "tags")}
    markdown, anchors = document.content_markdown, document.content.anchors
    # A web page has anchors of its own or none. Other text is given the usual slugs.
    slugs = (
        {} if anchors or document.metadata.get("content_type") == HTML else passages.slugs(markdown)
    )
    places: Counter[str] = Counter()
    rows = []
    for position, passage in enumerate(passages.cut(markdown, anchors, check_size(size))):
        path, text = passage.heading_path, markdown[passage.start : passage.end]
        # From its headings and its place under them, so that edits elsewhere leave it alone.
        place = "\n".join([*path, *(label.text for label in passage.labels)])
        places[place] += 1
        slug = slugs.get(passage.headings[-1].start, "") if path else ""
        rows.append(
            {
                "id": f"{document.pk}-{_digest(f'{place} {places[place]}')}",
                "document_id": document.pk,
                **shared,
                "position": position,
                "heading_path": path,
                "anchor": passage.anchor or slug,
                "hash": _digest(text),
                "content_markdown": text,
            }
        )
    return rows


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]

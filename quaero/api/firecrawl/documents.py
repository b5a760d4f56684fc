"""A page as Firecrawl shows it."""

from collections.abc import Collection
from typing import Any

from crawler.documents.store import Draft
from crawler.models import TemporaryDocument

_METADATA = {
    "description": "description",
    "language": "language",
    "author": "author",
    "published": "publishedTime",
    "modified": "modifiedTime",
    "content_type": "contentType",
}


def as_json(
    page: Draft | TemporaryDocument, formats: Collection[str], asked_url: str, status: int | None
) -> dict[str, Any]:
    metadata = {_METADATA[key]: value for key, value in page.metadata.items() if key in _METADATA}
    metadata |= {"title": page.title, "url": page.url, "sourceURL": asked_url, "statusCode": status}
    bodies = {"markdown": page.markdown, "links": list(dict.fromkeys(page.links))}
    return {name: bodies[name] for name in bodies if name in formats} | {"metadata": metadata}

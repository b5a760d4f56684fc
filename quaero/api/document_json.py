"""A document as the API shows it."""

from typing import Any

from django.db.models import QuerySet

from crawler.models import Document
from quaero.api.inputs import Page


def one(document: Document, *, content: bool = True) -> dict[str, Any]:
    more = {"source_id": document.key, "updated_at": document.changed_at, "detail_level": "full"}
    return document.as_json(content=content) | more


def page_of(rows: QuerySet[Document], page: Page, *, content: bool) -> list[dict[str, Any]]:
    """Choosing the ids first keeps their text out of the sorting and skipping."""
    ids = page.of(rows.values_list("pk", flat=True))
    found = (Document.objects.with_content() if content else Document.objects.all()).in_bulk(ids)
    return [one(found[pk], content=content) for pk in ids if pk in found]

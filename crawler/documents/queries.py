"""Finding documents, for every interface."""

from contextlib import suppress
from typing import Any

from django.db.models import Count, Max

from crawler.models import Document
from crawler.models.documents import DocumentQuerySet
from crawler.policy.identity import identity
from crawler.search.filters import Filters
from jobs.errors import NotFound, Refused
from jobs.outbound.urls import clean_url
from jobs.utils.text import number, storable


def in_state(state: str) -> DocumentQuerySet:
    """ "current", "removed", or "held" for those whose removal waits to be confirmed."""
    if state == "removed":
        return Document.objects.filter(removed_at__isnull=False)  # As its index is spelled.
    return Document.objects.filter(held=True) if state == "held" else Document.objects.current()


def get_document(document_id: int | str, definition_id: str = "") -> Document:
    """Even a removed one."""
    documents = Filters(definition_id).apply(Document.objects.with_content())
    document = documents.filter(pk=number(document_id)).first()
    if document is None:
        raise NotFound(f"No document has the id {document_id}")
    return document


def look_up(id_or_url: str, definition_id: str = "") -> Document:
    """A URL may be spelled in any way that a crawl takes for the same page."""
    if "." not in id_or_url and "://" not in id_or_url:
        return get_document(id_or_url)
    documents = Filters(definition_id).apply(Document.objects.with_content())
    found = list(with_url(documents, id_or_url)[:2])
    if not found:
        raise NotFound(f"No document has the URL {id_or_url}")
    if len(found) > 1:
        raise Refused(f"Several documents have the URL {id_or_url}; give a definition or an id")
    return found[0]


def with_url(documents: DocumentQuerySet, url: str) -> DocumentQuerySet:
    """Those that have it as it is spelled, or else as a crawl would spell it."""
    exact = documents.filter(url=storable(url))
    if not exact.exists():
        with suppress(ValueError):
            return documents.filter(url=identity(clean_url(storable(url))))
    return exact


def count_by(column: str, definition_id: str = "") -> dict[str, int]:
    documents = Filters(definition_id).current()
    return dict(documents.values_list(column).annotate(Count("pk")).order_by(column))


def stats(definition_id: str = "") -> dict[str, Any]:
    by_definition = count_by("definition_id", definition_id)
    return {
        "total_documents": sum(by_definition.values()),
        "documents_by_definition": by_definition,
        "documents_by_source": count_by("source_type", definition_id),
        "last_updated": Filters(definition_id).current().aggregate(last=Max("changed_at"))["last"],
    }

"""Finding documents, for every interface."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db import connection
from django.db.models import BooleanField, Count, Max, Q, QuerySet
from django.db.models.expressions import RawSQL

from crawler.frontier import record
from crawler.models import Change, Document, Outcome
from crawler.models.documents import DocumentQuerySet
from crawler.policy.identity import identity
from jobs import db
from jobs.errors import NotFound, Refused
from jobs.models import Job
from jobs.outbound.urls import clean_url
from jobs.text import number, storable
from jobs.values import parse_duration

# `instr` spares most rows the parsing.
_HAS_TAG = "instr(tags, %s) AND EXISTS (SELECT 1 FROM json_each(tags) WHERE value = %s)"


@dataclass(frozen=True)
class Filters:
    """Empty values do not filter. `tag` may be a comma-separated list, of which all must be set."""

    definition_id: str = ""
    tag: str = ""
    since: str = ""
    source_type: str = ""
    job_id: int | None = None

    def apply(self, documents: DocumentQuerySet) -> DocumentQuerySet:
        if self.definition_id:
            documents = documents.filter(definition_id=storable(self.definition_id))
        if self.source_type:
            documents = documents.filter(source_type=storable(self.source_type).lower())
        if self.since:
            documents = documents.filter(changed_at__gte=parse_moment(self.since))
        if self.job_id is not None:
            documents = documents.filter(job_id=min(max(self.job_id, 0), 2**63 - 1))
        for tag in filter(None, map(str.strip, storable(self.tag).split(",", 20))):
            if connection.vendor == "sqlite":
                has_tag = RawSQL(_HAS_TAG, [json.dumps(tag), tag], BooleanField())
                documents = documents.filter(has_tag)
            else:
                documents = documents.filter(tags__contains=[tag])
        return documents

    def current(self) -> DocumentQuerySet:
        return self.apply(Document.objects.current())


def in_state(state: str) -> DocumentQuerySet:
    """ "current", "removed", or "held" for those whose removal waits to be confirmed."""
    if state == "removed":
        return Document.objects.filter(removed_at__isnull=False)  # As its index is spelled.
    return Document.objects.filter(held=True) if state == "held" else Document.objects.current()


def of_job(job: Job) -> QuerySet[Document]:
    """The current documents that a job added or changed, or found unchanged."""
    written = Change.objects.filter(job_id=job.root_id).values("document_id")
    unchanged = record.urls_of(job, Outcome.UNCHANGED).values("key")
    own = Document.objects.current().filter(definition_id=job.definition_id)
    return own.filter(Q(pk__in=written) | Q(key_hash__in=unchanged))


def get_document(document_id: int | str) -> Document:
    """Even a removed one."""
    document = Document.objects.with_content().filter(pk=number(document_id)).first()
    if document is None:
        raise NotFound(f"No document has the id {document_id}")
    return document


def look_up(id_or_url: str, definition_id: str = "") -> Document:
    """A URL may be spelled in any way that a crawl takes for the same page."""
    if "." not in id_or_url and "://" not in id_or_url:
        return get_document(id_or_url)
    documents = Filters(definition_id).apply(Document.objects.with_content())
    found = list(documents.filter(url=storable(id_or_url))[:2])
    if not found:
        with suppress(ValueError):
            found = list(documents.filter(url=identity(clean_url(storable(id_or_url))))[:2])
    if not found:
        raise NotFound(f"No document has the URL {id_or_url}")
    if len(found) > 1:
        raise Refused(f"Several documents have the URL {id_or_url}; give a definition or an id")
    return found[0]


def parse_moment(text: str) -> datetime:
    """A date, a date and time (UTC unless it says otherwise), or a time ago such as "7d"."""
    try:
        if text[-1].lower() in "smhd":
            return db.now() - parse_duration(text)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Refused(f"{text!r} is not a date; write it like 2026-01-31 or 7d") from None


def count_by(column: str) -> dict[str, int]:
    return dict(
        Document.objects.current().values_list(column).annotate(Count("pk")).order_by(column)
    )


def stats() -> dict[str, Any]:
    by_definition = count_by("definition_id")
    return {
        "total_documents": sum(by_definition.values()),
        "documents_by_definition": by_definition,
        "documents_by_source": count_by("source_type"),
        "last_updated": Document.objects.current().aggregate(last=Max("changed_at"))["last"],
    }

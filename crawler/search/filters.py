"""Narrows documents by definition, tag, date and type, for search, lists and exports."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

from django.db import connection
from django.db.models import BooleanField
from django.db.models.expressions import RawSQL

from crawler.models import Document
from crawler.models.documents import DocumentQuerySet
from jobs import db
from jobs.errors import NotFound, Refused
from jobs.models import JobDefinition
from jobs.utils.text import storable
from jobs.utils.values import parse_duration

# `instr` spares most rows the parsing.
_HAS_TAG = "instr(tags, %s) AND EXISTS (SELECT 1 FROM json_each(tags) WHERE value = %s)"


@dataclass(frozen=True)
class Filters:
    """Empty values do not filter.

    `definition_id` and `tag` may be comma-separated lists. A document must be of one of those
    definitions, and have all of those tags.
    """

    definition_id: str = ""
    tag: str = ""
    since: str = ""
    source_type: str = ""
    job_id: int | None = None

    @property
    def definition_ids(self) -> list[str]:
        return storable(self.definition_id).split(",") if self.definition_id else []

    def check(self) -> "Filters":
        """A mistyped id must not pass for a site with no documents."""
        for name in self.definition_ids:
            sources = (
                JobDefinition.objects.filter(pk=name),
                Document.objects.filter(definition_id=name),
            )
            if not any(rows.exists() for rows in sources):
                raise NotFound(f"No definition has the id {name!r}")
        return self

    def apply(self, documents: DocumentQuerySet) -> DocumentQuerySet:
        if self.definition_id:
            documents = documents.filter(definition_id__in=self.definition_ids)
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


def parse_moment(text: str) -> datetime:
    """A date, a date and time (UTC unless it says otherwise), or a time ago such as "7d"."""
    try:
        if text[-1].lower() in "smhd":
            return db.now() - parse_duration(text)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Refused(f"{text!r} is not a date; write it like 2026-01-31 or 7d") from None

"""Crawls that run once, for a caller who collects the pages, as in Firecrawl's API.

The store puts their pages in a table of their own and makes no `Document`. So search, the feed,
exports and whatever else reads documents never see them, and need no filter.
"""

import re
from datetime import timedelta
from uuid import UUID

from crawler.models import Collection, TemporaryDocument
from jobs import db, lifecycle
from jobs.db import batches
from jobs.models import FINISHED, Job

KEPT = timedelta(days=1)
_ID = r"^temporary-[0-9a-f]{32}$"


def definition_id(uuid: UUID) -> str:
    """An id of this form is what makes a crawl temporary, also when its job is run again."""
    return f"temporary-{uuid.hex}"


def uuid_of(definition_id: str) -> UUID | None:
    """None for a definition that is not temporary."""
    return UUID(definition_id[-32:]) if re.match(_ID, definition_id) else None


def prune() -> bool:
    """Deletes the jobs that ended a day ago, with their pages."""
    jobs = Job.objects.filter(parent=None, definition_id__regex=_ID)
    old = jobs.filter(status__in=FINISHED, finished_at__lt=db.now() - KEPT)
    ids = list(old.values_list("pk", flat=True)[:20])
    if batches.delete_some(TemporaryDocument.objects.filter(job__in=ids), 500) == 500:
        return True
    lifecycle.delete_finished(ids)
    unused = Collection.objects.filter(definition_id__regex=_ID)
    batches.delete_some(unused.exclude(definition_id__in=jobs.values("definition_id")))
    return bool(ids)

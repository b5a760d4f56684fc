"""Mends what lost events left out, by comparing our copy with the source manager's list."""

import logging
from typing import Any
from uuid import UUID

from django.db import connection

from jobs import db
from jobs.db import batches
from jobs.errors import Refused
from jobs.models import Source
from jobs.models.sources import NEVER, Stamp
from jobs.outbound.errors import Interrupted, RequestFailed
from jobs.processes import heartbeat
from jobs.sources import handler, manager
from jobs.sources.events import Event

logger = logging.getLogger(__name__)

EVERY = 600
AFTER_FAILURE = 30


def run() -> None:
    """The service."""
    while not heartbeat.stopping():
        try:
            for problem in reconcile():
                logger.warning("%s", problem)
            heartbeat.sleep(EVERY)
        except Interrupted:
            return
        except (RequestFailed, *db.OUTAGE) as error:
            logger.warning("Cannot reconcile with the source manager: %s", error)
            connection.close()
            heartbeat.sleep(AFTER_FAILURE)


def reconcile() -> list[str]:
    """Returns a sentence for each source that could not be brought into line."""
    ours = Source.objects.filter(external=True).only("stamps")
    unlisted = {source.pk: source.latest_stamp for source in ours.iterator()}
    problems = []
    for page in manager.pages():
        stored = Source.with_tombstones.in_bulk(page)
        for source_id, data in page.items():
            known = unlisted.pop(source_id, NEVER)
            problems += _mend(source_id, known, data, stored.get(source_id))
    # A list can shift under its pages, so only the source's own 404 deletes it.
    for source_id, known in unlisted.items():
        problems += _mend(source_id, known, None, None)
    return problems


def _mend(
    source_id: UUID, known: Stamp, data: dict[str, Any] | None, stored: Source | None
) -> list[str]:
    if heartbeat.stopping():
        raise Interrupted
    if stored and (stored.deleted_at or not stored.external):
        return []
    try:
        if data is None:
            event = manager.fetch(source_id, known)
        else:
            event = manager.as_event(source_id, data, known)
        if stored is None or _has_news(event, stored):
            with batches.turn():
                handler.handle(event)
    except (Refused, RequestFailed) as error:
        return [f"Cannot reconcile the source {source_id}: {error}"]
    return []


def _has_news(event: Event, stored: Source) -> bool:
    """A newer stamp on the same value counts, as it keeps a late event out."""
    return any(
        getattr(stored, name) != value or stored.stamp_of(name) < event.stamp
        for name, value in event.fields.items()
    )

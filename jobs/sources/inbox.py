"""Takes in a source manager's events, and holds those that cannot be applied."""

import hashlib

from django.conf import settings

from jobs.errors import NotFound, Refused
from jobs.models import DeadEvent, ProcessedEvent, Source
from jobs.outbound.errors import RequestFailed
from jobs.sources import events, handler, manager
from jobs.sources.events import Event, Kind
from jobs.utils.text import number, storable


def receive(body: bytes | str) -> None:
    """Raises `Refused` for a bad event, and `RequestFailed` if the manager cannot be asked."""
    event = events.parse(body)
    if not ProcessedEvent.objects.filter(pk=event.id).exists():
        handler.handle(event, _ask_manager(event))


def set_aside(entry_id: str, body: bytes, error: str) -> None:
    details = {
        "entry_id": entry_id,
        "body": storable(body.decode(errors="replace"), events.MAX_SIZE + 1),
        "error": storable(error, 2000),
    }
    DeadEvent.objects.update_or_create(digest=hashlib.sha256(body).hexdigest(), defaults=details)


def get_dead(event_id: int | str) -> DeadEvent:
    dead = DeadEvent.objects.filter(pk=number(event_id)).first()
    if dead is None:
        raise NotFound(f"No dead event has the id {event_id}")
    return dead


def replay(dead: DeadEvent) -> None:
    """Tries it again. If it fails again it stays, with the new cause."""
    row = DeadEvent.objects.filter(pk=dead.pk)
    try:
        receive(dead.body)
    except (Refused, RequestFailed) as error:
        row.update(error=storable(str(error), 2000))
        raise Refused(f"Event {dead.pk} failed again: {error}") from None
    row.delete()


def _ask_manager(event: Event) -> Event | None:
    """Events leave out the selectors, the rate's unit and, in an update, even the URL."""
    if not settings.QUAERO.source_manager_url or event.kind in (Kind.DELETED, Kind.DISABLED):
        return None
    source = Source.with_tombstones.filter(pk=event.source_id).first()
    if source and (source.deleted_at or not source.external):
        return None
    known = max(event.stamp, source.latest_stamp) if source else event.stamp
    return manager.fetch(event.source_id, known)

"""The one place where an event changes a source, whichever way it came in."""

from copy import copy
from datetime import timedelta

from django.db import transaction

from jobs import db
from jobs.db import batches
from jobs.definitions import store
from jobs.models import ProcessedEvent, Source
from jobs.sources import definition, timing
from jobs.sources.events import Event, Kind

# An event that comes again after this is merged again, which changes no field.
EVENTS_KEPT = timedelta(days=30)


@transaction.atomic
def handle(event: Event, fetched: Event | None = None) -> None:
    """Applies an event exactly once, along with what the source manager said when asked."""
    source = definition.lock(event.source_id)
    _, is_new = ProcessedEvent.objects.get_or_create(pk=event.id)
    if not is_new:
        transaction.set_rollback(True)  # Locking may have made an empty source.
    if not is_new or source.deleted_at:
        return
    events = [event, fetched] if fetched else [event]
    if any(each.kind == Kind.DELETED for each in events):
        _bury(source)
        return
    before = copy(source)
    if not source.stamps:
        source.external = event.external
    for each in events:
        _merge(source, each)
    due_now = _wakes(event, source, before)
    if due_now and (event.kind == Kind.ENABLED or not event.external):
        source.paused = False
    if source.url and source.was_enabled:
        timing.follow(source, before, due_now=due_now)
    else:
        source.save()


def prune_processed() -> bool:
    old = ProcessedEvent.objects.filter(processed_at__lt=db.now() - EVENTS_KEPT)
    return batches.delete_some(old) > 0


def _merge(source: Source, event: Event) -> None:
    """Each field keeps the value of the newest event that names it."""
    newer = {k: v for k, v in event.fields.items() if event.stamp >= source.stamp_of(k)}
    edited = any(getattr(source, k) != v for k, v in newer.items() if k != "enabled")
    if event.trusted:
        source.trusted |= "url" in newer
    elif edited:
        source.trusted = False
    for name, value in newer.items():
        setattr(source, name, value)
    source.stamps = source.stamps | dict.fromkeys(newer, event.stamp)
    source.was_enabled |= event.fields.get("enabled", False)


def _wakes(event: Event, source: Source, before: Source) -> bool:
    """Whether the source was enabled just now, as opposed to created that way."""
    told_to = event.kind == Kind.ENABLED and event.stamp > before.stamp_of("enabled")
    was_disabled = "enabled" in before.stamps and not before.enabled
    return source.enabled and (told_to or was_disabled)


def _bury(source: Source) -> None:
    """Deletion is final, whatever its timestamp: ids are never used again."""
    Source(pk=source.pk, deleted_at=db.now()).save(force_update=True)
    if source.definition_id:
        store.delete(source.definition_id, store.Origin.SOURCE)

"""The built-in way in. Commands, pages, the admin and the API turn their edits into events here."""

import time
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction

from jobs.db import batches
from jobs.errors import Conflict, NotFound, Refused
from jobs.models import Source
from jobs.sources import definition, fields, handler, queries
from jobs.sources.events import Event, Kind

MAX_BATCH = 100


def create(data: dict[str, Any], *, trusted: bool) -> Source:
    """`trusted` says that the operator gave the URL, which may then be private."""
    return _add(clean_new(data), trusted)


def create_many(batch: list[dict[str, Any]], *, trusted: bool) -> list[Source]:
    """Adds none if any is refused."""
    if not 0 < len(batch) <= MAX_BATCH:
        raise Refused(f"A batch holds 1 to {MAX_BATCH} sources")
    cleaned: dict[tuple[str, str], dict[str, Any]] = {}
    for index, data in enumerate(batch):
        try:
            values = clean_new(data)
            if cleaned.setdefault((values["name"], values["url"]), values) is not values:
                raise Conflict("an earlier one has the same name and URL")
        except Refused as error:
            raise type(error)(f"sources[{index}]: {error}") from None
    created = []
    for values in cleaned.values():
        with batches.turn():
            created.append(_add(values, trusted))
    return created


def clean_new(data: dict[str, Any]) -> dict[str, Any]:
    values = {"enabled": True} | fields.clean(data)
    if "url" not in values:
        raise Refused("A source needs a url")
    values["name"] = values.get("name") or values["url"].partition("://")[2].rstrip("/")[:200]
    _refuse_twin(values["name"], values["url"])
    return values


def clean_change(source: Source, data: dict[str, Any]) -> dict[str, Any]:
    values = fields.clean(data)
    identity = values.get("name", source.name), values.get("url", source.url)
    if identity != (source.name, source.url):
        _refuse_twin(*identity)
    return values


def _refuse_twin(name: str, url: str) -> None:
    if twin := Source.objects.filter(name=name, url=url).first():
        raise Conflict(f"The source {twin.pk} already has that name and URL")


def update(source: Source, data: dict[str, Any], *, trusted: bool) -> Source:
    """Changes only the keys that are given."""
    values = clean_change(source, data)
    if values.get("rate_limit") == source.rate_limit:
        # Sending back an integer that has no unit must not turn it into the crawl's pace.
        del values["rate_limit"], values["rate_has_no_unit"]
    _send(Kind.UPDATED, source.pk, values, trusted)
    return queries.get(source.pk)


def set_enabled(source: Source, enabled: bool) -> Source:
    _send(Kind.ENABLED if enabled else Kind.DISABLED, source.pk, {"enabled": enabled})
    return queries.get(source.pk)


def delete(source: Source) -> None:
    """Cancels its crawl and deletes its definition. Its documents stay."""
    _send(Kind.DELETED, source.pk, {})


def _add(values: dict[str, Any], trusted: bool) -> Source:
    source_id = uuid4()
    _send(Kind.CREATED, source_id, values, trusted)
    return queries.get(source_id)


@transaction.atomic
def _send(kind: Kind, source_id: UUID, values: dict[str, Any], trusted: bool = False) -> None:
    source = definition.lock(source_id)
    if source.deleted_at:
        raise NotFound(f"No source has the id {source_id}")
    event_id = str(uuid4())
    # An edit made here is the newest there is, even if another machine's clock runs ahead.
    stamp = (max(time.time_ns(), source.latest_stamp[0] + 1), event_id)
    handler.handle(Event(event_id, kind, source_id, stamp, values, trusted=trusted))

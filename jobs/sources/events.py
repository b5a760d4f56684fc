"""Source events, and how a source manager writes them."""

import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

from pydantic import BaseModel, Field, ValidationError

from jobs.errors import Refused
from jobs.models.sources import Stamp
from jobs.sources.fields import clean_external
from jobs.utils.values import describe

MAX_SIZE = 100_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)")


class Kind(StrEnum):
    CREATED = "SOURCE_CREATED"
    UPDATED = "SOURCE_UPDATED"
    DELETED = "SOURCE_DELETED"
    ENABLED = "SOURCE_ENABLED"
    DISABLED = "SOURCE_DISABLED"


@dataclass(frozen=True)
class Event:
    id: str
    kind: Kind
    source_id: UUID
    stamp: Stamp
    fields: dict[str, Any] = field(default_factory=dict)
    # From a source manager, rather than from our own commands, pages or API.
    external: bool = False
    # From the operator, who may name private addresses.
    trusted: bool = False


class _Envelope(BaseModel):
    event_id: str = Field(pattern=r"^[!-~]{1,100}$")
    event_type: Kind
    source_id: UUID
    timestamp: str
    payload: dict[str, Any] | None = None


def parse(body: bytes | str) -> Event:
    """Raises `Refused` for an event that no retry would mend."""
    if len(body) > MAX_SIZE:
        raise Refused(f"An event may have at most {MAX_SIZE:,} bytes")
    try:
        envelope = _Envelope.model_validate(json.loads(body))
    except ValidationError as error:
        raise Refused(describe(error)) from None
    except (ValueError, RecursionError) as error:
        raise Refused(f"The event is not JSON: {error}") from None
    kind, event_id = envelope.event_type, envelope.event_id
    stamp = (nanoseconds(envelope.timestamp), event_id)
    fields = _fields(kind, envelope.payload or {})
    return Event(event_id, kind, envelope.source_id, stamp, fields, external=True)


def nanoseconds(timestamp: str) -> int:
    """Reads RFC 3339 without the rounding to microseconds that `datetime` does."""
    try:
        if match := _TIMESTAMP.fullmatch(timestamp.upper()):
            seconds = (datetime.fromisoformat(match[1] + match[3]) - _EPOCH) // timedelta(seconds=1)
            return seconds * 10**9 + int((match[2] or "").ljust(9, "0"))
    except ValueError:
        pass
    raise Refused(f"timestamp: {timestamp[:50]!r} is not a time like 2026-02-03T14:05:09Z")


def _fields(kind: Kind, payload: dict[str, Any]) -> dict[str, Any]:
    if kind == Kind.CREATED:
        return {"enabled": True} | clean_external(payload)
    if kind == Kind.UPDATED:
        # Producers leave `changed_fields` empty or fill it with a fixed list, so it is not read.
        current = payload.get("current") or {}
        if not isinstance(current, dict):
            raise Refused("payload.current: must be an object")
        return clean_external(current)
    return {} if kind == Kind.DELETED else {"enabled": kind == Kind.ENABLED}

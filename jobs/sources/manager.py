"""Reads an outside source manager's REST API."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings

from jobs.errors import Refused
from jobs.models.sources import Stamp
from jobs.outbound.client import Client
from jobs.outbound.errors import RequestFailed
from jobs.outbound.throttle import Limits
from jobs.outbound.transport import Response
from jobs.sources import fields
from jobs.sources.events import Event, Kind, nanoseconds

TIMEOUT = 10
PAGE_SIZE = 500
MAX_PAGES = 10_000


def fetch(source_id: UUID, known: Stamp) -> Event:
    """The source as it is now, or its deletion. `known` is its latest stamp before we asked."""
    response = _get(f"/{source_id}")
    if response.status != 404:
        return as_event(source_id, _read(response), known)
    _page(1, size=1)  # A wrong URL or a proxy also answers 404, but it does so for the list too.
    return Event(str(uuid4()), Kind.DELETED, source_id, known, external=True)


def pages() -> Iterator[dict[UUID, dict[str, Any]]]:
    """Every page of its sources."""
    seen: set[UUID] = set()
    for number in count(1):
        page, is_last = _page(number, PAGE_SIZE)
        yield page
        # An older manager ignores paging and repeats its whole list.
        if is_last or seen >= page.keys() or number == MAX_PAGES:
            return
        seen |= page.keys()


def as_event(source_id: UUID, data: dict[str, Any], known: Stamp) -> Event:
    """An answer is at least as new as all that we knew before asking. Our clock plays no part."""
    stamp = known
    with suppress(Refused):
        stamp = max(known, (nanoseconds(str(data.get("updated_at"))), ""))
    values = fields.clean_external(data)
    return Event(str(uuid4()), Kind.UPDATED, source_id, stamp, values, external=True)


def _page(number: int, size: int) -> tuple[dict[UUID, dict[str, Any]], bool]:
    reply = _read(_get("", limit=size, page=number, sort_by="created_at", sort_order="asc"))
    try:
        page = {UUID(item["id"]): item for item in reply["sources"] or []}
        return page, number >= reply.get("total_pages", MAX_PAGES)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise RequestFailed("bad_reply", "The source manager sent no list of sources") from None


def _get(path: str, **params: Any) -> Response:
    config = settings.QUAERO
    url = f"{config.source_manager_url.rstrip('/')}/api/v1/sources{path}"
    token = config.source_manager_token
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    client = Client(limits=Limits(delay=0))
    return client.request("GET", url, params=params, headers=headers, timeout=TIMEOUT)


def _read(response: Response) -> dict[str, Any]:
    if not response.ok:
        setting = {401: "TOKEN", 403: "TOKEN", 404: "URL"}.get(response.status)
        hint = f"; check SOURCE_MANAGER_{setting}" if setting else ""
        raise RequestFailed("http", f"The source manager answered HTTP {response.status}{hint}")
    if not isinstance(data := response.json(), dict):
        raise RequestFailed("bad_reply", "The source manager's answer is not a JSON object")
    return data

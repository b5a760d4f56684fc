"""What people do to webhooks. The command, the admin and the API all call these."""

import re
from collections.abc import Sequence
from typing import Any

from django.db import transaction

from crawler.documents import changes, feed
from jobs import db
from jobs.db import batches
from jobs.errors import Conflict, NotFound, Refused
from jobs.outbound.urls import clean_url
from jobs.utils.text import storable
from quaero.models import Event, Webhook
from quaero.models.webhooks import DEFAULT_EVENTS
from quaero.webhooks import outbox, signing

MOST = 100
LONGEST_TAGS = 500


def get(name: str) -> Webhook:
    webhook = Webhook.objects.filter(name=storable(name)).first()
    if webhook is None:
        raise NotFound(f"No webhook is named {name!r}")
    return webhook


def check_new(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
        raise Refused("A webhook's name is up to 100 letters, digits, hyphens and underscores")
    if Webhook.objects.count() >= MOST:
        raise Refused(f"There can be at most {MOST} webhooks")


def clean(
    url: str, events: Sequence[str], definition_id: str, matching: str = "", tag: str = ""
) -> dict[str, Any]:
    """As they would be stored. With no events, a query or a tag makes it a watch."""
    if unknown := set(events) - set(Event.values):
        raise Refused(f"Unknown event {min(unknown)!r}; the events are {', '.join(Event.values)}")
    if not re.fullmatch(r"[\w.-]{0,100}", definition_id):
        raise Refused(f"{definition_id[:100]!r} cannot be a definition's id")
    matching, tag = storable(matching).strip(), storable(tag).strip()
    changes.parse(matching)
    if len(tag) > LONGEST_TAGS:
        raise Refused(f"A watch's tags can be at most {LONGEST_TAGS} characters long")
    events = events or ([Event.DOCUMENT_CHANGED] if matching or tag else DEFAULT_EVENTS)
    if (matching or tag) and Event.DOCUMENT_CHANGED not in events:
        raise Refused(f"A query or a tag needs the event {Event.DOCUMENT_CHANGED}")
    chosen = [event for event in Event.values if event in events]
    fields = {"events": chosen, "definition_id": definition_id, "matching": matching, "tag": tag}
    try:
        return fields | {"url": clean_url(url)}
    except ValueError as error:
        raise Refused(f"The webhook's URL: {error}") from None


def create(
    name: str,
    url: str,
    events: Sequence[str] = (),
    definition_id: str = "",
    matching: str = "",
    tag: str = "",
    *,
    trusted: bool,
) -> Webhook:
    """`trusted` says that the operator gave the URL. Show the new secret once, and never again."""
    check_new(name)
    fields = clean(url, events, definition_id, matching, tag)
    fields |= {"trusted": trusted, "secret": signing.new_secret(), "cursor": feed.head()}
    webhook, created = Webhook.objects.get_or_create(name=name, defaults=fields)
    if not created:
        raise Conflict(f"A webhook is already named {name!r}")
    return webhook


@transaction.atomic
def edit(name: str, *, trusted: bool, enabled: bool | None = None, **values: Any) -> Webhook:
    """Changes those of the fields of `clean` that are given and not None."""
    webhook = get(name)
    before = clean(
        webhook.url, webhook.events, webhook.definition_id, webhook.matching, webhook.tag
    )
    given = {key: value for key, value in values.items() if value is not None}
    fields = clean(**before | given)
    if trusted and "url" in given:
        fields["trusted"] = True
    elif fields == before:
        fields = {}
    else:  # Only naming the URL earns trust, and anyone else's edit ends it.
        fields["trusted"] = trusted and webhook.trusted
    if enabled is not None:
        fields["enabled"] = enabled
    Webhook.objects.filter(name=name).update(**fields)
    if enabled:
        outbox.wake(name)
    return get(name)


def rotate(name: str) -> Webhook:
    secrets = {"old_secret": get(name).secret, "secret": signing.new_secret()}
    Webhook.objects.filter(name=name).update(**secrets, rotated_at=db.now())
    return get(name)


def delete(name: str) -> None:
    webhook = get(name)
    batches.delete_all(webhook.notices.all())
    webhook.delete()

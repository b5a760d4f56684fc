"""What people do to webhooks. The command, the admin and the API all call these."""

import re
from collections.abc import Sequence
from typing import Any

from django.db import transaction

from crawler.documents import feed
from jobs import db
from jobs.db import batches
from jobs.errors import Conflict, NotFound, Refused
from jobs.outbound.urls import clean_url
from jobs.utils.text import storable
from quaero.models import Event, Webhook
from quaero.webhooks import outbox, signing

MOST = 100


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


def clean(url: str, events: Sequence[str], definition_id: str) -> dict[str, Any]:
    """The three as they would be stored. No events means all of them."""
    if unknown := set(events) - set(Event.values):
        raise Refused(f"Unknown event {min(unknown)!r}; the events are {', '.join(Event.values)}")
    if not re.fullmatch(r"[\w.-]{0,100}", definition_id):
        raise Refused(f"{definition_id[:100]!r} cannot be a definition's id")
    chosen = [event for event in Event.values if event in events or not events]
    try:
        return {"url": clean_url(url), "events": chosen, "definition_id": definition_id}
    except ValueError as error:
        raise Refused(f"The webhook's URL: {error}") from None


def create(
    name: str, url: str, events: Sequence[str] = (), definition_id: str = "", *, trusted: bool
) -> Webhook:
    """`trusted` says that the operator gave the URL. Show the new secret once, and never again."""
    check_new(name)
    fields = clean(url, events, definition_id)
    fields |= {"trusted": trusted, "secret": signing.new_secret(), "cursor": feed.head()}
    webhook, created = Webhook.objects.get_or_create(name=name, defaults=fields)
    if not created:
        raise Conflict(f"A webhook is already named {name!r}")
    return webhook


@transaction.atomic
def edit(name: str, *, trusted: bool, enabled: bool | None = None, **changes: Any) -> Webhook:
    """Changes those of `url`, `events` and `definition_id` that are given and not None."""
    webhook = get(name)
    before = clean(webhook.url, webhook.events, webhook.definition_id)
    given = {key: value for key, value in changes.items() if value is not None}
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

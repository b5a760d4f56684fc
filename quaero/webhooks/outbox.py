"""Notices that wait to be sent. Each webhook has one task, so a dead one costs one worker."""

import json
import uuid
from datetime import timedelta
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import transaction
from django.db.models import Q, QuerySet

from jobs import db
from jobs.db import batches
from jobs.errors import Conflict
from jobs.queue import messages
from quaero.models import Notice, Webhook
from quaero.webhooks import chat

KEPT = timedelta(days=30)


def compose(webhook: Webhook, event: str, data: dict[str, Any], text: str = "") -> Notice:
    """`text` is what a chat service shows."""
    now = db.now()
    # Mattermost takes `type` for the kind of post, and refuses any that it does not know.
    key = "event" if text and chat.is_mattermost(webhook.url) else "type"
    fields = {key: event, "timestamp": now, "data": data} | ({"text": text} if text else {})
    body = json.dumps(fields, cls=DjangoJSONEncoder)
    identity = {"webhook": webhook, "message_id": f"msg_{uuid.uuid4().hex}", "event": event}
    return Notice(**identity, body=body, next_attempt_at=now)


def compose_test(webhook: Webhook) -> Notice:
    text = f"This is a test of Quaero's webhook {webhook.name}."
    return compose(webhook, "webhook.test", {"webhook": webhook.name}, text)


@transaction.atomic
def add(notices: list[Notice]) -> None:
    Notice.objects.bulk_create(notices, batch_size=500)
    for name in sorted({notice.webhook_id for notice in notices}):
        wake(name)


def add_test(webhook: Webhook) -> Notice:
    _check_enabled(webhook)
    add([notice := compose_test(webhook)])
    return notice


@transaction.atomic
def retry(webhook: Webhook) -> int:
    """Has what failed, or waits for a later attempt, sent now. Returns how many."""
    _check_enabled(webhook)
    undelivered = webhook.notices.exclude(status=Notice.Status.DELIVERED)
    count = undelivered.update(status=Notice.Status.PENDING, attempts=0, next_attempt_at=db.now())
    wake(webhook.name)
    return count


def due() -> QuerySet[Notice]:
    now = db.now()
    # No retry waits two days, so a later time was set while the clock was ahead.
    ready = Q(next_attempt_at__lte=now) | Q(next_attempt_at__gt=now + timedelta(days=2))
    return Notice.objects.filter(ready, webhook__enabled=True)


def wake(name: str) -> None:
    messages.enqueue("quaero.webhooks.sending.send_due", name, name=f"webhook:{name}")


def wake_later(name: str, delay: float) -> None:
    # Without a name: a new event must not find its message already there, and delayed.
    messages.enqueue("quaero.webhooks.outbox.wake", name, delay=delay)


def replace_missing_messages() -> None:
    for name in due().values_list("webhook", flat=True).distinct():
        wake(name)


def prune() -> bool:
    return batches.delete_some(Notice.objects.filter(created_at__lt=db.now() - KEPT)) > 0


def _check_enabled(webhook: Webhook) -> None:
    if not webhook.enabled:
        raise Conflict(f"The webhook {webhook.name} is disabled; enable it first")

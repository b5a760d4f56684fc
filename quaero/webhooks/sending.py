"""Posts notices, and decides when to try again."""

import time
from datetime import timedelta
from http import HTTPStatus
from typing import NamedTuple

from django.db import transaction

from jobs import db
from jobs.outbound.client import Client, Owner
from jobs.outbound.errors import RequestFailed
from jobs.outbound.throttle import Limits
from jobs.outbound.transport import Request
from jobs.outbound.urls import address_of
from jobs.queue.delivery import Delivery
from jobs.utils.text import storable
from quaero.models import Notice, Webhook
from quaero.webhooks import outbox, signing

HOUR = 3600
RETRY_DELAYS = (5, 300, 1800, 2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 20 * HOUR, 24 * HOUR)
TIMEOUT = 15
SLICE_SECONDS = 1  # Then other work has its turn.
OLD_SECRET_SIGNS = timedelta(days=1)


class Outcome(NamedTuple):
    error: str = ""
    retry_after: float = 0
    gone: bool = False


def post(notice: Notice, owner: Owner | None = None) -> Outcome:
    webhook, body = notice.webhook, notice.body.encode()
    keys = [webhook.secret]
    if webhook.rotated_at and db.now() - webhook.rotated_at < OLD_SECRET_SIGNS:
        keys.append(webhook.old_secret)
    headers = signing.headers(keys, notice.message_id, int(time.time()), body)
    headers["Content-Type"] = "application/json"
    request = Request(
        webhook.url, "POST", headers, body, timeout=TIMEOUT, wants_body=lambda *answer: False
    )
    client = Client([address_of(webhook.url)] if webhook.trusted else [], Limits(delay=0), owner)
    try:
        response = client.send(request)
    except RequestFailed as error:
        return Outcome(storable(str(error)))
    if response.ok:
        return Outcome()
    if response.status == HTTPStatus.GONE:
        return Outcome("HTTP 410: the receiver wants no more", gone=True)
    return Outcome(f"HTTP {response.status}", response.retry_after or 0)


def send_due(name: str) -> None:
    """The queue's task. A crash after the request repeats it, under the same `webhook-id`."""
    waiting = outbox.due().filter(webhook=name).select_related("webhook").order_by("pk")
    delivery, until = Delivery.current(), time.monotonic() + SLICE_SECONDS
    while notice := waiting.first():
        outcome = post(notice, delivery)
        with transaction.atomic():
            # The webhook's row before its message, as every other writer locks them.
            disabling = {"enabled": False} if outcome.gone else {}
            Webhook.objects.filter(name=name).update(last_error=outcome.error, **disabling)
            _record(notice, outcome)
            delivery.hold()
            if delivery.stopping() or time.monotonic() > until:
                outbox.wake(name)
                return


def _record(notice: Notice, outcome: Outcome) -> None:
    status = Notice.Status.FAILED if outcome.error else Notice.Status.DELIVERED
    next_attempt_at = None
    if outcome.error and not outcome.gone and notice.attempts < len(RETRY_DELAYS):
        delay = max(RETRY_DELAYS[notice.attempts], min(outcome.retry_after, 24 * HOUR))
        status, next_attempt_at = Notice.Status.PENDING, db.now() + timedelta(seconds=delay)
        outbox.wake_later(notice.webhook_id, delay)
    Notice.objects.filter(pk=notice.pk).update(
        status=status,
        attempts=notice.attempts + 1,
        error=outcome.error,
        next_attempt_at=next_attempt_at,
    )

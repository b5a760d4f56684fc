"""Shortens waits that were set while the clock was ahead, to what their causes allow."""

from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet, Value

from jobs import db
from jobs.models import Cluster, HostLease, Message
from jobs.outbound import throttle
from jobs.queue import messages

# A wait that another process sets during the check must not look too long.
MARGIN = timedelta(minutes=1)
# A host is leased for one request, whose timeout and whose turn can each take an hour.
LONGEST_HOST_LEASE = timedelta(hours=2)


def shorten_waits() -> None:
    now = db.now()
    latest = F("delay") + Value(now)
    delayed = Message.objects.filter(ready_at__gt=now + MARGIN)
    _update(delayed.filter(ready_at__gt=latest + MARGIN), ready_at=latest)
    leased = Message.objects.filter(token__gt="", lease_until__gt=now + MARGIN)
    _update(leased, lease_until=now + messages.lease_time())
    _update(Cluster.objects.filter(seen_at__gt=now + MARGIN), seen_at=now)
    hosts = HostLease.objects.filter(expires_at__gt=now + LONGEST_HOST_LEASE + MARGIN)
    _update(hosts, expires_at=now + throttle.LEASE)


def _update(rows: QuerySet[Any], **values: Any) -> None:
    if rows.exists():  # On SQLite, even an update of no rows waits for the write lock.
        rows.update(**values)

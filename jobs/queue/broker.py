"""django-q2's ORM broker, extended with priority, delay, leases and a bound on prefetching."""

import logging
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import IntegrityError, connection, transaction
from django_q.brokers.orm import ORM
from django_q.signing import BadSignature, SignedPackage

from jobs import db
from jobs.models import Cluster, Message
from jobs.queue import bell, control, messages, presence, pulse

logger = logging.getLogger(__name__)


class Broker(ORM):  # type: ignore[misc]
    """For enqueueing. `fields` go on each message."""

    def __init__(self, list_key: str | None = None, delay: float = 0, **fields: Any) -> None:
        super().__init__(list_key)
        self.delay = delay
        self.fields = fields

    def enqueue(self, task: str) -> None:
        ready_at = db.now() + timedelta(seconds=self.delay)
        fields = self.fields | {"label": self.fields.get("label") or uuid.uuid4().hex}
        # Losing a race to add the same label is as good as winning it.
        with suppress(IntegrityError), transaction.atomic():
            Message.objects.create(key=self.list_key, payload=task, ready_at=ready_at, **fields)

    def acknowledge(self, task_id: object) -> None:
        """The worker has done so already, on condition of its token."""


class ClusterBroker(Broker):
    """For the cluster's pusher. It hands out a message only when a worker is free for it."""

    def __init__(self, cluster: Cluster, finished: Callable[[], int]) -> None:
        super().__init__()
        self.cluster = cluster
        self.finished = finished
        self.handed_out = 0

    def dequeue(self) -> list[tuple[int, str]]:
        pulse.allow(60)
        try:
            presence.announce(self.cluster)
            if self._has_room() and (message := messages.claim(self.cluster)):
                self.handed_out += 1
                return [(message.pk, package(message))]
        except db.OUTAGE as error:
            logger.warning("The queue is waiting for the database: %s", error)
            connection.close()
            time.sleep(1)
        longest = settings.QUAERO.queue.poll_interval.total_seconds()
        bell.work_ready.wait(min(longest, presence.ANNOUNCE_EVERY.total_seconds()))
        return []

    def _has_room(self) -> bool:
        if pulse.stopping() or self.handed_out - self.finished() >= self.cluster.workers:
            return False
        return messages.ready().exists() and not control.is_paused()


def package(message: Message) -> str:
    """Wraps the task in `deliver`, which keeps the lease and settles the message."""
    try:
        task = SignedPackage.loads(message.payload)
    except BadSignature:
        task = {"id": message.label, "name": message.label, "func": None, "args": (), "kwargs": {}}
    call = (message.token, task["func"], task["args"], task["kwargs"])
    wrapped = {"func": "jobs.queue.delivery.deliver", "args": call, "kwargs": {}, "timeout": -1}
    return str(SignedPackage.dumps(task | wrapped))

"""Hands messages to a cluster's workers, with no prefetching."""

import logging
import time
from collections.abc import Callable

from django.conf import settings
from django.db import connection
from django_q.signing import BadSignature, SignedPackage

from jobs import db
from jobs.models import Cluster, Message
from jobs.processes import heartbeat, wakeup
from jobs.queue import control, messages, presence
from jobs.queue.broker import Broker

logger = logging.getLogger(__name__)


class ClusterBroker(Broker):
    """For the cluster's pusher. It hands out a message only when a worker is free for it."""

    def __init__(self, cluster: Cluster, finished: Callable[[], int]) -> None:
        super().__init__()
        self.cluster = cluster
        self.finished = finished
        self.handed_out = 0

    def dequeue(self) -> list[tuple[int, str]]:
        heartbeat.allow(60)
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
        wakeup.work_ready.wait(min(longest, presence.ANNOUNCE_EVERY.total_seconds()))
        return []

    def _has_room(self) -> bool:
        if heartbeat.stopping() or self.handed_out - self.finished() >= self.cluster.workers:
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

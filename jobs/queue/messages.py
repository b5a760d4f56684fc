"""Putting messages on the queue, and taking them off."""

import uuid
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from jobs import db, registry
from jobs.models import Cluster, Job, Message
from jobs.processes import wakeup
from jobs.queue import presence


def ours() -> QuerySet[Message]:
    return Message.objects.filter(key=settings.QUAERO.queue.queue_name)


@transaction.atomic(savepoint=False)
def enqueue(
    function: str,
    *args: Any,
    name: str = "",
    priority: int = 50,
    delay: float = 0,
    job: Job | None = None,
    shared: bool = False,
) -> None:
    """Has a worker call `function`, a dotted path, once the caller's transaction commits.

    Pass ids, not rows. A function that raises or kills its worker is delivered again, and
    becomes a dead letter after `max_receive` deliveries.
    """
    # Imported here, as django-q2 is slow to import and commands that only read do without it.
    from django_q.tasks import async_task

    from jobs.queue.broker import Broker

    existing = Message.objects.select_for_update().filter(label=name).first() if name else None
    if existing is None:
        broker = Broker(label=name, priority=priority, delay=delay, job=job, shared=shared)
        async_task(function, *args, broker=broker)
    elif existing.dead:
        revive(existing)
    elif existing.token and not existing.again:
        Message.objects.filter(pk=existing.pk).update(again=True)
    transaction.on_commit(wakeup.work_ready.send)


def enqueue_shared(function: str) -> None:
    """Keeps as many copies of a long task queued as the live clusters will run."""
    wanted = sum(cluster.shared_tasks for cluster in presence.live()) or presence.shared_tasks()
    names = {f"{function}:{number}" for number in range(wanted)}
    there = Message.objects.filter(label__in=names).exclude(token__isnull=False, again=False)
    for name in sorted(names - set(there.values_list("label", flat=True))):
        # Above every job: a step can wait for a slice to end, but these serve all jobs.
        enqueue(function, name=name, priority=101, shared=True)


def revive(message: Message) -> None:
    fresh = {"dead": False, "deliveries": 0, "error": "", "delay": timedelta(0)}
    Message.objects.filter(pk=message.pk).update(ready_at=db.now(), **fresh)


def ready() -> QuerySet[Message]:
    return ours().filter(dead=False, token=None, ready_at__lte=db.now())


def claim(cluster: Cluster) -> Message | None:
    """Leases the most urgent message that this cluster may run."""
    for message in _within_quotas(ready(), cluster).order_by("-priority", "ready_at")[:5]:
        message.token = uuid.uuid4().hex
        message.deliveries += 1
        taken = Message.objects.filter(pk=message.pk, token=None, dead=False).update(
            token=message.token,
            deliveries=message.deliveries,
            cluster=cluster.pk,
            lease_until=db.now() + lease_time(),
        )
        if taken:
            return message
    return None


def _within_quotas(candidates: QuerySet[Message], cluster: Cluster) -> QuerySet[Message]:
    """Shared tasks and slow steps each leave a worker for the other, and one for quick work.

    A task named like "webhook:slack" takes that last worker only if none of its kind is running.
    """
    running = list(ours().filter(cluster=cluster.pk).values_list("shared", "job__action", "label"))
    shared = sum(is_shared for is_shared, _, _ in running)
    slow = sum(action in registry.slow_actions for _, action, _ in running)
    names = [name for is_shared, action, name in running if not is_shared and action is None]
    kinds = [name.partition(":")[0] for name in names if name and ":" in name]
    most = max(cluster.workers - 1, 2)
    if shared + slow + len(kinds) >= most:
        for kind in set(kinds):
            candidates = candidates.exclude(label__startswith=f"{kind}:")
    full = shared + slow >= most
    if full or shared >= cluster.shared_tasks:
        candidates = candidates.filter(shared=False)
    if full or slow >= max(cluster.workers - 2, 1):
        candidates = candidates.exclude(job__action__in=registry.slow_actions)
    return candidates


def lease_time() -> timedelta:
    return min(presence.SILENCE, settings.QUAERO.queue.visibility_timeout)


def put_back(message: Message, delay: float = 0, **fields: Any) -> None:
    """Ends a delivery and leaves the message for the next."""
    wait = timedelta(seconds=delay)
    free = {"token": None, "cluster": "", "lease_until": None, "again": False}
    Message.objects.filter(pk=message.pk).update(
        ready_at=db.now() + wait, delay=wait, **free, **fields
    )
    transaction.on_commit(wakeup.work_ready.send)

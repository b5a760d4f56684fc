"""Takes work back from deliveries that will not finish it."""

from contextlib import suppress

from django.conf import settings
from django.db import transaction

from jobs import actions, db, logs, steps
from jobs.errors import NotFound
from jobs.models import Cluster, Job, Level, Message, Status
from jobs.outbound import throttle
from jobs.queue import messages, presence
from jobs.utils.text import storable


def release(token: str, *, fault: str = "", blamed: int = 0, delay: float = 0) -> None:
    """Voids a delivery. Only one that ended in a `fault` counts toward `max_receive`."""
    found = Message.objects.filter(token=token).select_related("job").first()
    executors = actions.every().values()  # Imported now, while no lock is held.
    with suppress(NotFound), transaction.atomic():
        job = steps.lock(found.job) if found and found.job else None
        message = Message.objects.select_for_update().filter(token=token).first()
        throttle.release_all(token)
        if message is None:
            return
        for action in executors:
            action.release(token, blamed)
        if not fault or message.shared:
            messages.put_back(message, delay, deliveries=max(message.deliveries - 1, 0))
            return
        dead = message.deliveries >= settings.QUAERO.queue.max_receive
        messages.put_back(message, delay, dead=dead, error=storable(fault, 2000))
        if job and message.job and dead:
            error = f"Dead letter after {message.deliveries} deliveries: {fault}"
            steps.fail(job, message.job, error, final=True)
        elif message.job:
            logs.write(message.job, Level.WARN, f"{fault}; the step will run again")


def release_cluster(cluster: Cluster) -> None:
    """For a cluster with no process left. What it still held was not at fault."""
    for token in Message.objects.filter(cluster=cluster.pk).values_list("token", flat=True):
        if token:
            release(token)
    Cluster.objects.filter(pk=cluster.pk).delete()
    presence.lock_file(cluster).unlink(missing_ok=True)


def release_dead_clusters() -> None:
    for cluster in filter(presence.has_died_here, Cluster.objects.all()):
        release_cluster(cluster)


def release_silent_clusters() -> None:
    for cluster in Cluster.objects.filter(seen_at__lt=db.now() - presence.SILENCE * 20):
        release_cluster(cluster)


def release_lapsed() -> None:
    lapsed = Message.objects.filter(token__gt="", lease_until__lt=db.now())
    for token, cluster in lapsed.values_list("token", "cluster"):
        # Or each of a lost machine's transactions would get the lock in turn, and time out with it.
        db.end_transactions(cluster)
        release(str(token), fault="Its worker fell silent")


def replace_missing_messages() -> None:
    missing = Job.objects.filter(queued=True, message=None)
    for step in missing[:100]:
        with suppress(NotFound), transaction.atomic():
            steps.lock(step)
            if missing.filter(pk=step.pk, status__in=[Status.PENDING, Status.RUNNING]).exists():
                steps.wake(step)

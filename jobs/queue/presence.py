"""Which clusters are alive."""

import fcntl
import os
import socket
import uuid
from datetime import timedelta
from pathlib import Path
from typing import IO

from django.conf import settings

from jobs import db
from jobs.models import Cluster

SILENCE = timedelta(seconds=15)
ANNOUNCE_EVERY = timedelta(seconds=3)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def shared_tasks() -> int:
    """One for each core, but leaving a worker for slow steps and one for the rest."""
    return max(1, min(cores(), settings.QUAERO.queue.concurrency - 2))


def new_cluster() -> Cluster:
    return Cluster(
        id=uuid.uuid4().hex,
        machine=socket.gethostname(),
        pid=os.getpid(),
        workers=settings.QUAERO.queue.concurrency,
        shared_tasks=shared_tasks(),
    )


def announce(cluster: Cluster) -> None:
    now = db.now()
    if not cluster.seen_at or abs(now - cluster.seen_at) >= ANNOUNCE_EVERY:
        cluster.seen_at = now
        cluster.save()


def live() -> list[Cluster]:
    heard = Cluster.objects.filter(seen_at__gt=db.now() - SILENCE).order_by("started_at")
    return [cluster for cluster in heard if not has_died_here(cluster)]


def lock_file(cluster: Cluster) -> Path:
    return Path(settings.DATA_DIR, "run", f"{cluster.pk}.lock")


def hold_lock(cluster: Cluster) -> IO[str]:
    """The kernel frees this lock when the cluster's last process ends, however it ends."""
    lock_file(cluster).parent.mkdir(exist_ok=True)
    file = lock_file(cluster).open("w")
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def has_died_here(cluster: Cluster) -> bool:
    """Certain at once for a cluster of this machine. Of others we know only their silence."""
    if cluster.machine != socket.gethostname():
        return False
    try:
        with lock_file(cluster).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True

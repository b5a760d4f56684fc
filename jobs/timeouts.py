"""Ends jobs that have used up their definition's `timeout`."""

from datetime import datetime

from django.db import transaction

from jobs import db, steps
from jobs.models import Job, Status
from jobs.queue import control

# A longer gap between ticks means that no worker ran, and is not running time.
LONGEST_GAP = 5.0


def count_running_time(now: datetime | None = None) -> None:
    timed = Job.objects.filter(status=Status.RUNNING, parent=None, seconds_left__isnull=False)
    if control.is_paused() or not timed.exists():
        return
    with transaction.atomic():
        now = now or db.now()
        # A job that is locked now is counted at the next tick.
        for job in timed.select_for_update(skip_locked=True, no_key=True):
            gap = (now - (job.counted_at or now)).total_seconds()
            left = (job.seconds_left or 0) - min(max(gap, 0), LONGEST_GAP)
            job.change(seconds_left=left, counted_at=now)
            # A pre-job may have ended with its caller, a moment ago.
            if left <= 0 and timed.filter(pk=job.pk).exists():
                steps.abort(job, Status.FAILED, f"Timed out after {job.snapshot['timeout']}")

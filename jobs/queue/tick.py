"""The tick: once a second, it recovers lost work and runs the registered chores."""

import logging
import time
from collections.abc import Callable

from django.db import connection
from django.utils.module_loading import import_string

from jobs import db, registry
from jobs.processes import heartbeat
from jobs.queue import messages, recovery

logger = logging.getLogger(__name__)

INTERVAL = 1.0


class Tick:
    def __init__(self, *, schedules: bool = True) -> None:
        chores = [chore for chore in registry.chores if schedules or not chore.starts_jobs]
        self.due = dict.fromkeys(chores, 0.0)
        self.trust_leases_from = 0.0
        self.clock_offset: float | None = None

    def run(self) -> None:
        while not heartbeat.stopping():
            heartbeat.sleep(0.1 if self.once() else INTERVAL)

    def once(self) -> bool:
        """Returns whether a chore has more to do."""
        self._call(self._watch_clock)
        self._call(recovery.release_dead_clusters)
        if time.monotonic() >= self.trust_leases_from:
            self._call(recovery.release_silent_clusters)
            self._call(recovery.release_lapsed)
        more = False
        for chore, due in self.due.items():
            if time.monotonic() >= due - INTERVAL / 10:
                unfinished = self._call(import_string(chore.path))
                self.due[chore] = 0 if unfinished else time.monotonic() + chore.every
                more |= unfinished
        return more

    def _watch_clock(self) -> None:
        """When the clock jumps ahead, every lease looks lapsed until its holder renews it."""
        before, self.clock_offset = self.clock_offset, db.now().timestamp() - time.monotonic()
        if before is not None and self.clock_offset - before > 5:
            self._await_renewals()

    def _await_renewals(self) -> None:
        self.trust_leases_from = time.monotonic() + messages.lease_time().total_seconds() / 3

    def _call(self, chore: Callable[[], object]) -> bool:
        heartbeat.allow(120)
        try:
            return chore() is True
        except db.OUTAGE:
            connection.close()
            self._await_renewals()  # Nobody could renew a lease either.
        except Exception:
            logger.exception("%s failed", chore.__name__)
        return False

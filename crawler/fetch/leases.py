"""Keeps a fetch task's host slots in step with its leases on those hosts."""

import math
import time
from dataclasses import dataclass
from queue import Queue

from crawler.fetch.hosts import Fetch, HostSlot
from jobs.outbound import throttle
from jobs.outbound.throttle import Limits

MOST_HOSTS = 100
RENEW_EVERY = 3.0
# A slot stops by itself this long after its last renewal, well before the lease runs out.
TRUSTED_FOR = throttle.LEASE.total_seconds() - 4


@dataclass
class Demand:
    """What the running crawls want of one host."""

    limits: Limits
    busy: bool = False  # There is something to claim or to finish.


class Leases:
    def __init__(self, token: str, finished: Queue[Fetch]) -> None:
        self.token = token
        self.hosts: dict[str, HostSlot] = {}
        self._finished = finished
        self._held: dict[str, int] = {}
        self._renewed = time.monotonic()

    def adjust(self, demands: dict[str, Demand], tasks: int) -> None:
        """Takes, shrinks and gives up leases. `tasks` is how many fetch tasks are running."""
        if time.monotonic() - self._renewed > RENEW_EVERY:
            self._renewed = time.monotonic()
            if self._held:
                throttle.renew(self.token)
        leases = {
            host: holders
            for host, holders in throttle.live_leases({*demands, *self._held}).items()
            if holders or host in self._held or demands[host].busy
        }
        # Hosts with a delay cannot be shared, so each task takes its part of them.
        fair_share = min(math.ceil(len(leases) / tasks), MOST_HOSTS)
        for host, others in leases.items():
            slot = self.hosts.get(host) or self.hosts.setdefault(
                host, HostSlot(host, self._finished)
            )
            if not any(lease.token == self.token for lease in others):
                self._held.pop(host, None)
            demand = demands.get(host) or Demand(Limits(slot.delay))
            wanted = self._wanted(host, demand, tasks, taken=bool(others))
            most = fair_share if demand.limits.delay else MOST_HOSTS
            if host not in self._held and len(self._held) >= most:
                wanted = 0
            slots = throttle.allowance(self.token, demand.limits, wanted, others)
            rivals = [lease for lease in others if lease.token != self.token]
            self._set(slot, slots, demand.limits, Limits.strictest([demand.limits, *rivals]))
        for host, seconds in throttle.blocked(self._held).items():
            self.hosts[host].rest(seconds)
        for host in self.hosts.keys() - demands.keys() - self._held.keys():
            if not self.hosts[host].unread:
                del self.hosts[host]

    def _wanted(self, host: str, demand: Demand, tasks: int, *, taken: bool) -> int:
        if not demand.busy:
            return 0
        if not demand.limits.delay:
            return math.ceil(demand.limits.concurrency / tasks)
        return 0 if taken and host not in self._held else demand.limits.concurrency

    def _set(self, slot: HostSlot, slots: int, limits: Limits, strictest: Limits) -> None:
        held = self._held.get(slot.host, 0)
        if slots > held:
            grant = throttle.acquire(slot.host, self.token, limits, slots)
            slots, strictest = grant.slots, grant.limits
            if slots:
                slot.rest(grant.wait)
                self._held[slot.host] = slots
        slot.set_lease(slots, strictest.delay, self._renewed + TRUSTED_FOR)
        # Connections go back only once the requests on them have ended.
        if slots < held and slot.in_flight <= slots:
            if slots:
                throttle.shrink(slot.host, self.token, slots)
                self._held[slot.host] = slots
            else:
                self.release(slot)

    def release(self, slot: HostSlot) -> None:
        if self._held.pop(slot.host, 0):
            idle = time.monotonic() - slot.last_sent if slot.last_sent else None
            throttle.release(slot.host, self.token, idle, slot.delay)

"""Keeps a fetch task's lanes in step with its leases on their hosts."""

import math
import time
from dataclasses import dataclass
from queue import Queue

from crawler.fetch.hosts import Fetch, Lane
from jobs.outbound import throttle
from jobs.outbound.throttle import Limits

MOST_LANES = 100
RENEW_EVERY = 3.0
# A lane stops by itself this long after its last renewal, well before the lease runs out.
TRUSTED_FOR = throttle.LEASE.total_seconds() - 4


@dataclass
class Demand:
    """What the running crawls want of one host."""

    limits: Limits
    busy: bool = False  # There is something to claim or to finish.


class Leases:
    def __init__(self, token: str, finished: Queue[Fetch]) -> None:
        self.token = token
        self.lanes: dict[str, Lane] = {}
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
        fair_share = min(math.ceil(len(leases) / tasks), MOST_LANES)
        for host, others in leases.items():
            lane = self.lanes.get(host) or self.lanes.setdefault(host, Lane(host, self._finished))
            if not any(lease.token == self.token for lease in others):
                self._held.pop(host, None)
            demand = demands.get(host) or Demand(Limits(lane.delay))
            wanted = self._wanted(host, demand, tasks, taken=bool(others))
            most = fair_share if demand.limits.delay else MOST_LANES
            if host not in self._held and len(self._held) >= most:
                wanted = 0
            slots = throttle.allowance(self.token, demand.limits, wanted, others)
            rivals = [lease for lease in others if lease.token != self.token]
            self._set(lane, slots, demand.limits, Limits.strictest([demand.limits, *rivals]))
        for host, seconds in throttle.blocked(self._held).items():
            self.lanes[host].rest(seconds)
        for host in self.lanes.keys() - demands.keys() - self._held.keys():
            if not self.lanes[host].unread:
                del self.lanes[host]

    def _wanted(self, host: str, demand: Demand, tasks: int, *, taken: bool) -> int:
        if not demand.busy:
            return 0
        if not demand.limits.delay:
            return math.ceil(demand.limits.concurrency / tasks)
        return 0 if taken and host not in self._held else demand.limits.concurrency

    def _set(self, lane: Lane, slots: int, limits: Limits, strictest: Limits) -> None:
        held = self._held.get(lane.host, 0)
        if slots > held:
            grant = throttle.acquire(lane.host, self.token, limits, slots)
            slots, strictest = grant.slots, grant.limits
            if slots:
                lane.rest(grant.wait)
                self._held[lane.host] = slots
        lane.set_lease(slots, strictest.delay, self._renewed + TRUSTED_FOR)
        # Connections go back only once the requests on them have ended.
        if slots < held and lane.in_flight <= slots:
            if slots:
                throttle.shrink(lane.host, self.token, slots)
                self._held[lane.host] = slots
            else:
                self.release(lane)

    def release(self, lane: Lane) -> None:
        if self._held.pop(lane.host, 0):
            idle = time.monotonic() - lane.last_sent if lane.last_sent else None
            throttle.release(lane.host, self.token, idle, lane.delay)

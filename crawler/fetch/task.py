"""The fetch task, which serves all running crawls.

It is a pipeline: lanes fetch in threads, this thread parses whatever has arrived, and each crawl's
results are committed in batches, in the transaction that also claims its next URLs.
"""

import logging
import time
from contextlib import suppress
from queue import Empty, Queue

from django.conf import settings

from crawler.fetch import faults, ready
from crawler.fetch.affinity import Neighbours
from crawler.fetch.commits import Ended, Exchange
from crawler.fetch.hosts import Fetch, Lane
from crawler.fetch.leases import Demand, Leases
from crawler.frontier.plan import Plan
from crawler.pages.replies import Reading, read
from jobs.errors import Refused
from jobs.models import Job
from jobs.outbound import throttle
from jobs.outbound.throttle import Limits
from jobs.outbound.transport import Response
from jobs.outbound.urls import host_of
from jobs.queue import messages, recovery
from jobs.queue.delivery import Delivery

logger = logging.getLogger(__name__)

PATH = "crawler.fetch.task.run"
SURVEY_EVERY = 0.2  # Seconds.
BATCH_SIZE, BATCH_SECONDS = 96, 0.5
MOST_UNPARSED = 32
LARGE_BACKLOG = 32
TURN_DEADLINE = 120


class Served:
    """A crawl, as this task serves it."""

    def __init__(self, step: Job, delivery: Delivery) -> None:
        assert step.parent is not None
        self.plan = Plan(step, step.parent)
        self.exchange = Exchange(self.plan, delivery)
        self.ready_origins: set[str] = set()
        self.backlog = 0
        self.readings: list[Reading] = []
        self.read_origins: set[str] = set()
        self.first_read_at = 0.0
        self.claimed_at = 0.0
        self.ended = False

    def is_abandoned(self) -> bool:
        return self.ended or self.exchange.delivery.stopping()


def _is_flat_out(crawl: Served) -> bool:
    return crawl.backlog >= LARGE_BACKLOG and not crawl.plan.config.rate_limit


def run() -> None:
    FetchTask(Delivery.current()).run()


class FetchTask:
    def __init__(self, delivery: Delivery) -> None:
        self.delivery = delivery
        self.finished: Queue[Fetch] = Queue(MOST_UNPARSED)
        self.leases = Leases(delivery.token, self.finished)
        self.lanes = self.leases.lanes
        self.neighbours = Neighbours()
        self.crawls: dict[int, Served] = {}
        self.started = self.fed_at = time.monotonic()
        self.next_survey = 0.0
        self.making_way = False
        self.tasks = 1

    def run(self) -> None:
        try:
            while not self.delivery.stopping() and not self._has_made_way():
                self.delivery.allow(TURN_DEADLINE)
                if time.monotonic() >= self.next_survey:
                    self._survey()
                    if not self.crawls:
                        return
                self._trade_where_due()
                self._parse_next()
            for crawl in list(self.crawls.values()):
                self._trade(crawl, {})
        finally:
            self._shut_down()
        if self.crawls:
            # The delay lets whatever is waiting go first.
            recovery.release(self.delivery.token, delay=0.2)

    def _has_made_way(self) -> bool:
        return self.making_way and not any(lane.unread for lane in self.lanes.values())

    def _survey(self) -> None:
        prospects = ready.survey()
        for pk in self.crawls.keys() - prospects.keys():
            self._drop(self.crawls[pk])
        new = Job.objects.filter(pk__in=prospects.keys() - self.crawls.keys())
        for step in new.select_related("parent"):
            self.delivery.blame(faults.whole(step.pk))
            self.crawls[step.pk] = Served(step, self.delivery)
        self.delivery.blame(0)
        demands: dict[str, Demand] = {}
        for pk, crawl in self.crawls.items():
            crawl.ready_origins, crawl.backlog = prospects[pk].ready_origins, prospects[pk].backlog
            for origin, crawl_delay in prospects[pk].crawl_delays.items():
                host, limits = host_of(origin), crawl.plan.rules.limits(crawl_delay)
                demand = demands.setdefault(host, Demand(limits))
                demand.limits = Limits.strictest([demand.limits, limits])
                demand.busy |= origin in crawl.ready_origins or origin in crawl.read_origins
                demand.busy |= host in self.lanes and self.lanes[host].unread > 0
        self.tasks = max(messages.ours().filter(shared=True, token__isnull=False).count(), 1)
        self.leases.adjust(demands, self.tasks)
        # With one worker, steps run only when this task makes way for them.
        if settings.QUAERO.queue.concurrency == 1 and time.monotonic() - self.started > 2:
            self.making_way = messages.ready().exists()
        for lane in self.lanes.values():
            if not lane.slots or self.making_way:
                for crawl in self.crawls.values() if lane.waiting else ():
                    self._give_back(crawl, lane)
        self.neighbours.keep_to_one_core(any(map(_is_flat_out, self.crawls.values())))
        self.next_survey = time.monotonic() + self._seconds_to_next_survey()

    def _seconds_to_next_survey(self) -> float:
        in_hand = sum(lane.unread for lane in self.lanes.values() if not lane.delay)
        if in_hand >= LARGE_BACKLOG:
            return 3 * SURVEY_EVERY
        if in_hand or all(crawl.plan.config.rate_limit for crawl in self.crawls.values()):
            return SURVEY_EVERY
        # Another task may be about to find more links than it can follow.
        return min(max((time.monotonic() - self.fed_at) / 4, 0.02), SURVEY_EVERY)

    def _parse_next(self) -> None:
        try:
            fetch = self.finished.get(timeout=0.03 if self.next_survey else 0)
        except Empty:
            return
        fetch.lane.unread -= 1
        crawl: Served = fetch.owner
        reading = fetch.reading
        if fetch.answer is None or crawl.ended:
            return
        if not crawl.readings:
            crawl.first_read_at = time.monotonic()
        crawl.readings.append(reading)
        crawl.read_origins.add(reading.row.origin)
        self.delivery.blame(reading.row.pk)
        try:
            read(reading, fetch.answer, crawl.plan.rules)
        except Exception as error:  # One page must never fail its crawl.
            logger.exception("Could not read %s", reading.row.url)
            reading.fail("unreadable", f"The page could not be read: {type(error).__name__}")
        self.delivery.blame(0)
        self._heed_host(fetch)

    def _heed_host(self, fetch: Fetch) -> None:
        lane, reading = fetch.lane, fetch.reading
        rest = fetch.answer.rest if isinstance(fetch.answer, Response) else 0
        if rest:
            throttle.block(lane.host, rest)
        if rest > throttle.LONGEST_BLOCK:
            reading.give_up = f"Gave up on {lane.host}, which asks us to wait {rest:.0f} s"
        elif reading.retryable and lane.health.is_dead:
            reading.give_up = f"Gave up on {lane.host}, which keeps failing: {reading.reason}"
        if reading.give_up:
            self._give_back(fetch.owner, lane)

    def _batch_seconds(self) -> float:
        """With many crawls, a commit for each page would keep the database locked."""
        return min(max(BATCH_SECONDS, len(self.crawls) / 10), 4)

    def _trade_where_due(self) -> None:
        now, idle, patience = time.monotonic(), self.finished.empty(), self._batch_seconds()
        for pk, crawl in list(self.crawls.items()):
            self.delivery.blame(faults.whole(pk))
            full = len(crawl.readings) >= BATCH_SIZE
            overdue = bool(crawl.readings) and now - crawl.first_read_at > patience
            if full or overdue or (idle and self._is_running_dry(crawl)):
                with self.neighbours.committing() as is_free:
                    # While another task commits, parsing on is better than waiting for it.
                    if is_free or idle or now - crawl.first_read_at > 2 * patience:
                        self._trade(crawl, self._wanted(crawl))
        self.delivery.blame(0)

    def _is_running_dry(self, crawl: Served) -> bool:
        """Whether a trade is all that stands between an idle connection and its next URL."""
        for origin in crawl.read_origins | crawl.ready_origins:
            lane = self.lanes.get(host_of(origin))
            if lane and lane.slots > lane.in_flight and not lane.waiting:
                if origin in crawl.read_origins and not lane.unread:
                    return True
                if origin in crawl.ready_origins and origin in self._wanted(crawl):
                    return True
        return False

    def _wanted(self, crawl: Served) -> dict[str, int]:
        # Toward the end a task takes less, so that the others are not left idle.
        seconds, share = self._batch_seconds(), crawl.backlog // (2 * self.tasks)
        wanted = {}
        for origin in () if self.making_way else crawl.ready_origins | crawl.read_origins:
            lane = self.lanes.get(host_of(origin))
            room = lane.room(seconds, share) if lane else 0
            if room > 0 and self._has_turn(crawl, origin):
                wanted[origin] = room
        return wanted

    def _has_turn(self, crawl: Served, origin: str) -> bool:
        """Crawls of one site take turns: by priority, then whoever has waited longest."""
        rivals = [c for c in self.crawls.values() if c is crawl or origin in c.ready_origins]
        return crawl is min(rivals, key=lambda c: (-c.plan.step.priority, c.claimed_at))

    def _trade(self, crawl: Served, wanted: dict[str, int]) -> None:
        readings, crawl.readings, crawl.read_origins = crawl.readings, [], set()
        try:
            reply = crawl.exchange.trade(readings, wanted)
            for origin, claimed in reply.claimed.items():
                self._dispatch(crawl, origin, claimed, wanted[origin])
        except (Ended, Refused) as error:
            if isinstance(error, Refused):  # Such as a secret that has been deleted.
                crawl.exchange.fail(error)
            self._drop(crawl)
            self.next_survey = 0
            return
        crawl.backlog = reply.backlog
        if reply.resurvey:
            crawl.ready_origins, self.next_survey = set(), 0

    def _dispatch(self, crawl: Served, origin: str, readings: list[Reading], wanted: int) -> None:
        if len(readings) < wanted:
            crawl.ready_origins.discard(origin)
        else:
            crawl.ready_origins.add(origin)
        if readings:
            crawl.claimed_at = self.fed_at = time.monotonic()
            lane, rules = self.lanes[host_of(origin)], crawl.plan.rules
            requests = [(r, rules.request(r.row, r.sent_cookies, r.stored)) for r in readings]
            lane.add([Fetch(crawl, lane, *pair, crawl.is_abandoned) for pair in requests])

    def _give_back(self, crawl: Served, lane: Lane) -> None:
        crawl.exchange.unclaim([fetch.reading.row.pk for fetch in lane.take_back(crawl)])

    def _drop(self, crawl: Served) -> None:
        """Its requests in flight are cut short."""
        crawl.ended = True
        del self.crawls[crawl.plan.step.pk]
        for lane in self.lanes.values():
            lane.take_back(crawl)
        crawl.exchange.unclaim()

    def _shut_down(self) -> None:
        self.neighbours.keep_to_one_core(False)
        for crawl in self.crawls.values():
            crawl.ended = True
            for lane in self.lanes.values():
                lane.take_back(crawl)
        for lane in self.lanes.values():
            lane.set_lease(0, lane.delay, 0)
        deadline = time.monotonic() + 1  # A thread that is still connecting cannot be cut short.
        while any(lane.threads for lane in self.lanes.values()) and time.monotonic() < deadline:
            with suppress(Empty):
                self.finished.get(timeout=0.005)
        for lane in self.lanes.values():
            self.leases.release(lane)

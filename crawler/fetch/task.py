"""The fetch task, which serves all running crawls.

It is a pipeline: host slots fetch in threads, this thread parses what has arrived, and each crawl's
results are committed in batches, in the transaction that also claims its next URLs.
"""

import logging
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import Empty, Queue
from typing import TYPE_CHECKING

from django.conf import settings

from crawler.fetch import faults, ready
from crawler.fetch.affinity import Affinity
from crawler.fetch.commits import Committer, Ended
from crawler.fetch.hosts import Fetch, HostSlot
from crawler.fetch.leases import Demand, Leases
from crawler.frontier.claims import RowResult
from crawler.frontier.plan import Plan
from crawler.pages import large_pages
from crawler.pages.replies import read
from crawler.policy.codes import Code
from jobs.errors import Refused
from jobs.models import Job
from jobs.outbound import throttle
from jobs.outbound.errors import RateLimited
from jobs.outbound.throttle import Limits
from jobs.outbound.transport import Response
from jobs.outbound.urls import host_of
from jobs.queue import messages, recovery
from jobs.queue.delivery import Delivery

if TYPE_CHECKING:
    from crawler.pages.rendering import Renderer

logger = logging.getLogger(__name__)

PATH = "crawler.fetch.task.run"
POLL_EVERY = 0.2  # Seconds.
BATCH_SIZE, BATCH_SECONDS = 96, 0.5
MOST_UNCOMMITTED_BYTES = 12_000_000
MOST_UNPARSED = 32
PARSED_AT_ONCE = 1_000_000  # Bytes.
LARGE_BACKLOG = 32
TURN_DEADLINE = 120


class ActiveCrawl:
    """A crawl, as this task serves it."""

    def __init__(self, step: Job, delivery: Delivery) -> None:
        assert step.parent is not None
        self.plan = Plan(step, step.parent)
        self.committer = Committer(self.plan, delivery)
        self.ready_origins: set[str] = set()
        self.backlog = 0
        self.results: list[RowResult] = []
        self.result_bytes = 0
        self.read_origins: set[str] = set()
        self.first_read_at = 0.0
        self.claimed_at = 0.0
        self.ended = False
        self.renderer: Renderer | None = None  # From the first page that needs it.

    def is_abandoned(self) -> bool:
        return self.ended or self.committer.delivery.stopping()


def _is_cpu_bound(crawl: ActiveCrawl) -> bool:
    return crawl.backlog >= LARGE_BACKLOG and not crawl.plan.config.rate_limit


def _read(fetch: Fetch) -> None:
    crawl: ActiveCrawl = fetch.owner
    assert fetch.answer is not None
    if crawl.renderer and fetch.shell:
        crawl.renderer.read(fetch.result, fetch.shell, fetch.answer)
    else:
        read(fetch.result, fetch.answer, crawl.plan.rules)


def _make_entry(fetch: Fetch) -> None:
    if draft := fetch.result.to_store:
        draft.prepare(fetch.result.stored)


def run() -> None:
    FetchTask(Delivery.current()).run()


def keep_queued() -> None:
    """Replaces fetch tasks that went missing, and adds some for a cluster that has joined."""
    if ready.fetching().exists():
        messages.enqueue_shared(PATH)


class FetchTask:
    def __init__(self, delivery: Delivery) -> None:
        self.delivery = delivery
        self.finished: Queue[Fetch] = Queue(MOST_UNPARSED)
        self.large: deque[Fetch] = deque()  # Their bodies wait on the disk.
        self.leases = Leases(delivery.token, self.finished)
        self.hosts = self.leases.hosts
        self.affinity = Affinity()
        self.crawls: dict[int, ActiveCrawl] = {}
        self.started = self.added_at = time.monotonic()
        self.next_poll = 0.0
        self.yielding = False
        self.tasks = 1

    def run(self) -> None:
        try:
            while not self.delivery.stopping() and not self._has_yielded():
                self.delivery.allow(TURN_DEADLINE)
                if time.monotonic() >= self.next_poll:
                    self._poll()
                    if not self.crawls:
                        return
                self._commit_where_due()
                self._parse_next()
                if self.large:
                    self._parse_large()
            for crawl in list(self.crawls.values()):
                self._commit(crawl, {})
        finally:
            self._shut_down()
        if self.crawls:
            # The delay lets whatever is waiting go first.
            recovery.release(self.delivery.token, delay=0.2)

    def _has_yielded(self) -> bool:
        return self.yielding and not any(slot.unread for slot in self.hosts.values())

    def _poll(self) -> None:
        work = ready.ready_work()
        for pk in self.crawls.keys() - work.keys():
            self._drop(self.crawls[pk])
        new = Job.objects.filter(pk__in=work.keys() - self.crawls.keys())
        for step in new.select_related("parent"):
            self.delivery.blame(faults.whole(step.pk))
            self.crawls[step.pk] = ActiveCrawl(step, self.delivery)
        self.delivery.blame(0)
        demands: dict[str, Demand] = {}
        for pk, crawl in self.crawls.items():
            crawl.ready_origins, crawl.backlog = work[pk].ready_origins, work[pk].backlog
            for origin, crawl_delay in work[pk].crawl_delays.items():
                host, limits = host_of(origin), crawl.plan.rules.limits(crawl_delay)
                demand = demands.setdefault(host, Demand(limits))
                demand.limits = Limits.strictest([demand.limits, limits])
                demand.busy |= origin in crawl.ready_origins or origin in crawl.read_origins
                demand.busy |= host in self.hosts and self.hosts[host].unread > 0
        self.tasks = max(messages.ours().filter(shared=True, token__isnull=False).count(), 1)
        self.leases.adjust(demands, self.tasks)
        # With one worker, steps run only when this task yields to them.
        if settings.QUAERO.queue.concurrency == 1 and time.monotonic() - self.started > 2:
            self.yielding = messages.ready().exists()
        for slot in self.hosts.values():
            if not slot.connections or self.yielding:
                for crawl in self.crawls.values() if slot.waiting else ():
                    self._give_back(crawl, slot)
        renders = any(crawl.renderer for crawl in self.crawls.values())
        is_cpu_bound = any(map(_is_cpu_bound, self.crawls.values()))
        self.affinity.keep_to_one_core(is_cpu_bound and not renders)
        self.next_poll = time.monotonic() + self._seconds_to_next_poll()

    def _seconds_to_next_poll(self) -> float:
        claimed = sum(slot.unread for slot in self.hosts.values() if not slot.delay)
        if claimed >= LARGE_BACKLOG:
            return 3 * POLL_EVERY
        if claimed or all(crawl.plan.config.rate_limit for crawl in self.crawls.values()):
            return POLL_EVERY
        # Another task may be about to find more links than it can follow.
        return min(max((time.monotonic() - self.added_at) / 4, 0.02), POLL_EVERY)

    def _parse_next(self) -> None:
        arrived: list[Fetch] = []
        size = 0
        with suppress(Empty):
            while len(arrived) < MOST_UNPARSED and size < PARSED_AT_ONCE:
                waits = self.next_poll and not arrived
                fetch = self.finished.get(timeout=0.03 if waits else 0)
                (self.large if large_pages.is_large(fetch.size) else arrived).append(fetch)
                size += fetch.size
        self._parse(arrived)
        if sum(crawl.result_bytes for crawl in self.crawls.values()) > MOST_UNCOMMITTED_BYTES:
            self._commit_all()

    def _parse_large(self) -> None:
        with large_pages.turn() as is_ours:
            if is_ours:
                self._parse([self.large.popleft()])
                self._commit_all()

    def _commit_all(self) -> None:
        for pk, crawl in list(self.crawls.items()):
            if crawl.results:
                self.delivery.blame(faults.whole(pk))
                self._commit(crawl, self._wanted(crawl))
        self.delivery.blame(0)

    def _parse(self, fetches: list[Fetch]) -> None:
        """A stage at a time, which keeps each stage's code and tables in the processor's cache."""
        for fetch in fetches:
            fetch.slot.unread -= 1
        fetches = [fetch for fetch in fetches if fetch.answer and not fetch.owner.ended]
        for stage in (_read, _make_entry):
            for fetch in fetches:
                result = fetch.result
                self.delivery.blame(result.row.pk)
                try:
                    stage(fetch)
                except Exception as error:  # One page must never fail its crawl.
                    logger.exception("Could not read %s", result.url)
                    reason = f"The page could not be read: {type(error).__name__}"
                    result.fail(Code.UNREADABLE, reason)
        self.delivery.blame(0)
        for fetch in fetches:
            self._collect(fetch)

    def _collect(self, fetch: Fetch) -> None:
        crawl, result = fetch.owner, fetch.result
        if result.needs_browser and self._send_to_browser(crawl, fetch):
            return
        if not crawl.results:
            crawl.first_read_at = time.monotonic()
        crawl.results.append(result)
        crawl.read_origins.add(result.row.origin)
        crawl.result_bytes += result.size
        self._note_host_trouble(fetch)
        fetch.answer = None  # The thread that fetched it may keep the `Fetch` for a while.

    def _send_to_browser(self, crawl: ActiveCrawl, fetch: Fetch) -> bool:
        from crawler.pages.rendering import Renderer

        renderer = crawl.renderer = crawl.renderer or Renderer(crawl.plan.rules)
        result, shell = fetch.result, fetch.answer
        if not (isinstance(shell, Response) and renderer.accepts(result, shell)):
            return False
        self.affinity.keep_to_one_core(False)  # Chromium would inherit it.
        robots = crawl.plan.robots_at(result.row.origin)
        render = partial(renderer.render, result, shell, robots, crawl.is_abandoned)
        fetch.slot.add_render(replace(fetch, answer=None, shell=shell, render=render))
        return True

    def _note_host_trouble(self, fetch: Fetch) -> None:
        slot, result = fetch.slot, fetch.result
        rest = fetch.answer.rest if isinstance(fetch.answer, Response) else 0
        if isinstance(fetch.answer, RateLimited):  # A rendered page's data was refused.
            rest = fetch.answer.wait
        if rest:
            throttle.block(slot.host, rest)
        if rest > throttle.LONGEST_BLOCK:
            result.give_up = f"Gave up on {slot.host}, which asks us to wait {rest:.0f} s"
        elif result.retryable and slot.health.is_dead:
            result.give_up = f"Gave up on {slot.host}, which keeps failing: {result.reason}"
        if result.give_up:
            self._give_back(fetch.owner, slot)

    def _batch_seconds(self) -> float:
        """With many crawls, a commit for each page would keep the database locked."""
        return min(max(BATCH_SECONDS, len(self.crawls) / 10), 4)

    def _commit_where_due(self) -> None:
        now, idle, patience = time.monotonic(), self.finished.empty(), self._batch_seconds()
        for pk, crawl in list(self.crawls.items()):
            self.delivery.blame(faults.whole(pk))
            full = len(crawl.results) >= BATCH_SIZE
            overdue = bool(crawl.results) and now - crawl.first_read_at > patience
            if full or overdue or (idle and self._has_idle_connection(crawl)):
                with self.affinity.committing() as is_free:
                    # While another task commits, parsing on is better than waiting for it.
                    if is_free or idle or now - crawl.first_read_at > 2 * patience:
                        self._commit(crawl, self._wanted(crawl))
        self.delivery.blame(0)

    def _has_idle_connection(self, crawl: ActiveCrawl) -> bool:
        """Whether a commit is all that stands between an idle connection and its next URL."""
        for origin in crawl.read_origins | crawl.ready_origins:
            slot = self.hosts.get(host_of(origin))
            if slot and slot.connections > slot.in_flight and not slot.waiting:
                if origin in crawl.read_origins and not slot.unread:
                    return True
                if origin in crawl.ready_origins and origin in self._wanted(crawl):
                    return True
        return False

    def _wanted(self, crawl: ActiveCrawl) -> dict[str, int]:
        # Toward the end a task takes less, so that the others are not left idle.
        seconds, share = self._batch_seconds(), crawl.backlog // (2 * self.tasks)
        wanted = {}
        for origin in () if self.yielding else crawl.ready_origins | crawl.read_origins:
            slot = self.hosts.get(host_of(origin))
            room = slot.room(seconds, share) if slot else 0
            if room > 0 and self._has_turn(crawl, origin):
                wanted[origin] = room
        return wanted

    def _has_turn(self, crawl: ActiveCrawl, origin: str) -> bool:
        """Crawls of one site take turns: by priority, then whoever has waited longest."""
        rivals = [c for c in self.crawls.values() if c is crawl or origin in c.ready_origins]
        return crawl is min(rivals, key=lambda c: (-c.plan.step.priority, c.claimed_at))

    def _commit(self, crawl: ActiveCrawl, wanted: dict[str, int]) -> None:
        results, crawl.results, crawl.read_origins = crawl.results, [], set()
        crawl.result_bytes = 0
        try:
            reply = crawl.committer.commit_and_claim(results, wanted)
            for origin, claimed in reply.results.items():
                self._dispatch(crawl, origin, claimed, wanted[origin])
        except (Ended, Refused) as error:
            if isinstance(error, Refused):  # Such as a secret that has been deleted.
                crawl.committer.fail(error)
            self._drop(crawl)
            self.next_poll = 0
            return
        crawl.backlog = reply.backlog
        if reply.poll_again:
            crawl.ready_origins, self.next_poll = set(), 0

    def _dispatch(
        self, crawl: ActiveCrawl, origin: str, results: list[RowResult], wanted: int
    ) -> None:
        if len(results) < wanted:
            crawl.ready_origins.discard(origin)
        else:
            crawl.ready_origins.add(origin)
        if results:
            crawl.claimed_at = self.added_at = time.monotonic()
            slot, rules = self.hosts[host_of(origin)], crawl.plan.rules
            requests = [(r, rules.request(r)) for r in results]
            slot.add([Fetch(crawl, slot, *pair, crawl.is_abandoned) for pair in requests])

    def _give_back(self, crawl: ActiveCrawl, slot: HostSlot) -> None:
        crawl.committer.unclaim([fetch.result.row.pk for fetch in slot.take_back(crawl)])

    def _drop(self, crawl: ActiveCrawl) -> None:
        """Forgets the crawl, and cuts its requests in flight short."""
        crawl.ended = True
        del self.crawls[crawl.plan.step.pk]
        for slot in self.hosts.values():
            slot.take_back(crawl)
        crawl.committer.unclaim()

    def _shut_down(self) -> None:
        self.affinity.keep_to_one_core(False)
        for crawl in self.crawls.values():
            crawl.ended = True
            for slot in self.hosts.values():
                slot.take_back(crawl)
        for slot in self.hosts.values():
            slot.set_lease(0, slot.delay, 0)
        deadline = time.monotonic() + 1  # A thread that is still connecting cannot be cut short.
        while any(slot.threads for slot in self.hosts.values()) and time.monotonic() < deadline:
            with suppress(Empty):
                self.finished.get(timeout=0.005)
        for slot in self.hosts.values():
            self.leases.release(slot)

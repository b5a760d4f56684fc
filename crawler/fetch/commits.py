"""A fetch task's transactions with one crawl: results go in, and claims come out."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field, replace

from django.db import DataError, transaction

from crawler.fetch import faults
from crawler.frontier import claims, discovery, results
from crawler.frontier.plan import Plan
from crawler.frontier.transaction import Ledger
from crawler.models import Crawl, CrawlUrl, Kind, Outcome
from crawler.pages.replies import Reading
from jobs import db, steps
from jobs.db import batches
from jobs.db.batches import batched
from jobs.errors import NotFound, Refused
from jobs.models import Status
from jobs.queue.delivery import Delivery, Lapsed

logger = logging.getLogger(__name__)

MOST_LINKS = 5000  # For one transaction.
_BAD_DATA = (DataError, UnicodeError)


class Ended(Exception):
    """The crawl has nothing more for fetch tasks: it was paused, has drained or has ended."""


@dataclass
class Reply:
    claimed: dict[str, list[Reading]] = field(default_factory=dict)
    # The crawl has a new site, depth or robots.txt, so the task's survey is out of date.
    resurvey: bool = False
    backlog: int = 0


def _changes_the_pace(ledger: Ledger, reading: Reading) -> bool:
    """A robots.txt that asks for a delay, or lives elsewhere, calls for other leases first."""
    row = reading.row
    return row.kind == Kind.ROBOTS and bool(
        reading.redirect or row.origin != row.found_on or ledger.sites[row.found_on].crawl_delay
    )


class Exchange:
    def __init__(self, plan: Plan, delivery: Delivery) -> None:
        self.plan = plan
        self.delivery = delivery

    def trade(self, readings: list[Reading], wanted: dict[str, int]) -> Reply:
        """Commits readings, and claims so many URLs of each origin. Raises `Ended`."""
        try:
            if any(reading.row.note("suspect") for reading in readings):
                return self._commit_one_by_one(readings)
            self._commit_long_lists(readings)
            try:
                return self._trade(readings, wanted)
            except _BAD_DATA:
                return self._commit_one_by_one(readings)
        except (Ended, Lapsed, Refused):
            raise
        except Exception as error:  # The other crawls go on.
            if db.may_be_retried(error):
                raise
            logger.exception("The crawl of job %s crashed", self.plan.step.root_id)
            self.fail(f"{type(error).__name__}: {error}")
            raise Ended from None

    def fail(self, error: str | Refused) -> None:
        with suppress(Ended), self._ledger() as ledger:
            ledger.failure = str(error)

    def unclaim(self, ids: list[int] | None = None) -> None:
        """Gives rows back unfetched: these, or all of this crawl's."""
        ours = CrawlUrl.objects.filter(token=self.delivery.token)
        if ids is None:
            owners = ours.values_list("pk", "crawl_id")
            ids = [pk for pk, crawl_id in owners if crawl_id == self.plan.step.pk]
        if ids:
            ours.filter(pk__in=ids).update(token=None)

    def _trade(self, readings: list[Reading], wanted: dict[str, int]) -> Reply:
        token = self.delivery.token
        reply = Reply()
        with self._ledger() as ledger:
            before = ledger.crawl.wave, len(ledger.sites)
            if readings:
                # Copies, as recording alters them and may yet be rolled back.
                results.record(ledger, token, list(map(copy, readings)))
                ledger.crawl.faults = 0
            reply.resurvey = any(_changes_the_pace(ledger, reading) for reading in readings)
            if not reply.resurvey and not ledger.failure:
                for origin, count in wanted.items():
                    reply.claimed[origin] = claims.claim(ledger, token, origin, count)
        if ledger.failure or not ledger.crawl.fetching or not ledger.job.is_active:
            raise Ended
        reply.backlog = ledger.counts["pending_urls"]
        reply.resurvey |= before != (ledger.crawl.wave, len(ledger.sites))
        return reply

    def _commit_long_lists(self, readings: list[Reading]) -> None:
        """A sitemap's 50,000 links in one transaction would hold up every other writer."""
        for reading in readings:
            if len(reading.links) > MOST_LINKS and reading.row.kind != Kind.START:
                for links in batched(reading.links, MOST_LINKS):
                    with batches.turn(), self._ledger() as ledger:
                        part = results.links_of(ledger, replace(reading, links=links))
                        discovery.add_links(ledger, part)

    def _commit_one_by_one(self, readings: list[Reading]) -> Reply:
        """Whatever crashes a commit, or is refused by the database, costs only its own page."""
        for reading in readings:
            is_robots = reading.row.kind == Kind.ROBOTS
            self.delivery.blame(faults.whole(self.plan.step.pk) if is_robots else reading.row.pk)
            self._commit_long_lists([reading])
            refused = Reading(reading.row).fail("unstorable", "The database refused this page")
            for attempt in (reading, refused):
                reading.row.outcome = Outcome.PENDING
                with suppress(*_BAD_DATA if attempt is reading else ()):
                    self._trade([attempt], {})
                    break
        return Reply(resurvey=True)

    @contextmanager
    def _ledger(self) -> Iterator[Ledger]:
        try:
            with transaction.atomic():
                job = steps.lock(self.plan.step)
                self.delivery.hold()
                crawl = Crawl.objects.select_related("step").filter(pk=self.plan.step.pk).first()
                if crawl is None or crawl.step.status != Status.RUNNING:
                    raise Ended
                ledger = Ledger(self.plan, job, crawl)
                yield ledger
                ledger.close()
        except NotFound:
            raise Ended from None
        except Exception:
            self.plan.seen.clear()  # It remembers rows that were just rolled back.
            raise

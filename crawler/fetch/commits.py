"""A fetch task's transactions with one crawl: results go in, and claims come out."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field, replace

from django.db import connection

from crawler.fetch import faults
from crawler.frontier import claims, discovery
from crawler.frontier.claims import RowResult
from crawler.frontier.plan import Plan
from crawler.frontier.results import add_stored_links, links_of, record
from crawler.frontier.transaction import (
    REFUSED_BY_DATABASE,
    UNSTORABLE,
    CrawlTransaction,
    crawl_transaction,
)
from crawler.models import CrawlUrl, Kind, Outcome
from crawler.policy.codes import Code
from crawler.search import vocabulary
from jobs import db
from jobs.db import batches
from jobs.db.batches import batched
from jobs.errors import NotFound, Refused
from jobs.models import Status
from jobs.queue.delivery import Delivery, Lapsed

logger = logging.getLogger(__name__)

MOST_LINKS = 5000  # For one transaction.


class Ended(Exception):
    """The crawl has nothing more for fetch tasks: it was paused, has drained or has ended."""


@dataclass
class Claimed:
    results: dict[str, list[RowResult]] = field(default_factory=dict)
    # The crawl has a new site, depth or robots.txt, so the task's `ReadyWork` is out of date.
    poll_again: bool = False
    backlog: int = 0


def _changes_the_pace(tx: CrawlTransaction, result: RowResult) -> bool:
    """A robots.txt that asks for a delay, or lives elsewhere, calls for other leases first."""
    row = result.row
    return row.kind == Kind.ROBOTS and bool(
        result.redirect or row.origin != row.found_on or tx.sites[row.found_on].crawl_delay
    )


class Committer:
    def __init__(self, plan: Plan, delivery: Delivery) -> None:
        self.plan = plan
        self.delivery = delivery

    def commit_and_claim(self, results: list[RowResult], wanted: dict[str, int]) -> Claimed:
        """Commits results, and claims so many URLs of each origin. Raises `Ended`."""
        try:
            self._commit_long_lists(results)
            if any(result.row.noted.suspect for result in results):
                return self._commit_one_by_one(results)
            try:
                return self._commit(results, wanted)
            except UNSTORABLE:
                return self._commit_one_by_one(results)
        except (Ended, Lapsed, Refused):
            raise
        except Exception as error:  # The other crawls go on.
            if db.may_be_retried(error):
                raise
            logger.exception("The crawl of job %s crashed", self.plan.step.root_id)
            self.fail(f"{type(error).__name__}: {error}")
            raise Ended from None

    def fail(self, error: str | Refused) -> None:
        with suppress(Ended), self._begin() as tx:
            tx.failure = str(error)

    def unclaim(self, ids: list[int] | None = None) -> None:
        """Gives rows back unfetched: these, or all of this crawl's."""
        ours = CrawlUrl.objects.filter(token=self.delivery.token)
        if ids is None:
            owners = ours.values_list("pk", "crawl_id")
            ids = [pk for pk, crawl_id in owners if crawl_id == self.plan.step.pk]
        if ids:
            ours.filter(pk__in=ids).update(token=None)

    def _commit(self, results: list[RowResult], wanted: dict[str, int]) -> Claimed:
        token = self.delivery.token
        reply = Claimed()
        if connection.vendor != "sqlite":  # Or new words would be written while others wait.
            vocabulary.add([r.to_store.entry for r in results if r.to_store and not r.stored])
        with self._begin(lock_later=bool(results)) as tx:
            before = tx.crawl.wave, len(tx.sites)
            if results:
                # Copies, as recording alters them and may yet be rolled back.
                record(tx, token, list(map(copy, results)))
                tx.crawl.faults = 0
            reply.poll_again = any(_changes_the_pace(tx, result) for result in results)
            if not reply.poll_again and not tx.failure:
                for origin, count in wanted.items():
                    reply.results[origin] = claims.claim(tx, token, origin, count)
        if tx.failure or not tx.crawl.fetching or not tx.job.is_active:
            raise Ended
        reply.backlog = tx.counts["pending_urls"]
        reply.poll_again |= before != (tx.crawl.wave, len(tx.sites))
        return reply

    def _commit_long_lists(self, results: list[RowResult]) -> None:
        """A sitemap's 50,000 links in one transaction would hold up every other writer."""
        results = list(map(copy, results))
        add_stored_links(results, shortest=10 * MOST_LINKS)
        for result in results:
            if len(result.links) <= MOST_LINKS or result.outcome == Outcome.FAILED:
                continue
            self.delivery.blame(result.row.pk)
            if result.row.kind == Kind.START:  # Its links are judged by the scope that it sets.
                folder = result.folder
                with self._begin() as tx:
                    discovery.add_folder(tx, folder, result.row.noted.start)
            for links in batched(result.links, MOST_LINKS):
                with batches.turn(), self._begin() as tx:
                    discovery.add_links(tx, links_of(tx, replace(result, links=links)))
            self.delivery.blame(faults.whole(self.plan.step.pk))

    def _commit_one_by_one(self, results: list[RowResult]) -> Claimed:
        """Whatever crashes a commit, or is refused by the database, costs only its own page."""
        for result in results:
            is_robots = result.row.kind == Kind.ROBOTS
            self.delivery.blame(faults.whole(self.plan.step.pk) if is_robots else result.row.pk)
            refused = RowResult.of(result.row).fail(Code.UNSTORABLE, REFUSED_BY_DATABASE)
            for attempt in (result, refused):
                result.row.outcome = Outcome.PENDING
                with suppress(*UNSTORABLE if attempt is result else ()):
                    self._commit([attempt], {})
                    break
        return Claimed(poll_again=True)

    @contextmanager
    def _begin(self, *, lock_later: bool = False) -> Iterator[CrawlTransaction]:
        try:
            with crawl_transaction(self.plan, self.delivery, lock_later=lock_later) as tx:
                yield tx
                tx.lock()
                if tx.step.status != Status.RUNNING:  # Which rolls all of it back.
                    raise Ended
        except NotFound:
            raise Ended from None
        except Exception:
            self.plan.seen.clear()  # It remembers rows that were just rolled back.
            raise

"""Takes URLs from the frontier for a fetch task."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q, QuerySet

from crawler.frontier.transaction import ROBOTS_WAVE, CrawlTransaction
from crawler.models import CrawlUrl, Document, Kind, Outcome, Site
from crawler.models.frontier import PAGE_KINDS
from crawler.pages.cookies import Jar
from crawler.pages.results import FetchResult
from crawler.policy import scope
from crawler.policy.codes import Code

MOST_PASSED_OVER = 1000  # In one transaction, of rows that end without a request.
LONGEST_BACKOFF = timedelta(minutes=61)


@dataclass(kw_only=True)
class RowResult(FetchResult):
    """The fetch result of a claimed row."""

    row: CrawlUrl
    # The page's current document, as of the claim.
    stored: Document | None = None
    # Why the fetch task has given the host up, if it has.
    give_up: str = ""

    @classmethod
    def of(cls, row: CrawlUrl) -> "RowResult":
        notes = row.noted
        return cls(row=row, url=row.url, kind=row.kind, redirected=bool(notes.chain or notes.hops))


def claimable(now: datetime) -> QuerySet[CrawlUrl]:
    due = Q(not_before=None) | Q(not_before__lte=now)
    due |= Q(not_before__gt=now + LONGEST_BACKOFF)  # Set by a clock that was ahead.
    return CrawlUrl.objects.filter(due, outcome=Outcome.PENDING, token=None)


def claim(tx: CrawlTransaction, token: str, origin: str, wanted: int) -> list[RowResult]:
    """Up to `wanted` of an origin's rows, each as the result that its response will fill."""
    tx.flush()
    if tx.limit_reached():
        return []
    free = claimable(tx.now).filter(crawl_id=tx.crawl.pk, origin=origin)
    site = tx.sites.get(origin)
    rows = _claim_pages(tx, free, site, wanted) if site and site.robots_read_at else []
    if len(rows) < wanted:
        rows += free.filter(wave=ROBOTS_WAVE)
    CrawlUrl.objects.filter(pk__in=[row.pk for row in rows]).update(token=token)
    stored, jar = _stored_copies(tx, rows), Jar(site.cookies if site else ())
    results = list(map(RowResult.of, rows))
    for result in results:
        result.cookies = jar.header_for(result.url)
        result.stored = document = stored.get(result.row.key)
        believed = site and not site.fetch_whole and not result.row.noted.link_targets
        if document and believed and document.verified_at and document.recipe == tx.rules.recipe:
            result.conditional_on = document
    return results


def _claim_pages(
    tx: CrawlTransaction, free: QuerySet[CrawlUrl], site: Site, wanted: int
) -> list[CrawlUrl]:
    free = free.filter(wave=tx.crawl.wave).order_by("rank", "pk")
    if limit := tx.plan.config.max_pages:
        # A claimed page has its place reserved, so exactly `max_pages` are stored.
        room = limit - tx.counts["completed_urls"]
        if tx.counts["pending_urls"] > room:
            claimed = CrawlUrl.objects.filter(token__isnull=False).values_list("crawl_id", "kind")
            room -= sum(pk == tx.crawl.pk and kind in PAGE_KINDS for pk, kind in claimed)
        wanted = min(wanted, room)
        if _must_save_budget(tx, limit):
            free = free.filter(rank__lte=0)
    robots = tx.plan.robots_of(site)
    # Rows of a site that was given up need no request, so they go many at a time.
    size = MOST_PASSED_OVER if site.failure else wanted
    allowed: list[CrawlUrl] = []
    while 0 < size <= MOST_PASSED_OVER:
        rows, allowed = list(free[:size]), []
        for row in rows:
            if site.failure:
                tx.settle(row, Outcome.FAILED, site.failure_code, site.failure)
            elif not robots.allows(row.url):
                tx.settle(row, Outcome.SKIPPED, *scope.DISALLOWED)
            elif (deaths := row.noted.deaths) >= settings.QUAERO.queue.max_receive:
                reason = f"Dead letter: its worker died {deaths} times on it"
                tx.settle(row, Outcome.FAILED, Code.DEAD, reason)
                tx.log("error", f"{row.url}: {reason}")
            else:
                allowed.append(row)
        tx.flush()
        if len(allowed) >= wanted or len(rows) < size:
            break
        size *= 4
    return allowed[:wanted]


def _must_save_budget(tx: CrawlTransaction, limit: int) -> bool:
    """If not all pages will fit, known ones wait until no new one is left."""
    crawl, counts = tx.crawl, tx.counts
    if not crawl.known or crawl.known + counts["added"] + counts["pending_urls"] <= limit:
        return False
    new = tx.pending.filter(wave=crawl.wave, origin__in=list(tx.sites), rank__lte=0)
    return new.exists()


def _stored_copies(tx: CrawlTransaction, rows: list[CrawlUrl]) -> dict[int, Document]:
    if not tx.crawl.known:
        return {}
    is_follow_only = tx.rules.scope.is_follow_only
    keys = [row.key for row in rows if row.kind != Kind.ROBOTS and not is_follow_only(row.url)]
    documents = Document.objects.filter(definition_id=tx.step.definition_id, key_hash__in=keys)
    fields = ["key_hash", "etag", "last_modified", "text_hash", "shape", "metadata", "recipe"]
    documents = documents.only("step", "verified_at", "removed_at", *fields)
    return {document.key_hash: document for document in documents if not document.removed_at}

"""Takes URLs from the frontier for a fetch task."""

from datetime import datetime

from django.conf import settings
from django.db.models import Q, QuerySet

from crawler.frontier.transaction import ROBOTS_WAVE, Ledger
from crawler.models import CrawlUrl, Document, Kind, Outcome, Site
from crawler.models.frontier import PAGE_KINDS
from crawler.pages.replies import Reading
from crawler.policy import scope

MOST_PASSED_OVER = 1000  # In one transaction, of rows that end without a request.


def claimable(now: datetime) -> QuerySet[CrawlUrl]:
    due = Q(not_before=None) | Q(not_before__lte=now)
    return CrawlUrl.objects.filter(due, outcome=Outcome.PENDING, token=None)


def claim(ledger: Ledger, token: str, origin: str, wanted: int) -> list[Reading]:
    """Up to `wanted` of an origin's rows, each as the reading that its response will fill."""
    ledger.flush()
    if ledger.limit_reached():
        return []
    free = claimable(ledger.now).filter(crawl_id=ledger.crawl.pk, origin=origin)
    site = ledger.sites.get(origin)
    rows = _claim_pages(ledger, free, site, wanted) if site and site.robots_read_at else []
    if len(rows) < wanted:
        rows += free.filter(wave=ROBOTS_WAVE)
    CrawlUrl.objects.filter(pk__in=[row.pk for row in rows]).update(token=token)
    stored = _stored_copies(ledger, rows)
    return [Reading(row, stored.get(row.key), dict(site.cookies if site else {})) for row in rows]


def _claim_pages(
    ledger: Ledger, free: QuerySet[CrawlUrl], site: Site, wanted: int
) -> list[CrawlUrl]:
    free = free.filter(wave=ledger.crawl.wave).order_by("rank", "pk")
    if limit := ledger.plan.config.max_pages:
        # A claimed page has its place reserved, so exactly `max_pages` are stored.
        room = limit - ledger.counts["completed_urls"]
        if ledger.counts["pending_urls"] > room:
            claimed = CrawlUrl.objects.filter(token__isnull=False).values_list("crawl_id", "kind")
            room -= sum(pk == ledger.crawl.pk and kind in PAGE_KINDS for pk, kind in claimed)
        wanted = min(wanted, room)
        if _must_save_budget(ledger, limit):
            free = free.filter(rank__lte=0)
    robots = ledger.plan.robots_of(site)
    # Rows of a site that was given up need no turn on its lane, so they go many at a time.
    size = MOST_PASSED_OVER if site.failure else wanted
    allowed: list[CrawlUrl] = []
    while 0 < size <= MOST_PASSED_OVER:
        rows, allowed = list(free[:size]), []
        for row in rows:
            if site.failure:
                ledger.settle(row, Outcome.FAILED, site.failure_code, site.failure)
            elif not robots.allows(row.url):
                ledger.settle(row, Outcome.SKIPPED, *scope.DISALLOWED)
            elif (deaths := row.note("deaths")) >= settings.QUAERO.queue.max_receive:
                reason = f"Dead letter: its worker died {deaths} times on it"
                ledger.settle(row, Outcome.FAILED, "dead", reason)
                ledger.log("error", f"{row.url}: {reason}")
            else:
                allowed.append(row)
        ledger.flush()
        if len(allowed) >= wanted or len(rows) < size:
            break
        size *= 4
    return allowed[:wanted]


def _must_save_budget(ledger: Ledger, limit: int) -> bool:
    """If not all pages will fit, known ones wait until no new one is left."""
    crawl, counts = ledger.crawl, ledger.counts
    if not crawl.known or crawl.known + counts["added"] + counts["pending_urls"] <= limit:
        return False
    new = ledger.pending.filter(wave=crawl.wave, origin__in=list(ledger.sites), rank__lte=0)
    return new.exists()


def _stored_copies(ledger: Ledger, rows: list[CrawlUrl]) -> dict[int, Document]:
    """The documents that can stand in for a page that answers "not modified"."""
    if not ledger.crawl.known:
        return {}
    is_follow_only = ledger.rules.scope.is_follow_only
    keys = [row.key for row in rows if row.kind != Kind.ROBOTS and not is_follow_only(row.url)]
    documents = Document.objects.filter(definition_id=ledger.step.definition_id, key_hash__in=keys)
    fields = ["key_hash", "etag", "last_modified", "text_hash", "shape", "metadata"]
    return {
        document.key_hash: document
        for document in documents.only("recipe", "removed_at", *fields)
        if document.recipe == ledger.rules.recipe and not document.removed_at
    }

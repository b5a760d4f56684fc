"""Asks for what following links has left unchecked."""

import math

from django.db.models import Exists, OuterRef, Q, QuerySet

from crawler.documents import removals, store
from crawler.frontier import discovery
from crawler.frontier.closing import coverage
from crawler.frontier.discovery import Link
from crawler.frontier.transaction import CrawlTransaction
from crawler.models import CrawlUrl, Document, Doubt, Kind, Outcome
from crawler.policy.codes import Code
from crawler.policy.identity import key_of
from jobs.db.batches import batched

MOST_RECHECKS, MOST_IN_A_ROUND = 200, 5000
SPOT_CHECKS = 0.01
_NOT_FOLLOWED = (Code.DEPTH, Code.FOLDER)
_LASTING_HOLD = Q(doubt__hold__in=(Doubt.Hold.PAGE, Doubt.Hold.MANY))


def choose_spot_checks(tx: CrawlTransaction) -> None:
    """Has the run fetch whole the pages whose validators have gone untested the longest."""
    own = removals.owned_by(tx.plan.author)
    linked = own.filter(recheck_gap=0, doubt=None).exclude(verified_at=None)
    believed = linked.exclude(etag="", last_modified="").order_by("verified_at", "pk")
    ids = believed.values_list("pk", flat=True)[: math.ceil(believed.count() * SPOT_CHECKS)]
    for batch in batched(list(ids), 900):
        store.plan_checks(Document.objects.filter(pk__in=batch), verified_at=None)


def ask(tx: CrawlTransaction) -> None:
    _ask_past_false_validators(tx)
    if not tx.crawl.fetching and not tx.limit_reached():
        _ask_for_unlinked(tx)


def _ask_past_false_validators(tx: CrawlTransaction) -> None:
    if origins := [origin for origin, site in tx.sites.items() if site.fetch_whole]:
        believed = tx.rows.filter(outcome=Outcome.UNCHANGED, status_code=304, origin__in=origins)
        if count := tx.reopen(believed):
            tx.counts["unchanged"] -= count
            tx.crawl.fetching = True


def _ask_for_unlinked(tx: CrawlTransaction) -> None:
    """Documents that no page led to are asked for directly, the longest overdue first."""
    own = removals.owned_by(tx.plan.author)
    unseen = own.exclude(Exists(_row_of_document(tx))).order_by("recheck_run", "checked_at")
    asked = _rechecked(tx).exclude(_LASTING_HOLD)
    if not tx.rows.filter(kind=Kind.RECHECK).exists():
        wanted, most = unseen.filter(recheck_run__lte=tx.crawl.run), MOST_RECHECKS
    elif asked.filter(checked_at__lt=tx.crawl.began_at).count() * 2 > (count := asked.count()):
        # Most rechecks found no page or another one, so the verdict needs a larger sample.
        wanted, most = (
            unseen.exclude(_LASTING_HOLD),
            min(max(count, MOST_RECHECKS), MOST_IN_A_ROUND),
        )
    else:
        return
    scope = coverage.generous_scope(tx)
    urls = (url for url in wanted.values_list("key", flat=True).iterator() if not scope.judge(url))
    if links := [Link(url, 1, kind=Kind.RECHECK) for url in next(batched(urls, most), [])]:
        skipped = tx.rows.filter(
            key__in=[key_of(link.url) for link in links], code__in=_NOT_FOLLOWED
        )
        for origin in set(skipped.values_list("origin", flat=True)):
            discovery.add_site(tx, origin)
        tx.reopen(skipped, kind=Kind.RECHECK, wave=tx.crawl.wave, depth=1, found_on="")
        discovery.add_links(tx, links, wave=tx.crawl.wave)
        tx.crawl.fetching = True
        tx.log("info", f"Asking for {len(links)} documents that are no longer linked")


def space_out(tx: CrawlTransaction) -> None:
    """Each time a document is asked for directly, it waits three times as many runs.

    One that is in doubt is asked for in every run, until it is read or held.
    """
    linked = Exists(_row_of_document(tx).exclude(kind=Kind.RECHECK))
    linked_again = removals.owned_by(tx.plan.author).filter(linked, recheck_gap__gt=0)
    store.plan_checks(linked_again, recheck_run=0, recheck_gap=0)
    settled = _rechecked(tx).filter(Q(doubt=None) | _LASTING_HOLD, recheck_run__lte=tx.crawl.run)
    for before in set(settled.values_list("recheck_gap", flat=True)):
        gap = min(max(before * 3, 1), 1_000_000)
        documents = settled.filter(recheck_gap=before)
        store.plan_checks(documents, recheck_gap=gap, recheck_run=tx.crawl.run + gap)


def _rechecked(tx: CrawlTransaction) -> QuerySet[Document]:
    rows = tx.rows.filter(kind=Kind.RECHECK).exclude(outcome=Outcome.PENDING)
    return removals.owned_by(tx.plan.author).filter(key_hash__in=rows.values("key"))


def _row_of_document(tx: CrawlTransaction) -> QuerySet[CrawlUrl]:
    """A subquery for a document's row, unless its link was too deep or outside today's folders."""
    return tx.rows.filter(key=OuterRef("key_hash")).exclude(code__in=_NOT_FOLLOWED)

"""Which documents a finished crawl has shown to be gone. Silence is never evidence."""

from copy import copy

from django.db.models import QuerySet

from crawler.documents import removals
from crawler.frontier import duplicates
from crawler.frontier.redirects import MAX_HOPS
from crawler.frontier.transaction import Ledger
from crawler.models import CrawlUrl, Document, Kind, Outcome
from crawler.policy.scope import Scope, folder_of, site_of
from jobs.db.batches import batched

SEEN = ("redirect", "duplicate", "noindex", "follow_only", "listing")


def documents_of(ledger: Ledger) -> QuerySet[Document]:
    """Where a definition has several crawls, each answers only for its own."""
    documents = removals.present(ledger.step.definition_id).filter(action="crawl")
    crawls = [step["name"] for step in ledger.job.snapshot["steps"] if step["action"] == "crawl"]
    return documents.filter(step=ledger.step.name) if len(crawls) > 1 else documents


def generous_scope(ledger: Ledger) -> Scope:
    """A start page that failed, or was diverted for now, must not shrink the scope."""
    starts = ledger.rows.filter(kind=Kind.START).exclude(code="moved")
    unread = starts.exclude(outcome__in=[Outcome.STORED, Outcome.UNCHANGED])
    scope = copy(ledger.rules.scope)
    for url, code in unread.values_list("url", "code"):
        # One that was not seen might have been a feed, or have led to any folder of its site.
        scope.folders += (folder_of(url) if code in SEEN else f"{site_of(url)}/",)
    return scope


def gone(ledger: Ledger) -> dict[int, str]:
    """Document ids, each with its reason."""
    unchecked = documents_of(ledger).filter(checked_at__lt=ledger.crawl.began_at)
    scope = generous_scope(ledger)
    reasons = {}
    for batch in batched(unchecked.values_list("pk", "key", "key_hash").iterator(), 900):
        rows = {row.key: row for row in ledger.rows.filter(key__in=[key for *_, key in batch])}
        for pk, url, key in batch:
            row = rows.get(key)
            if row and row.code in duplicates.LEAVING:
                if row.code != "moved" or _leads_to_a_document(ledger, row):
                    reasons[pk] = row.reason
            elif not (row and row.kind == Kind.START):
                verdict = scope.judge(url)
                if verdict and verdict.code in duplicates.OUT_OF_SCOPE:
                    reasons[pk] = f"No longer in scope. {verdict.reason}"
    return reasons


def _leads_to_a_document(ledger: Ledger, row: CrawlUrl) -> bool:
    """Through permanent redirects alone."""
    for _ in range(MAX_HOPS):
        target = ledger.rows.filter(key=row.note("target")).first()
        if target is None or target.code != "moved":
            kept = (Outcome.STORED, Outcome.UNCHANGED)
            return bool(target and (target.outcome in kept or target.code == "duplicate"))
        row = target
    return False

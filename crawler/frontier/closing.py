"""What a crawl does once its frontier has drained, phase by phase.

Each phase runs within a transaction, and returns True if it is to run again.
"""

import time
from collections import Counter
from collections.abc import Callable

from django.db.models import Exists, OuterRef, QuerySet

from crawler.frontier import discovery, duplicates, evidence, rewrites
from crawler.frontier.discovery import Link
from crawler.frontier.transaction import Ledger
from crawler.models import CrawlUrl, Kind, Outcome
from crawler.policy.identity import key_of
from jobs.db.batches import batched

MOST_RECHECKS = 200
BATCH = 5000
# A start page that was skipped for one of these was still read.
READ = ("duplicate", "noindex", "follow_only", "empty", "trap", "listing")
HINTS = {
    "folder": 'outside its folder; set scope = "host" (--scope host) to follow them',
    "offsite": "on other sites; list those in allowed_hosts to follow them",
    "not_included": "not matched by include_patterns (--include)",
    "excluded": "matched by exclude_patterns (--exclude)",
    "robots": "disallowed by robots.txt",
}


def unread_start(ledger: Ledger) -> str:
    """If no start page could be read, why not."""
    starts = list(ledger.rows.filter(kind=Kind.START).order_by("pk").defer("notes"))
    if any(
        row.outcome in (Outcome.STORED, Outcome.UNCHANGED) or row.code in READ for row in starts
    ):
        return ""
    # A page that needs JavaScript may still have led to others, through its sitemap.
    if ledger.counts["completed_urls"] and any(row.code == "javascript" for row in starts):
        return ""
    row = next((row for row in starts if row.code not in ("redirect", "moved")), starts[-1])
    return f"Could not read {row.url}: {row.reason}"


def ask_for_unlinked(ledger: Ledger) -> bool:
    """Documents that no page led to are asked for directly, the longest overdue first."""
    if not ledger.crawl.known or ledger.limit_reached() or unread_start(ledger):
        return False
    unseen = evidence.documents_of(ledger).exclude(Exists(_row_of_document(ledger)))
    due = unseen.filter(recheck_run__lte=ledger.crawl.run).order_by("recheck_run", "checked_at")
    scope = evidence.generous_scope(ledger)
    urls = (url for url in due.values_list("key", flat=True).iterator() if not scope.judge(url))
    links = [Link(url, 1, kind=Kind.RECHECK) for url in next(batched(urls, MOST_RECHECKS), [])]
    if links:
        too_deep = ledger.rows.filter(key__in=[key_of(link.url) for link in links], code="depth")
        for origin in set(too_deep.values_list("origin", flat=True)):
            discovery.add_site(ledger, origin)
        ledger.reopen(too_deep, kind=Kind.RECHECK, wave=ledger.crawl.wave, depth=1, found_on="")
        discovery.add_links(ledger, links, wave=ledger.crawl.wave)
        ledger.crawl.fetching = True
        ledger.log("info", f"Asking for {len(links)} documents that are no longer linked")
    return False


def refuse_notices(ledger: Ledger) -> bool:
    rewrites.refuse_notices(ledger)
    return False


def reopen_duplicates(ledger: Ledger) -> bool:
    """A duplicate is needed after all if the document that it repeated has changed or gone."""
    if not ledger.crawl.known or ledger.limit_reached():
        return False
    rows = ledger.rows.filter(outcome=Outcome.SKIPPED, code="duplicate")
    for batch in batched(list(rows.only("notes")), 500):
        standing = duplicates.standing_documents(ledger, [row.note("text") for row in batch])
        orphans = [row.pk for row in batch if duplicates.is_orphan(row, standing[row.note("text")])]
        if orphans:
            ledger.reopen(rows.filter(pk__in=orphans), notes={"orphan": True})
            ledger.crawl.fetching = True
    return False


def skip_the_rest(ledger: Ledger) -> bool:
    """Only a limit leaves pending rows behind."""
    ids = list(ledger.pending.values_list("pk", flat=True)[:BATCH])
    before = ledger.counts["pending_urls"]
    reason = ledger.limit_reached()
    ledger.move(CrawlUrl.objects.filter(pk__in=ids), Outcome.SKIPPED, "limit", reason, token=None)
    if ledger.counts["pending_urls"] < before:
        ledger.note(f"{reason}, and left other pages unread")
    return len(ids) == BATCH


def space_out_rechecks(ledger: Ledger) -> bool:
    """Each time a document is asked for directly, it waits three times as many runs."""
    if not ledger.crawl.known:
        return False
    documents, row = evidence.documents_of(ledger), _row_of_document(ledger)
    linked_again = documents.filter(Exists(row.exclude(kind=Kind.RECHECK)), recheck_gap__gt=0)
    linked_again.update(recheck_run=0, recheck_gap=0)
    asked = ledger.rows.filter(kind=Kind.RECHECK).exclude(code__in=("limit", "gone"))
    for document in documents.filter(key_hash__in=list(asked.values_list("key", flat=True))):
        gap = min(max(document.recheck_gap * 3, 1), 1_000_000)
        documents.filter(pk=document.pk).update(recheck_gap=gap, recheck_run=ledger.crawl.run + gap)
    return False


def sum_up(ledger: Ledger) -> bool:
    skipped = ledger.rows.filter(outcome=Outcome.SKIPPED)
    if ledger.rules.depth_limit and skipped.filter(code="depth").exists():
        ledger.note(
            f"The crawl reached max_depth = {ledger.rules.depth_limit}; there are deeper pages"
        )
    if traps := skipped.filter(code="trap").count():
        ledger.note(f"{traps} URLs were left out as traps")
    if ledger.counts["held"]:
        ledger.note(
            f"{ledger.counts['held']} documents seem to be gone. As more than half went missing, "
            "they stay until you confirm their removal"
        )
    _explain_skipped_links(ledger)
    finish(ledger)
    return False


def finish(ledger: Ledger) -> None:
    ledger.crawl.sites.update(cookies={})
    ledger.crawl.settled = True
    ledger.progress["current_url"] = ""


def _explain_skipped_links(ledger: Ledger) -> None:
    starts = dict(ledger.rows.filter(kind=Kind.START).values_list("pk", "url"))
    # Their links were added soon after them, which spares reading every row.
    early = CrawlUrl.objects.filter(pk__range=(min(starts), max(starts) + 50_000))
    links = early.filter(depth=2, kind=Kind.PAGE, found_on__in=starts.values())
    codes = Counter(
        code for pk, code in links.values_list("crawl", "code") if pk == ledger.crawl.pk
    )
    total = sum(codes.values())
    skipped = {code: count for code, count in codes.items() if code in HINTS}
    if sum(skipped.values()) * 2 > total:
        main = max(skipped, key=lambda code: skipped[code])
        count = sum(skipped.values())
        ledger.note(f"Skipped {count} of the start page's {total} links, mostly as {HINTS[main]}")


def _row_of_document(ledger: Ledger) -> QuerySet[CrawlUrl]:
    """A link from beyond `max_depth` leads nowhere."""
    return ledger.rows.filter(key=OuterRef("key_hash")).exclude(code="depth")


Phase = Callable[[Ledger], bool]
BEFORE_REMOVALS: list[Phase] = [
    ask_for_unlinked,
    refuse_notices,
    rewrites.write_held,
    duplicates.merge_with_edited,
    reopen_duplicates,
    skip_the_rest,
    space_out_rechecks,
]


def advance(ledger: Ledger, phase: int) -> int:
    """Runs as many phases as fit in a short transaction, and returns the one that is next."""
    until = time.monotonic() + 0.05
    while phase < len(BEFORE_REMOVALS) and not ledger.crawl.fetching and time.monotonic() < until:
        phase += not BEFORE_REMOVALS[phase](ledger)
        ledger.flush()
    return phase

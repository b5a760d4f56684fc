"""Ends a crawl's record, and says what its user should know."""

from collections import Counter

from crawler.documents import removals
from crawler.frontier.closing.verdict import Verdict
from crawler.frontier.transaction import CrawlTransaction
from crawler.models import CrawlUrl, Kind, Outcome
from crawler.pages.results import FetchResult, why_unread
from crawler.policy.codes import Code

BATCH = 5000
HINTS: dict[str, str] = {
    Code.FOLDER: 'outside its folder; set scope = "host" (--scope host) to follow them',
    Code.OFFSITE: "on other sites; list those in allowed_hosts to follow them",
    Code.NOT_INCLUDED: "not matched by include_patterns (--include)",
    Code.EXCLUDED: "matched by exclude_patterns (--exclude)",
    Code.ROBOTS: "disallowed by robots.txt",
}
# A start page with one of these codes did answer, so `verdict` decides whether the job fails.
_JUDGED = (Code.ERROR_PAGE, Code.NOTICE, Code.UNCONFIRMED, Code.SOFT_404)


def unread_start(tx: CrawlTransaction) -> str:
    rows = tx.rows.filter(kind=Kind.START).order_by("pk").values("url", "outcome", "code", "reason")
    starts = [FetchResult(**row) for row in rows]
    if any(start.code in _JUDGED for start in starts):
        return ""
    return why_unread(starts, tx.counts["completed_urls"])


def skip_the_rest(tx: CrawlTransaction) -> bool:
    """Only a limit leaves pending rows behind. Returns whether there are more of them."""
    ids = list(tx.pending.values_list("pk", flat=True)[:BATCH])
    before = tx.counts["pending_urls"]
    reason = tx.limit_reached() or f"The crawl reached max_pages = {tx.plan.config.max_pages}"
    if ids:
        tx.move(
            CrawlUrl.objects.filter(pk__in=ids), Outcome.SKIPPED, Code.LIMIT, reason, token=None
        )
    if tx.counts["pending_urls"] < before:
        tx.note(f"{reason}, and left other pages unread")
    return len(ids) == BATCH


def wall_error(tx: CrawlTransaction, judged: Verdict) -> str:
    error = f"The site is not itself today, so no document was changed: {judged.reason}. "
    error += f"Most often: {judged.commonest_reason}"
    return f"{error}. If that is to stay, {_how_to_accept(tx)}" if tx.counts["held"] else error


def note_doubts(tx: CrawlTransaction, judged: Verdict) -> None:
    if not judged.is_itself:
        tx.note(f"{judged.reason}. As that is more than half, none was removed or overwritten")
    if held := tx.counts["held"]:
        tx.note(
            f"The run left {held:,} documents held with their old text. `quaero documents held` "
            f"lists those that still are; to go by what the site says now, {_how_to_accept(tx)}"
        )
    if doubted := removals.owned_by(tx.plan.author).filter(held=False).exclude(doubt=None).count():
        tx.note(
            f"{doubted:,} documents keep their old text for now, as their pages were unreadable"
        )


def _how_to_accept(tx: CrawlTransaction) -> str:
    return f"run `quaero documents confirm --definition {tx.step.definition_id}`"


def sum_up(tx: CrawlTransaction) -> None:
    skipped = tx.rows.filter(outcome=Outcome.SKIPPED)
    if tx.rules.depth_limit and skipped.filter(code=Code.DEPTH).exists():
        tx.note(f"The crawl reached max_depth = {tx.rules.depth_limit}; there are deeper pages")
    if traps := skipped.filter(code=Code.TRAP).count():
        tx.note(f"{traps} URLs were left out as traps")
    _explain_skipped_links(tx)
    finish(tx)


def finish(tx: CrawlTransaction) -> None:
    tx.crawl.sites.update(cookies=[])
    tx.crawl.settled = True
    tx.progress["current_url"] = ""


def _explain_skipped_links(tx: CrawlTransaction) -> None:
    starts = dict(tx.rows.filter(kind=Kind.START).values_list("pk", "url"))
    # A start page's links were added soon after it, which spares reading every row.
    early = CrawlUrl.objects.filter(pk__range=(min(starts), max(starts) + 50_000))
    links = early.filter(depth=2, kind=Kind.PAGE, found_on__in=starts.values())
    codes = Counter(code for pk, code in links.values_list("crawl", "code") if pk == tx.crawl.pk)
    skipped = Counter({code: count for code, count in codes.items() if code in HINTS})
    if skipped.total() * 2 > codes.total():
        [(main, _)] = skipped.most_common(1)
        counts = f"{skipped.total()} of the start page's {codes.total()}"
        tx.note(f"Skipped {counts} links, mostly as {HINTS[main]}")

"""Which documents a crawl step answers for, and which of those its definition no longer covers."""

from copy import copy

from crawler.documents import removals, store
from crawler.documents.removals import Evidence, Finding
from crawler.frontier.closing import findings
from crawler.frontier.transaction import CrawlTransaction
from crawler.models import CrawlUrl, Kind, Outcome
from crawler.policy import codes
from crawler.policy.codes import Code
from crawler.policy.scope import Scope, folder_of, site_of
from jobs.db.batches import batched
from jobs.models import Status

_ANSWERED = (Code.REDIRECT, Code.DUPLICATE, Code.NOINDEX, Code.FOLLOW_ONLY, Code.LISTING)


def generous_scope(tx: CrawlTransaction) -> Scope:
    """A start page that failed, or was diverted only lately, must not shrink the scope."""
    starts = tx.rows.filter(kind=Kind.START).exclude(code=Code.MOVED)
    scope = copy(tx.rules.scope)
    for row in starts.exclude(outcome__in=[Outcome.STORED, Outcome.UNCHANGED]):
        if row.code != Code.REDIRECT or _runs_redirected(tx, row) < removals.RUNS_OF_DOUBT:
            # One that gave no answer might have been a feed, or have led to any folder of its site.
            answered = row.code in _ANSWERED
            scope.folders += (folder_of(row.url) if answered else f"{site_of(row.url)}/",)
    # A feed put its whole site in scope, and a page that now stands in its place may be a wall.
    feeds = tx.rows_of_other_runs.filter(kind=Kind.START, code=Code.LISTING).values("key")
    urls = starts.filter(key__in=feeds).values_list("url", flat=True)
    scope.folders += tuple(f"{site_of(url)}/" for url in urls)
    return scope


def count_start_redirects(tx: CrawlTransaction) -> None:
    rows = tx.rows.filter(kind=Kind.START, code=Code.REDIRECT)
    counts = {
        str(row.key): [row.noted.target, _runs_redirected(tx, row), tx.job.pk] for row in rows
    }
    tx.collection.state["start_redirects"] = counts
    tx.collection.save(update_fields=["state"])


def _runs_redirected(tx: CrawlTransaction, row: CrawlUrl) -> int:
    """For how many runs in a row, with this one, a start URL has led to where it leads now."""
    earlier = tx.collection.state.get("start_redirects", {}).get(str(row.key))
    target, runs, job_id = earlier or (0, 0, 0)
    return int(runs + (job_id < tx.job.pk)) if target == row.noted.target else 1


def adopt_orphans(tx: CrawlTransaction) -> None:
    """Takes over the documents of steps that were renamed or deleted, if they are in scope.

    The last crawl step takes all that are left, and then finds them out of scope.
    """
    plan = tx.plan
    names = [*plan.earlier_steps, tx.step.name, *plan.later_steps]
    orphans = removals.present(tx.step.definition_id).filter(action="crawl").exclude(step__in=names)
    former = set(orphans.values_list("step", flat=True).distinct())
    if not former or not tx.is_current:
        return
    earlier = tx.job.children.filter(name__in=plan.earlier_steps)
    is_last = not plan.later_steps and not earlier.exclude(status=Status.COMPLETED).exists()
    scope = generous_scope(tx)
    ids = [pk for pk, url in orphans.values_list("pk", "key") if is_last or not scope.judge(url)]
    for batch in batched(ids, 900):
        store.inherit(plan.author, former, batch)


def no_longer_covered(tx: CrawlTransaction) -> dict[int, Finding]:
    if not tx.is_current:
        return {}
    scope, found = generous_scope(tx), {}
    for document, row in findings.unchecked(tx):
        if row and row.code == Code.FOLLOW_ONLY:
            found[document.pk] = Finding(Evidence.GONE, row.reason)
        elif not (row and row.kind == Kind.START):
            verdict = scope.judge(document.key)
            if verdict and verdict.code in codes.OUT_OF_SCOPE:
                found[document.pk] = Finding(Evidence.GONE, f"No longer in scope. {verdict.reason}")
    return found

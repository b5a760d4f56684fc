"""What a crawl does each time its frontier drains, until nothing more is to be fetched.

No stage keeps a checkpoint. Each finds its work in the rows, so after a crash, or after more
fetching, the closing simply starts again.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager

from crawler.documents import removals
from crawler.frontier import duplicates
from crawler.frontier.closing import coverage, rechecks, report, verdict, waiting
from crawler.frontier.closing.verdict import Verdict
from crawler.frontier.transaction import UNSTORABLE, CrawlTransaction
from jobs.actions import StepFailed
from jobs.db.batches import batched

Begin = Callable[[], AbstractContextManager[CrawlTransaction]]


def close(begin: Begin) -> bool:
    """Returns False if there is more to fetch first. `begin` opens a transaction."""
    with begin() as tx:
        if tx.crawl.fetching:
            return False
        if error := report.unread_start(tx):
            waiting.drop(tx, waiting.CUT_SHORT)
            report.finish(tx)
        elif tx.crawl.known:
            coverage.adopt_orphans(tx)
            rechecks.ask(tx)
    if error:
        raise StepFailed(error)
    if tx.crawl.known and (tx.crawl.fetching or not _settle_documents(begin)):
        return False
    while not tx.crawl.settled:
        with begin() as tx:
            if not report.skip_the_rest(tx):
                report.sum_up(tx)
    return True


def write_waiting(begin: Begin) -> Verdict:
    """Judges the run, and writes the waiting pages that the verdict allows."""
    with begin() as tx:
        waiting.refuse_stubs(tx)
    judged = verdict.judge(tx)  # Without the lock, as nothing else changes the frontier now.
    with begin() as tx:
        if not judged.is_itself:
            waiting.refuse_rewrites(tx, judged.reason)
        if judged.is_wall:
            waiting.drop(tx, judged.reason)
        elif judged.findings:
            waiting.refuse_copies_of_stubs(tx)
        more = waiting.rows(tx).exists()
    size = waiting.BATCH
    while more:
        try:
            with begin() as tx:
                more = waiting.write_some(tx, size)
        except UNSTORABLE:  # Page by page from here on, so that it costs only the one at fault.
            if size == 1:
                with begin() as tx:
                    waiting.fail_next(tx)
            size = 1
    # What was refused or written since then changes the findings.
    return judged if judged.is_itself and not judged.findings else verdict.judge(tx)


def _settle_documents(begin: Begin) -> bool:
    judged = write_waiting(begin)
    with begin() as tx:
        if not judged.is_wall and not tx.limit_reached():
            duplicates.reopen_orphans(tx)
        duplicates.merge_with_edited(tx)
    if tx.crawl.fetching:
        return False
    _apply(begin, tx, judged)
    with begin() as tx:
        tx.counts["held"] = removals.owned_by(tx.plan.author).filter(held=True).count()
        if judged.is_wall:
            report.finish(tx)
        else:
            rechecks.space_out(tx)
            coverage.count_start_redirects(tx)
            report.note_doubts(tx, judged)
    if judged.is_wall:
        raise StepFailed(report.wall_error(tx, judged))
    return True


def _apply(begin: Begin, tx: CrawlTransaction, judged: Verdict) -> None:
    author, keep = tx.plan.author, tx.plan.config.keep_removed
    findings, too_many = judged.findings, False
    if not judged.is_wall:  # A run that fails counts against no page.
        findings = findings | coverage.no_longer_covered(tx)
        going = [pk for pk, finding in findings.items() if finding.says_gone]
        too_many = not judged.is_itself or removals.is_too_many(author, going, tx.crawl.began_at)
        removals.release_site_holds(author, findings)
    for ids in batched(findings, removals.BATCH):
        batch, counts = {pk: findings[pk] for pk in ids}, Counter[str]()
        with begin() as tx:
            if not judged.is_wall:
                counts = removals.apply(batch, tx.job.pk, too_many=too_many, keep=keep)
            if not judged.is_itself:
                removals.hold_for_now(batch, tx.job.pk)
            tx.counts["removed"] += counts["removed"]

"""Guards documents against error pages, and against one notice served at many URLs.

A page that has changed beyond recognition is held on its row until the crawl ends, when we can
see whether other pages turned into the same text.
"""

from collections import Counter
from dataclasses import asdict

from crawler.documents import removals, store
from crawler.documents.store import Draft
from crawler.frontier.transaction import Ledger
from crawler.models import Crawl, Document, Outcome
from crawler.pages.replies import Reading
from crawler.policy import error_pages
from crawler.search.text import plain_text

HELD = "rewritten"
MANY = 3
BATCH = 100


def screen(ledger: Ledger, reading: Reading, old: Document) -> None:
    """Takes the draft out of a reading that must not replace its document, or not yet."""
    draft = reading.draft
    if draft is None or draft.text_hash == old.text_hash:
        return
    old_text = plain_text(old.content_markdown)
    if not error_pages.is_rewrite(old_text, draft.text):
        return
    row = ledger.rows.filter(pk=reading.row.pk)
    notice = error_pages.notice_hash(draft.text, draft.url)
    suspect = error_pages.may_be_error_page(draft.title, draft.text)
    if suspect and not error_pages.is_error_page(old.title, old_text):
        if error_pages.is_error_page(draft.title, draft.text):
            reading.fail("error_page", "It shows an error page, so its document is kept as it was")
            return
        if not _was_doubted(ledger, reading.row.key, notice):
            reason = (
                "It may be an error page, so its document is kept until a later run confirms it"
            )
            reading.fail("error_page", reason)
            row.update(notes={"doubted": notice})
            return
    row.update(notes={"draft": asdict(draft), "notice": str(notice), "was": str(old.text_hash)})
    reading.draft, reading.code = None, HELD


def _was_doubted(ledger: Ledger, key: int, notice: int) -> bool:
    rows = ledger.rows_of_other_runs.filter(key=key, code="error_page")
    return any(row.note("doubted", None) == notice for row in rows)


def refuse_notices(ledger: Ledger) -> None:
    held = ledger.rows.filter(outcome=Outcome.STORED, code=HELD)
    rows = list(held.values_list("pk", "notes__notice", "notes__was"))
    # Pages that were alike before may well be alike again.
    served = Counter(notice for notice, _ in {(notice, was) for _, notice, was in rows})
    many = max(min(MANY, removals.present(ledger.step.definition_id).count()), 2) if rows else MANY
    for notice, count in served.items():
        if count >= many:
            reason = (
                f"{count} pages suddenly show one text, so their documents are kept as they were"
            )
            ids = [pk for pk, other, _ in rows if other == notice]
            ledger.move(held.filter(pk__in=ids), Outcome.FAILED, "notice", reason, notes=None)
            ledger.note(reason)


def drop_doubtful(ledger: Ledger) -> None:
    """Of the crawls that end early, only one that timed out writes what it held.

    Otherwise a site too large for its timeout would never be updated. Nor may it overwrite what a
    later run has stored.
    """
    timed_out = ledger.job.seconds_left is not None and ledger.job.seconds_left <= 0
    later = Crawl.objects.filter(
        step__definition_id=ledger.step.definition_id, pk__gt=ledger.crawl.pk
    )
    if not timed_out or later.exists():
        held = ledger.rows.filter(outcome=Outcome.STORED, code=HELD)
        reason = "The crawl ended before this rewrite could be trusted, so its document is kept"
        ledger.move(held, Outcome.FAILED, "unconfirmed", reason, notes=None)


def write_held(ledger: Ledger) -> bool:
    """Writes a batch of the rewrites that `refuse_notices` left. False once there are none."""
    held = ledger.rows.filter(outcome=Outcome.STORED, code=HELD)
    rows = list(held[:BATCH])
    written = store.write(ledger.plan.author, [Draft(**row.note("draft")) for row in rows])
    ledger.counts.update(written.values())
    held.filter(pk__in=[row.pk for row in rows]).update(code="", notes=None)
    return bool(rows)

"""A redirect's target is a row like any other, so each hop meets scope, robots.txt and gate."""

from crawler.frontier import discovery
from crawler.frontier.discovery import Link
from crawler.frontier.transaction import Ledger
from crawler.models import Kind, Outcome
from crawler.models.frontier import PAGE_KINDS
from crawler.pages.replies import MAX_COOKIES, Reading
from crawler.policy import scope
from crawler.policy.identity import key_of
from jobs.outbound.urls import origin_of

MAX_HOPS = 10
CODES = ("redirect", "moved")


def follow(ledger: Ledger, reading: Reading) -> None:
    """Settles the row, or leaves it pending to be asked again."""
    row, target = reading.row, reading.redirect
    key = key_of(target)
    chain = [*row.note("chain", []), row.key]
    fresh_cookies = _keep_cookies(ledger, reading, is_loop=key in chain)
    if len(chain) > MAX_HOPS:
        reading.fail("redirect_loop", f"More than {MAX_HOPS} redirects in a row")
    elif key == row.key and (target != row.url or fresh_cookies):
        # The same page, once it has a session in its URL or a cookie.
        _ask_again(ledger, reading, chain, url=target)
        return
    elif key in chain:
        has_hope = (fresh_cookies or reading.cookies) and not row.note("revisit")
        if not (has_hope and key != row.key and _go_round_again(ledger, key)):
            reading.fail("redirect_loop", f"Redirects in a loop, back to {target}")
    elif row.kind == Kind.START and reading.refuse_other_site(ledger.rules):
        pass
    elif fresh_cookies and not reading.cookies and ledger.rows.filter(key=key).exists():
        # Another request passed the same cookie gate while this one was in flight.
        _ask_again(ledger, reading, chain)
        return
    else:
        _add_target(ledger, reading, key, chain)
    ledger.settle(row, reading.outcome, reading.code, reading.reason, reading.status)
    ledger.rows.filter(pk=row.pk).update(notes=(row.notes or {}) | {"target": key})


def _ask_again(ledger: Ledger, reading: Reading, chain: list[int], **fields: str) -> None:
    notes = (reading.row.notes or {}) | {"chain": [*chain[:-1], 0]}
    ledger.rows.filter(pk=reading.row.pk).update(token=None, notes=notes, **fields)


def _go_round_again(ledger: Ledger, key: int) -> bool:
    """A loop that set a cookie may let us through the second time. There is no third."""
    ledger.flush()
    again = ledger.rows.filter(key=key, code__in=CODES)
    if again.filter(notes__has_key="revisit").exists():
        return False
    ledger.reopen(again, notes={"revisit": True})
    return True


def _keep_cookies(ledger: Ledger, reading: Reading, *, is_loop: bool) -> bool:
    """Returns whether the site has cookies now that the request did not carry."""
    site = ledger.sites[reading.row.origin]
    cookies = dict(list((site.cookies | reading.cookies).items())[:MAX_COOKIES])
    if cookies.keys() - site.cookies.keys():
        # Whatever was sent to the gate that has just set this may get through now.
        ledger.flush()
        gate = [*reading.row.note("chain", []), reading.row.key]
        turned_away = ledger.rows.filter(
            outcome=Outcome.SKIPPED, code="redirect", kind__in=PAGE_KINDS
        )
        rows = turned_away.exclude(key__in=gate) if is_loop else turned_away
        again = [row.pk for row in rows.only("notes") if row.note("target") in gate]
        ledger.reopen(turned_away.filter(pk__in=again))
    if cookies != site.cookies:
        site.cookies = cookies
        site.save(update_fields=["cookies"])
    return bool(cookies.items() - reading.sent_cookies.items())


def _add_target(ledger: Ledger, reading: Reading, key: int, chain: list[int]) -> None:
    row, target = reading.row, reading.redirect
    if row.note("revisit") and ledger.rows.filter(key=key, code__in=CODES).exists():
        reading.fail("redirect_loop", f"Redirects in a loop, through {target}")
        return
    if row.kind == Kind.START:
        _promote(ledger, key, target)
    elif verdict := ledger.rules.scope.judge(target):
        reading.reason += f", which is not crawled. {verdict.reason}"
    discovery.add_links(ledger, [Link(target, row.depth, row.url, row.kind, {"chain": chain})])


def _promote(ledger: Ledger, key: int, target: str) -> None:
    """Where a start URL leads is a start page too, though a link may have reached it first."""
    ledger.flush()
    known = ledger.rows.filter(key=key, kind=Kind.PAGE)
    if known.filter(status_code__isnull=False).exists():
        discovery.add_folder(ledger, scope.folder_of(target))
    elif ledger.reopen(known.filter(outcome=Outcome.SKIPPED)):
        discovery.add_site(ledger, origin_of(target))
    known.update(kind=Kind.START, depth=1, wave=ledger.crawl.wave, rank=discovery.START_RANK)

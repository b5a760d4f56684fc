"""A redirect's target is a row like any other, so each hop meets scope, robots.txt and throttle.

A cookie gate is a redirect that sets the cookie without which pages redirect to it. A page that
was sent there is asked again once the cookie is set, and one that is sent there later has the gate
asked again, as the cookie may have expired.
"""

from dataclasses import replace

from crawler.frontier import discovery
from crawler.frontier.claims import RowResult
from crawler.frontier.discovery import Link
from crawler.frontier.transaction import CrawlTransaction
from crawler.hashing import short_hash
from crawler.models import CrawlUrl, Kind, Notes, Outcome
from crawler.pages import replies
from crawler.pages.cookies import Jar
from crawler.policy import codes, scope
from crawler.policy.codes import Code
from crawler.policy.identity import key_of
from jobs.outbound.urls import origin_of

# How often a page is asked again: at first, and once a gate has let some page through.
REVISITS, REVISITS_OF_A_REAL_GATE = 2, 20


def follow(tx: CrawlTransaction, result: RowResult) -> None:
    """Settles the row, or leaves it pending to be asked again."""
    tx.flush()
    row, notes, key = result.row, result.row.noted, key_of(result.redirect)
    chain = [*notes.chain, row.key]
    had_new_cookies = _cookies_for(tx, row) != result.cookies
    if result.set_cookies:
        _pass_gate(tx, result, chain)
    target = tx.rows.filter(key=key, code__in=codes.REDIRECTS).first()
    if not replies.may_follow(result, len(chain), tx.rules):
        pass
    elif key == row.key:
        if result.redirect != row.url or _cookies_for(tx, row) != result.cookies:
            # The same page, once it has a session in its URL or a cookie. The 0 counts as a hop.
            tx.ask_again(row, replace(notes, chain=[*notes.chain, 0]), url=result.redirect)
            return
        replies.fail_as_loop(result)
    elif key in chain:
        if target and not _revisit(tx, target):
            replies.fail_as_loop(result)
    elif target and target.noted.is_gate:
        if had_new_cookies and _may_revisit(tx, notes):  # The gate was passed in the meantime.
            tx.ask_again(row, replace(notes, revisit=notes.revisit + 1))
            return
        tx.reopen(tx.rows.filter(pk=target.pk), notes=replace(target.noted, chain=chain).as_json())
    else:
        _add_target(tx, result, key, chain)
    tx.settle(row, result.outcome, result.code, result.reason, result.status)
    is_gate = notes.is_gate or bool(result.set_cookies)
    cookies = short_hash(result.cookies)
    tx.write_notes(row, replace(notes, target=key, is_gate=is_gate, cookies=cookies))


def _cookies_for(tx: CrawlTransaction, row: CrawlUrl) -> str:
    return Jar(tx.sites[row.origin].cookies).header_for(row.url)


def _pass_gate(tx: CrawlTransaction, result: RowResult, chain: list[int]) -> None:
    site = tx.sites[result.row.origin]
    jar = Jar(site.cookies)
    jar.keep(result.url, result.set_cookies)
    before, site.cookies = site.cookies, jar.as_json()
    site.save(update_fields=["cookies"])
    for hop in tx.rows.filter(key__in=chain[1:-1]):
        tx.write_notes(hop, replace(hop.noted, is_gate=True))
    if site.cookies != before:
        redirected = tx.rows.filter(outcome=Outcome.SKIPPED, code=Code.REDIRECT)
        for row in redirected.filter(notes__target__in=chain).only("url", "origin", "notes"):
            if not row.noted.is_gate:
                _revisit(tx, row)


def _revisit(tx: CrawlTransaction, row: CrawlUrl) -> bool:
    """Asks for a redirected page again, if it would now carry other cookies."""
    notes = row.noted
    if short_hash(_cookies_for(tx, row)) == notes.cookies or not _may_revisit(tx, notes):
        return False
    again = replace(notes, revisit=notes.revisit + 1)
    return bool(tx.reopen(tx.rows.filter(pk=row.pk), notes=again.as_json()))


def _may_revisit(tx: CrawlTransaction, notes: Notes) -> bool:
    read = tx.rows.filter(outcome__in=(Outcome.STORED, Outcome.UNCHANGED))
    return notes.revisit < REVISITS or (
        notes.revisit < REVISITS_OF_A_REAL_GATE and read.filter(notes__has_key="revisit").exists()
    )


def _add_target(tx: CrawlTransaction, result: RowResult, key: int, chain: list[int]) -> None:
    row, target = result.row, result.redirect
    notes = Notes(chain=chain, start=row.noted.start, waiting_parent=row.noted.waiting_parent)
    if row.kind == Kind.START:
        _make_start_page(tx, key, target, notes)
    elif verdict := tx.rules.scope.judge(target):
        result.reason += f", which is not crawled. {verdict.reason}"
    discovery.add_links(tx, [Link(target, row.depth, row.url, row.kind, notes)])


def _make_start_page(tx: CrawlTransaction, key: int, target: str, notes: Notes) -> None:
    """Where a start URL leads is a start page too, though a link may have reached it first."""
    known = tx.rows.filter(key=key, kind=Kind.PAGE)
    if known.filter(status_code__isnull=False).exists():
        discovery.add_folder(tx, scope.folder_of(target), notes.start)
    else:
        known.update(notes=notes.as_json())
        if tx.reopen(known.filter(outcome=Outcome.SKIPPED)):
            discovery.add_site(tx, origin_of(target))
    known.update(kind=Kind.START, depth=1, wave=tx.crawl.wave, rank=discovery.START_RANK)

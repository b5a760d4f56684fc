"""Fetches a few pages and says what a crawl would do with them and their links. Stores nothing."""

import time
import uuid
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from crawler.config import CrawlConfig
from crawler.models import Kind, Outcome
from crawler.pages.results import FetchResult, why_unread
from crawler.pages.visitor import Visitor
from crawler.policy import duplicates, scope
from crawler.policy.codes import Code
from crawler.policy.identity import identity
from jobs.definitions.parsing import Parsed
from jobs.errors import Refused
from jobs.outbound.errors import Interrupted
from jobs.outbound.urls import origin_of

MOST_PAGES = 5
MOST_LISTINGS = 5
MOST_ROWS = 200
SECONDS = 20


class Preview(NamedTuple):
    rows: list[dict[str, Any]]  # Those that are `pending` would be fetched later.
    summary: str
    error: str  # Why the crawl would fail, if it would.


def preview(parsed: Parsed, trusted: bool) -> Preview:
    """Of the first crawl step."""
    spec = parsed.definition
    config = next((step.options() for step in spec.steps if step.action == "crawl"), None)
    if not isinstance(config, CrawlConfig) or not config.starts:
        raise Refused("Only a crawl with start_urls can be previewed")
    return _Walk(config, spec.named_origins() if trusted else []).run()


@dataclass
class _Row:
    result: FetchResult
    depth: int
    found_on: str

    def as_json(self) -> dict[str, Any]:
        result, draft = self.result, self.result.to_store
        names = ("url", "outcome", "code", "reason", "rendered")
        row = {name: getattr(result, name) for name in names}
        row |= {"status_code": result.status, "depth": self.depth, "found_on": self.found_on}
        words = len(draft.text.split()) if draft else 0
        return row | {"title": draft.title if draft else "", "words": words}


class _Walk:
    """In a crawl's order: start pages, then sitemaps and feeds, then links, nearest first."""

    def __init__(self, config: CrawlConfig, trusted_origins: list[str]) -> None:
        self.token = uuid.uuid4().hex
        self.deadline = time.monotonic() + SECONDS
        self.visitor = Visitor(config, trusted_origins, owner=self)
        self.rules, self.config = self.visitor.rules, config
        self.rows: dict[str, _Row] = {}
        self.queue: deque[_Row] = deque()
        self.visits = 0

    def stopping(self) -> bool:
        return time.monotonic() > self.deadline

    def allow(self, seconds: float) -> None:
        """`stopping` is the only deadline here."""

    def run(self) -> Preview:
        starts = [row for url in self.config.starts if (row := self._add(url, 1, "", Kind.START))]
        with suppress(Interrupted):
            read = [self._visit(row) for row in starts if self._has_room() and _is_pending(row)]
            self._go_on_from([row.result for row in read if row and row.result.status])
            while self.queue and self._has_room():
                if _is_pending(row := self.queue.popleft()) and (last := self._visit(row)):
                    self._add_links(last.result, last.depth)
        self._skip_what_cannot_be_stored()
        return self._report()

    def _stored(self) -> int:
        return sum(row.result.outcome == Outcome.STORED for row in self.rows.values())

    def _has_room(self) -> bool:
        return self.visits < MOST_PAGES and not 0 < self.config.max_pages <= self._stored()

    def _add(self, url: str, depth: int, found_on: str, kind: str = Kind.PAGE) -> _Row | None:
        if identity(url) in self.rows:
            return None
        result = FetchResult(url=url, kind=kind, outcome=Outcome.PENDING, reason="Would be fetched")
        row = self.rows[identity(url)] = _Row(result, depth, found_on)
        if kind != Kind.START and (verdict := self.rules.judge(url, depth)):
            result.skip(*verdict)
        elif (robots := self.visitor.robots.get(origin_of(url))) and not robots.allows(url):
            result.skip(*scope.DISALLOWED)
        elif kind != Kind.START:
            self.queue.append(row)
        return row

    def _add_links(self, result: FetchResult, depth: int) -> None:
        for url in self.rules.links_of(result):
            self._add(url, depth + 1, result.url)

    def _visit(self, row: _Row) -> _Row | None:
        """Returns the row that its redirects end at, unless that needs no request now."""
        kind, found_on = row.result.kind, row.result.url

        def is_wanted(target: str) -> bool:
            self._add(target, row.depth, found_on, kind)
            known = self.rows[identity(target)].result
            return known.outcome == Outcome.PENDING or bool(known.redirect)

        self.visits += 1
        for result in self.visitor.follow(row.result.url, kind, is_wanted):
            last = self.rows[identity(result.url)]
            last.result = result
        self._skip_duplicate_of(result)
        return None if result.redirect else last

    def _go_on_from(self, start_pages: list[FetchResult]) -> None:
        start_pages = [page for page in start_pages if page.outcome != Outcome.FAILED]
        self.rules.scope.folders = tuple(page.folder for page in start_pages)
        for page in start_pages:
            self._add_links(page, 1)
        found = [pair for page in start_pages for pair in self.rules.listings_of(page)]
        for origin, robots in self.visitor.robots.items() if start_pages else ():
            found.append((Kind.SITEMAP, self.rules.sitemaps_of(origin, robots)))
        listings = [(kind, url) for kind, urls in self.rules.named_listings() for url in urls]
        listings += [(kind, url) for kind, urls in found for url in self._on_site(urls)]
        for number, (kind, url) in enumerate(listings):  # An index adds to the list.
            if number == MOST_LISTINGS:
                break
            result = self.visitor.follow(url, kind, self.rules.scope.is_on_site)[-1]
            listings += [(kind, nested) for nested in self._on_site(result.sitemaps)]
            self._add_links(result, 1)

    def _on_site(self, urls: Iterable[str]) -> Iterable[str]:
        return filter(self.rules.scope.is_on_site, urls)

    def _skip_duplicate_of(self, new: FetchResult) -> None:
        if not (draft := new.to_store):
            return
        pages = [(row.result, d) for row in self.rows.values() if (d := row.result.to_store)]
        twins = [
            (result, other)
            for result, other in pages
            if other.text_hash == draft.text_hash and duplicates.are_same(other, draft)
        ]
        twins.sort(key=lambda twin: duplicates.preference(twin[1], self.rules.scope))
        for result, _ in twins[1:]:
            result.skip(Code.DUPLICATE, f"The same content as {twins[0][1].url}")

    def _skip_what_cannot_be_stored(self) -> None:
        if limit := self.config.max_pages:
            for row in list(filter(_is_pending, self.rows.values()))[limit - self._stored() :]:
                row.result.skip(Code.LIMIT, f"The pages before it would reach max_pages = {limit}")

    def _report(self) -> Preview:
        rows = sorted(self.rows.values(), key=lambda row: row.result.status is None)
        answers = sum(row.result.status is not None for row in rows)
        said = [f"{answers} URL{'s' * (answers != 1)} answered. Nothing was stored."]
        if self.stopping():
            said.append(f"The preview ran out of time after {SECONDS} s.")
        if len(rows) > MOST_ROWS:
            said.append(f"These are the first {MOST_ROWS} of the {len(rows):,} URLs found.")
        starts = [row.result for row in self.rows.values() if row.result.kind == Kind.START]
        error = why_unread(starts, self._stored())
        if any(start.outcome == Outcome.PENDING for start in starts):
            unanswered = f"No start page could be read within {SECONDS} s"
            error = unanswered if error and self.stopping() else ""
        return Preview([row.as_json() for row in rows[:MOST_ROWS]], " ".join(said), error)


def _is_pending(row: _Row) -> bool:
    return row.result.outcome == Outcome.PENDING

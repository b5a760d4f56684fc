"""Fetches a few pages and says what a crawl would do with them and their links. Stores nothing."""

import time
import uuid
from collections import deque
from contextlib import suppress
from typing import Any

from crawler.config import CrawlConfig
from crawler.frontier.redirects import MAX_HOPS
from crawler.models import CrawlUrl, Kind, Outcome
from crawler.pages.replies import Reading, read
from crawler.pages.rules import Rules
from crawler.policy import robots, scope
from crawler.policy.identity import identity
from jobs.definitions.parsing import Parsed
from jobs.errors import Refused
from jobs.outbound.client import Client
from jobs.outbound.errors import Interrupted, RequestFailed
from jobs.outbound.transport import Response
from jobs.outbound.urls import origin_of

MOST_PAGES = 5
MOST_LINKS = 200
SECONDS = 20


def preview(parsed: Parsed, trusted: bool) -> list[dict[str, Any]]:
    """Rows for the first crawl step. Those that are `pending` would be fetched later."""
    spec = parsed.definition
    config = next((step.options() for step in spec.steps if step.action == "crawl"), None)
    if not isinstance(config, CrawlConfig) or not config.starts:
        raise Refused("Only a crawl with start_urls can be previewed")
    if config.credentials:
        config.credentials.check([*config.starts, *config.named_urls()])
    return Preview(config, spec.named_origins() if trusted else []).run()


class Preview:
    def __init__(self, config: CrawlConfig, trusted_origins: list[str]) -> None:
        self.rules = Rules(config, trusted_origins)
        self.token = uuid.uuid4().hex
        self.deadline = time.monotonic() + SECONDS
        self.client = Client(trusted_origins, self.rules.limits(), self)
        self.robots: dict[str, robots.Robots | Reading] = {}
        self.rows: dict[str, CrawlUrl] = {}
        self.details: dict[str, dict[str, Any]] = {}
        self.queue: deque[CrawlUrl] = deque()

    def stopping(self) -> bool:
        return time.monotonic() > self.deadline

    def allow(self, seconds: float) -> None:
        """`stopping` is the only deadline here."""

    def run(self) -> list[dict[str, Any]]:
        for url in self.rules.config.starts:
            self._add(url, 1, "", Kind.START)
        most = min(MOST_PAGES, self.rules.config.max_pages or MOST_PAGES)
        with suppress(Interrupted):
            for _ in range(most + MAX_HOPS):
                if self.queue and len(self.details) < most:
                    self._visit(self.queue.popleft())
        rows = sorted(self.rows.values(), key=lambda row: row.status_code is None)[:MOST_LINKS]
        return [
            row.as_json() | self.details.get(row.url, {"title": "", "words": 0}) for row in rows
        ]

    def _add(self, url: str, depth: int, found_on: str, kind: str = Kind.PAGE) -> None:
        if identity(url) in self.rows:
            return
        row = self.rows[identity(url)] = CrawlUrl(
            url=url, depth=depth, found_on=found_on, kind=kind
        )
        known = self.robots.get(origin_of(url))
        if kind != Kind.START and (verdict := self.rules.judge(url, depth)):
            row.outcome, (row.code, row.reason) = Outcome.SKIPPED, verdict
        elif not (isinstance(known, robots.Robots) and self._is_disallowed(row, known)):
            row.reason = "Would be fetched"
            self.queue.append(row)

    def _is_disallowed(self, row: CrawlUrl, rules: robots.Robots) -> bool:
        if not rules.allows(row.url):
            row.outcome, (row.code, row.reason) = Outcome.SKIPPED, scope.DISALLOWED
        return row.outcome == Outcome.SKIPPED

    def _visit(self, row: CrawlUrl) -> None:
        rules = self._robots_of(origin_of(row.url))
        if isinstance(rules, Reading):
            row.outcome, (row.code, row.reason) = Outcome.FAILED, rules.bars_the_site()
            return
        if self._is_disallowed(row, rules):
            return
        self.client.limits = self.rules.limits(rules.crawl_delay)
        reading = self._fetch(row)
        if reading.redirect and row.kind == Kind.START:
            reading.refuse_other_site(self.rules)
        row.outcome, row.code, row.reason = reading.outcome, reading.code, reading.reason
        row.status_code = reading.status
        if draft := reading.draft:
            self.details[row.url] = {"title": draft.title, "words": len(draft.text.split())}
        if reading.redirect and reading.outcome != Outcome.FAILED:
            self._add(reading.redirect, row.depth, row.url, row.kind)
        elif row.kind == Kind.START:
            self.rules.scope.folders += (reading.folder,)
        for link in reading.links if self.rules.config.follow_links else []:
            self._add(link, row.depth + 1, row.url)

    def _robots_of(self, origin: str) -> robots.Robots | Reading:
        if origin not in self.robots:
            url = f"{origin}/robots.txt"
            for _ in range(robots.MAX_REDIRECTS + 1):
                reading = self._fetch(
                    CrawlUrl(url=url, origin=origin_of(url), found_on=origin, kind=Kind.ROBOTS)
                )
                if not (url := reading.redirect):
                    break
            barred = reading.bars_the_site()[0]
            self.robots[origin] = reading if barred else robots.Robots(reading.robots_text)
        return self.robots[origin]

    def _fetch(self, row: CrawlUrl) -> Reading:
        answer: Response | RequestFailed
        try:
            answer = self.client.send(self.rules.request(row, {}, None))
        except RequestFailed as error:
            answer = error
        return read(Reading(row), answer, self.rules)

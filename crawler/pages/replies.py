"""Works out what a response means. It touches neither the network nor the database."""

from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Self

from crawler import extract
from crawler.documents.store import Draft
from crawler.models import CrawlUrl, Document, Kind, Outcome
from crawler.pages.rules import Rules
from crawler.policy import error_pages, link_rules, listings, robots, scope, traps
from crawler.policy.identity import identity
from jobs.outbound.errors import RequestFailed
from jobs.outbound.transport import Response, gunzip
from jobs.outbound.urls import origin_of
from jobs.utils.text import storable

REDIRECTS = (301, 302, 303, 307, 308)
PASSING_TROUBLE = (408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524)
MAX_COOKIES = 30


@dataclass
class Reading:
    row: CrawlUrl
    # The document that the request was conditional on, and the cookies that it carried.
    stored: Document | None = None
    sent_cookies: dict[str, str] = field(default_factory=dict)

    outcome: str = Outcome.STORED
    code: str = ""
    reason: str = ""
    status: int | None = None
    retryable: bool = False
    size: int = 0

    draft: Draft | None = None
    text: traps.Text | None = None
    links: list[str] = field(default_factory=list)
    bad_links: list[str] = field(default_factory=list)
    feeds: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    redirect: str = ""
    cookies: dict[str, str] = field(default_factory=dict)
    robots_text: str = ""
    # Set by the fetch task when the host is beyond hope.
    give_up: str = ""

    def skip(self, code: str, reason: str) -> Self:
        self.outcome, self.code, self.reason, self.draft = Outcome.SKIPPED, code, reason, None
        return self

    def fail(self, code: str, reason: str, *, retryable: bool = False) -> Self:
        self.outcome, self.code, self.reason, self.draft = Outcome.FAILED, code, reason, None
        self.retryable = retryable
        return self

    @property
    def folder(self) -> str:
        """What a start page adds to the scope. A sitemap or feed speaks for its whole site."""
        url = f"{origin_of(self.row.url)}/" if self.code == "listing" else self.row.url
        return scope.folder_of(url, self.links)

    def refuse_other_site(self, rules: Rules) -> bool:
        """For a start URL's redirect. Following it would crawl a site that nobody named."""
        if not rules.scope.is_on_site(self.redirect):
            self.fail("offsite", f"Redirects to another site; start from {self.redirect} instead")
        return self.outcome == Outcome.FAILED

    def bars_the_site(self) -> tuple[str, str]:
        """For robots.txt: a code and a reason if it forbids everything by not answering.

        Any answer but a server error allows what it does not forbid.
        """
        moved_out_of_reach = self.code == "private_address" and self.row.origin != self.row.found_on
        if self.outcome != Outcome.FAILED or moved_out_of_reach:
            return "", ""
        if self.status is None:
            return self.code, self.reason
        said = f"robots.txt answered {self.reason}, so nothing may be fetched"
        return ("robots_unavailable", said) if self.retryable else ("", "")


def read(reading: Reading, answer: Response | RequestFailed, rules: Rules) -> Reading:
    if isinstance(answer, RequestFailed):
        return reading.fail(answer.code, str(answer), retryable=answer.retryable)
    row, status = reading.row, answer.status
    reading.status, reading.size = status, len(answer.body)
    if status in REDIRECTS:
        reading.cookies = _cookies(answer)
        return _redirect(
            reading, _header(answer, "Location"), rules, permanent=status in (301, 308)
        )
    refused = status == 401 or (status == 403 and row.kind == Kind.START)
    if refused and row.is_page and rules.is_signed_in_to(row.url):
        return _sign_in_lapsed(reading, f"answered {_status_line(status)}")
    if not answer.ok and not (status == 304 and reading.stored):
        code = "gone" if status in (404, 410) else "http"
        passing = status in PASSING_TROUBLE or (status >= 500 and row.kind == Kind.ROBOTS)
        return reading.fail(code, _status_line(status), retryable=passing)
    if row.kind == Kind.ROBOTS:
        reading.robots_text = storable(robots.decode(answer.body))
        return reading
    if not row.is_page:
        return _read_listing(reading, answer.body)
    if reading.stored and status == 304:
        return _read_unchanged(reading, reading.stored, answer)
    return _read_page(reading, answer, rules)


def _status_line(status: int) -> str:
    with suppress(ValueError):
        return f"HTTP {status} {HTTPStatus(status).phrase}"
    return f"HTTP {status}"


def _header(response: Response, name: str) -> str:
    """Headers arrive decoded as Latin-1, and browsers read URLs in them as UTF-8."""
    value = next(iter(response.headers.getlist(name)), "")
    with suppress(UnicodeError):
        return value.encode("latin-1").decode()
    return value


def _cookies(response: Response) -> dict[str, str]:
    lines = response.headers.getlist("Set-Cookie")[:MAX_COOKIES]
    pairs = [line.partition(";")[0].partition("=") for line in lines if line.isprintable()]
    return {name.strip(): value.strip() for name, _, value in pairs if len(name + value) < 4096}


def _sign_in_lapsed(reading: Reading, sign: str) -> Reading:
    reading.links = []
    return reading.fail("sign_in", f"The sign-in has lapsed or was refused: {reading.row} {sign}")


def _redirect(reading: Reading, location: str, rules: Rules, *, permanent: bool) -> Reading:
    row = reading.row
    targets = listings.absolute([location], row.url)
    if not targets:
        return reading.fail("bad_redirect", f"Redirects to {location[:200]!r}, not a web address")
    target = targets[0]
    to_sign_in = link_rules.is_sign_in_url(target) and not link_rules.is_sign_in_url(row.url)
    if to_sign_in and row.is_page and rules.is_signed_in_to(row.url):
        return _sign_in_lapsed(reading, f"redirects to {target.partition('?')[0]}")
    reading.redirect = target
    return reading.skip("moved" if permanent else "redirect", f"Redirects to {target[:500]}")


def _read_listing(reading: Reading, body: bytes) -> Reading:
    if body.startswith(b"\x1f\x8b"):
        try:
            body = gunzip(body, listings.MAX_SIZE)
        except RequestFailed as error:
            return reading.fail(error.code, str(error))
    reading.links, reading.sitemaps = listings.read(body, reading.row.url)
    return reading


def _read_unchanged(reading: Reading, stored: Document, response: Response) -> Reading:
    """Its links are the stored ones, which the commit adds."""
    reading.outcome = Outcome.UNCHANGED
    reading.text = traps.Text(stored.text_hash, stored.shape)
    reading.feeds = stored.metadata.get("feeds", [])
    if "noindex" in robots.directives(response.headers.getlist("X-Robots-Tag")):
        reading.skip("noindex", "The page says noindex")
    return reading


def _read_page(reading: Reading, response: Response, rules: Rules) -> Reading:
    row, config = reading.row, rules.config
    content_type = response.headers.get("Content-Type", "")
    if row.kind == Kind.START and listings.may_be_one(content_type, response.body):
        _read_listing(reading, response.body)
        if reading.links or reading.sitemaps:
            return reading.skip("listing", "A sitemap or feed: the pages that it lists are crawled")
    if not extract.is_readable(content_type):
        return reading.skip("not_document", f"Not a document: {content_type.split(';')[0][:100]}")
    if response.status not in (200, 203):
        return reading.skip("empty", f"{_status_line(response.status)} brings no page")
    try:
        page = extract.extract(
            response.body,
            identity(row.url),
            content_type,
            content_selector=config.content_selector,
            exclude_selectors=config.exclude_selectors,
        )
    except extract.Unreadable as error:
        return reading.fail("unreadable", str(error))
    directives = robots.directives([*page.robots, *response.headers.getlist("X-Robots-Tag")])
    if page.refresh_url:
        reading.cookies = _cookies(response)
        # A static site, which cannot answer 301, also names the new address as its canonical one.
        moved = page.refresh_url == page.metadata.get("canonical_url")
        return _redirect(reading, page.refresh_url, rules, permanent=moved)
    if "nofollow" not in directives:
        reading.links, reading.bad_links, reading.feeds = page.links, page.bad_links, page.feeds
        # Fetched like any link; the two become one document only if they say the same.
        canonical = page.metadata.get("canonical_url", "")
        if canonical.startswith("http") and rules.scope.is_on_site(canonical):
            reading.links.append(canonical)
    reading.draft = draft = _draft(page, reading, response, rules)
    if draft.text:
        reading.text = traps.Text(draft.text_hash, draft.shape)
    return _judge_page(reading, page, draft, directives, rules)


def _draft(page: extract.Page, reading: Reading, response: Response, rules: Rules) -> Draft:
    url = identity(reading.row.url)
    validators = [response.headers.get(name, "") for name in ("ETag", "Last-Modified")]
    etag, last_modified = (v if v.isprintable() and len(v) < 500 else "" for v in validators)
    draft = Draft(url, url, page.title, page.markdown, dict(page.metadata), reading.links)
    draft.etag, draft.last_modified, draft.recipe = etag, last_modified, rules.recipe
    draft.anchors = page.anchors
    draft.shape = traps.shape_of(draft.text, url)
    if reading.feeds:
        draft.metadata["feeds"] = reading.feeds[:10]
    return draft


def _judge_page(
    reading: Reading, page: extract.Page, draft: Draft, directives: set[str], rules: Rules
) -> Reading:
    row = reading.row
    if page.has_password_field and rules.is_signed_in_to(row.url):
        if link_rules.is_sign_in_url(row.url) and row.kind != Kind.START:
            return reading.skip("sign_in_page", "A sign-in page")
        if error_pages.is_sign_in_form(draft.title, draft.text):
            return _sign_in_lapsed(reading, "shows a sign-in form")
    if row.kind != Kind.START and error_pages.is_soft_404(draft.title, draft.text):
        reading.links = []
        return reading.skip("soft_404", "A soft 404, which may be a trap: it says nothing is here")
    if "noindex" in directives:
        if error_pages.is_error_page(draft.title, draft.text):  # It speaks for itself alone.
            return reading.skip("error_page", "It shows an error page")
        return reading.skip("noindex", "The page says noindex")
    if rules.scope.is_follow_only(row.url):
        return reading.skip("follow_only", "Matches follow_only_patterns: only its links are used")
    if page.needs_javascript:
        return reading.skip("javascript", "The page needs JavaScript to show its content")
    if not draft.markdown.strip():
        return reading.skip("empty", "The page has no text")
    return reading

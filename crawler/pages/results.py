"""One request for a URL, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from crawler.documents.store import Draft
from crawler.models import Document, Kind, Outcome
from crawler.models.frontier import PAGE_KINDS
from crawler.policy import codes, scope, traps
from crawler.policy.codes import Code
from jobs.outbound.transport import Response
from jobs.outbound.urls import origin_of


@dataclass(kw_only=True)
class FetchResult:
    """`Rules.request` reads the first fields, and `replies.read` fills in the rest."""

    url: str
    kind: str = Kind.PAGE
    redirected: bool = False  # A redirect led here.
    cookies: str = ""
    # The document whose validators the request carries.
    conditional_on: Document | None = None

    outcome: str = Outcome.STORED
    code: str = ""
    reason: str = ""
    status: int | None = None
    retryable: bool = False
    size: int = 0

    # What the page says, even if it is then skipped.
    draft: Draft | None = None
    text: traps.Text | None = None
    has_password_field: bool = False
    links: list[str] = field(default_factory=list)
    bad_links: list[str] = field(default_factory=list)
    feeds: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    redirect: str = ""
    set_cookies: list[str] = field(default_factory=list)
    robots_text: str = ""

    # The reply is to be rendered, and read again.
    needs_browser: bool = False
    rendered: bool = False

    def skip(self, code: str, reason: str) -> Self:
        self.outcome, self.code, self.reason = Outcome.SKIPPED, code, reason
        return self

    def fail(self, code: str, reason: str, *, retryable: bool = False) -> Self:
        self.outcome, self.code, self.reason = Outcome.FAILED, code, reason
        self.retryable = retryable
        return self

    @property
    def is_page(self) -> bool:
        return self.kind in PAGE_KINDS

    @property
    def to_store(self) -> Draft | None:
        return self.draft if self.outcome == Outcome.STORED and not self.code else None

    @property
    def folder(self) -> str:
        """What a start page adds to the scope. A sitemap or feed adds its whole site."""
        url = f"{origin_of(self.url)}/" if self.code == Code.LISTING else self.url
        return scope.folder_of(url, self.links)

    def site_failure(self) -> tuple[str, str] | None:
        """For robots.txt: a code and a reason if it forbids everything by not answering.

        Any answer but a server error allows what it does not forbid.
        """
        moved_out_of_reach = self.code == "private_address" and self.redirected
        if self.outcome != Outcome.FAILED or moved_out_of_reach:
            return None
        if self.status is None:
            return self.code, self.reason
        said = f"robots.txt answered {self.reason}, so nothing may be fetched"
        return (Code.ROBOTS_UNAVAILABLE, said) if self.retryable else None


class Rendered(Response):
    """A page as it stood once its scripts had run."""

    moved_to: str = ""  # Where its scripts went on to, if they did.
    routes: Sequence[str] = ()  # Its links to hash routes.
    is_hash_routed: bool = False
    # Those that may have been for some of its text, unlike a tracker's.
    failed_requests: Sequence[str] = ()
    trouble: str = ""  # Why some request failed, in case the page shows nothing.


def why_unread(starts: Sequence[FetchResult], pages_read: int) -> str:
    """If none of a crawl's start pages could be read, the error that the crawl fails with."""
    if any(
        s.outcome in (Outcome.STORED, Outcome.UNCHANGED) or s.code in codes.READ for s in starts
    ):
        return ""
    # A page that needs JavaScript may still have led to others, through its sitemap.
    if pages_read and any(start.code == Code.JAVASCRIPT for start in starts):
        return ""
    start = next((start for start in starts if start.code not in codes.REDIRECTS), starts[-1])
    return f"Could not read {start.url}: {start.reason}"

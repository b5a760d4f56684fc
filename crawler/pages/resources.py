"""Fetches what a rendered page asks for, and keeps account of what it did not get."""

from collections.abc import Callable
from dataclasses import replace

from crawler.browser.loading import CODE, DATA
from crawler.browser.network import Network
from crawler.pages import cookies
from crawler.pages.replies import PASSING_TROUBLE, status_line
from crawler.pages.results import FetchResult
from crawler.pages.rules import Rules
from crawler.policy.codes import Code
from crawler.policy.robots import Robots
from jobs.outbound.errors import RateLimited, RequestFailed
from jobs.outbound.transport import Request, Response
from jobs.outbound.urls import origin_of

MOST_REQUESTS, MOST_BYTES = 300, 50_000_000  # For one page.
_BROWSERS_OWN = ("User-Agent", "Sec-Ch-", "Accept-Encoding", "If-")
# The guard, or a name server that filters, keeps trackers out in these ways.
_BLOCKED = ("private_address", "dns")


class Resources:
    """The requests of one page. `load` runs in a thread for each."""

    def __init__(
        self,
        page: FetchResult,
        rules: Rules,
        robots: Robots,
        network: Network,
        credentials: dict[str, dict[str, str]],
    ) -> None:
        self.page, self.rules, self.robots, self.network = page, rules, robots, network
        self.credentials = credentials  # By origin.
        self.requests = self.size = 0
        # By URL. The site failed to give the page its own script or data, so it is not to be read.
        self.failures: dict[str, RequestFailed] = {}
        # By URL, why something that may have held text did not arrive.
        self.doubts: dict[str, str] = {}
        # The same for what was more likely a tracker's.
        self.blocked: dict[str, str] = {}

    def load(self, kind: str, request: Request, stopping: Callable[[], bool]) -> Response:
        url = request.url
        self.failures.pop(url, None)  # The page is trying again.
        self._note(kind, url, RequestFailed("open", "It had not answered"))
        try:
            response = self._send(kind, request, stopping)
        except RequestFailed as error:
            self._note(kind, url, error)
            raise
        if response.status >= 400:
            said, is_passing = status_line(response.status), response.status in PASSING_TROUBLE
            refusal = RequestFailed(Code.HTTP, said, retryable=is_passing)
            self._note(kind, url, RateLimited(said, response.rest) if response.rest else refusal)
        else:
            self._note(kind, url, None)
        return response

    def _send(self, kind: str, request: Request, stopping: Callable[[], bool]) -> Response:
        self.requests += 1
        if self.requests > MOST_REQUESTS:
            raise RequestFailed(Code.LIMIT, f"A page may make at most {MOST_REQUESTS} requests")
        self._check_size()
        origin = origin_of(request.url)
        if origin == origin_of(self.page.url) and not self.robots.allows(request.url):
            raise RequestFailed(Code.ROBOTS, "Disallowed by robots.txt")
        request = replace(
            request,
            headers=self._headers(request, origin),
            trusted=self.rules.trusts(request.url),
            # The page's own time runs out first, so a long poll is no failure.
            timeout=self.rules.config.request_timeout.total_seconds() + 10,
            max_size=self.rules.config.max_page_size,
        )
        # By the page's origin too, on which credentials and cross-origin headers depend.
        cache_key = f"{origin_of(self.page.url)} {request.url}" if kind in CODE else ""
        response = self.network.send(
            request, lambda: stopping() or self.size > MOST_BYTES, cache_key
        )
        self.size += response.size
        self._check_size()
        return response

    def _check_size(self) -> None:
        if self.size > MOST_BYTES:
            raise RequestFailed(Code.LIMIT, f"A page may load at most {MOST_BYTES:,} bytes")

    def _headers(self, request: Request, origin: str) -> dict[str, str]:
        asked = {name.title(): value for name, value in request.headers.items()}
        headers = {name: v for name, v in asked.items() if not name.startswith(_BROWSERS_OWN)}
        for extra in (self.rules.config.headers, self.credentials.get(origin, {})):
            headers |= {name.title(): value for name, value in extra.items()}
        from_redirects = self.page.cookies if origin == origin_of(self.page.url) else ""
        for newer in filter(None, (from_redirects, asked.get("Cookie"))):
            headers["Cookie"] = cookies.merge(headers.get("Cookie", ""), newer)
        return headers

    def _note(self, kind: str, url: str, error: RequestFailed | None) -> None:
        """Replaces what was known of this request."""
        self.doubts.pop(url, None)
        self.blocked.pop(url, None)
        if error is None or kind not in (*DATA, "Script", "Document"):
            return
        is_own = self.rules.scope.is_on_site(url) or origin_of(url) == origin_of(self.page.url)
        is_fatal = error.retryable or error.code == "too_large" or kind == "Document"
        if is_own and is_fatal and error.code != "open":
            message = f"The page's own data did not load. {name_of(url)}: {error}"
            self.failures[url] = (
                RateLimited(message, error.wait)
                if isinstance(error, RateLimited)
                else RequestFailed(Code.RENDER, message, retryable=error.retryable)
            )
        elif error.code in _BLOCKED or (kind == "Script" and not is_own):
            self.blocked[url] = str(error)
        else:
            self.doubts[url] = str(error)


def name_of(url: str) -> str:
    """Without its query, which may hold a token or the time."""
    return url.partition("?")[0][:200]

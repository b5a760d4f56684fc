"""Fetches what a rendered page asks for, and keeps account of what it did not get."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from crawler.browser.loading import CODE, DATA
from crawler.pages import cookies
from crawler.pages.replies import PASSING_TROUBLE, status_line
from crawler.pages.results import FetchResult
from crawler.pages.rules import Rules
from crawler.policy.codes import Code
from crawler.policy.robots import Robots
from crawler.policy.scope import site_of
from jobs.outbound import transport
from jobs.outbound.errors import RateLimited, RequestFailed
from jobs.outbound.transport import Request, Response
from jobs.outbound.urls import host_of, origin_of

MOST_REQUESTS, MOST_BYTES = 300, 50_000_000  # For one page.
MOST_CACHED_BYTES = 30_000_000
# Seconds that a request waits for a free connection, as long polls may hold them all.
LONGEST_QUEUE = 5
_BROWSERS_OWN = ("User-Agent", "Sec-Ch-", "Accept-Encoding", "If-")
# The guard, or a name server that filters, keeps trackers out in these ways.
_BLOCKED = ("private_address", "dns")


class Network:
    """What the rendered pages of one crawl share: connections, and scripts and styles."""

    def __init__(self, concurrency: int) -> None:
        self._connections: dict[str, threading.Semaphore] = defaultdict(
            lambda: threading.Semaphore(concurrency)
        )
        self._cache: dict[str, Response] = {}
        self._cached_bytes = 0
        self._lock = threading.Lock()

    def send(self, request: Request, stopping: Callable[[], bool], cache_key: str) -> Response:
        if cached := self._cache.get(cache_key):
            return cached
        with self._lock:
            connections = self._connections[host_of(request.url)]
        has_turn = connections.acquire(timeout=LONGEST_QUEUE)
        try:
            if cached := self._cache.get(cache_key):
                return cached
            response = transport.send(request, stopping=stopping)
            if cache_key and response.status == 200:
                self._keep(cache_key, response)
            return response
        finally:
            if has_turn:
                connections.release()

    def _keep(self, key: str, response: Response) -> None:
        with self._lock:
            if key not in self._cache:
                self._cached_bytes += len(response.body)
                self._cache[key] = response
            while self._cached_bytes > MOST_CACHED_BYTES:
                self._cached_bytes -= len(self._cache.pop(next(iter(self._cache))).body)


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
        # The site failed to give the page its own script or data, so the page is not to be read.
        self.failure: RequestFailed | None = None
        # By URL, what did not arrive and may have held text: it is open, refused or from elsewhere.
        self.doubts: dict[str, str] = {}
        self.blocked: list[str] = []

    def load(self, kind: str, request: Request, stopping: Callable[[], bool]) -> Response:
        url = request.url
        named = url.partition("?")[0][:200]  # A query may hold a token.
        if kind in DATA:
            self.doubts[url] = f"{named} had not answered"
        try:
            response = self._send(kind, request, stopping)
        except RequestFailed as error:
            self._note(kind, url, f"{named}: {error}", error)
            raise
        self.doubts.pop(url, None)
        # A 404 is an answer to a request for data: apps probe for files that may not exist.
        if response.status >= 400 and not (kind in DATA and response.status in (404, 410)):
            is_passing = response.status in PASSING_TROUBLE
            refusal = RequestFailed(Code.HTTP, "", retryable=is_passing)
            said = f"{named} answered {status_line(response.status)}"
            self._note(kind, url, said, refusal, response.rest)
        return response

    def _send(self, kind: str, request: Request, stopping: Callable[[], bool]) -> Response:
        self.requests += 1
        if self.requests > MOST_REQUESTS or self.size > MOST_BYTES:
            limits = f"{MOST_REQUESTS} requests and {MOST_BYTES // 10**6} MB"
            raise RequestFailed(Code.LIMIT, f"A page may load at most {limits}")
        origin = origin_of(request.url)
        if origin == origin_of(self.page.url) and not self.robots.allows(request.url):
            raise RequestFailed(Code.ROBOTS, "Disallowed by robots.txt")
        request = replace(
            request,
            headers=self._headers(request, origin),
            trusted=self.rules.trusts(request.url),
            timeout=self.rules.config.request_timeout.total_seconds() + LONGEST_QUEUE,
            max_size=self.rules.config.max_page_size,
            wants_body=self._wants_body,
        )
        # By the page's origin too, on which credentials and cross-origin headers depend.
        cache_key = f"{origin_of(self.page.url)} {request.url}" if kind in CODE else ""
        response = self.network.send(request, stopping, cache_key)
        self.size += len(response.body)
        return response

    def _wants_body(self, status: int, headers: object) -> bool:
        """Requests that were made together may have used the page's bytes up meanwhile."""
        if self.size > MOST_BYTES:
            raise RequestFailed(Code.LIMIT, f"A page may load at most {MOST_BYTES // 10**6} MB")
        return True

    def _headers(self, request: Request, origin: str) -> dict[str, str]:
        asked = {name.title(): value for name, value in request.headers.items()}
        headers = {name: v for name, v in asked.items() if not name.startswith(_BROWSERS_OWN)}
        for extra in (self.rules.config.headers, self.credentials.get(origin, {})):
            headers |= {name.title(): value for name, value in extra.items()}
        from_redirects = self.page.cookies if origin == origin_of(self.page.url) else ""
        for newer in filter(None, (from_redirects, asked.get("Cookie"))):
            headers["Cookie"] = cookies.merge(headers.get("Cookie", ""), newer)
        return headers

    def _note(self, kind: str, url: str, said: str, error: RequestFailed, rest: float = 0) -> None:
        self.doubts.pop(url, None)
        is_own = self._is_own(url)
        if kind not in (*DATA, "Script", "Document"):
            return
        if error.code in _BLOCKED or (kind == "Script" and not is_own):
            self.blocked.append(said)
        elif is_own and (error.retryable or error.code == "too_large"):
            message = f"The page's own data did not load: {said}"
            failure = RequestFailed(Code.RENDER, message, retryable=error.retryable)
            self.failure = RateLimited(message, rest) if rest else self.failure or failure
        else:
            self.doubts[url] = said

    def _is_own(self, url: str) -> bool:
        return self.rules.scope.is_on_site(url) or site_of(url) == site_of(self.page.url)

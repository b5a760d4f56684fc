"""Reads URLs one at a time, outside a crawl, by the decisions that a crawl makes."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from crawler.config import CrawlConfig
from crawler.models import Kind, Outcome
from crawler.pages import large_pages, replies
from crawler.pages.cookies import Jar
from crawler.pages.results import FetchResult
from crawler.pages.rules import Rules
from crawler.policy import robots, scope
from jobs.outbound.client import Client, Owner
from jobs.outbound.errors import RequestFailed
from jobs.outbound.transport import Response
from jobs.outbound.urls import origin_of

if TYPE_CHECKING:
    from crawler.pages.rendering import Renderer


class Visitor:
    """It remembers each site's robots.txt and cookies, and stores nothing."""

    def __init__(
        self, config: CrawlConfig, trusted_origins: Iterable[str], owner: Owner | None = None
    ) -> None:
        if config.credentials:
            config.credentials.check(config.named_urls())
        self.rules = Rules(config, trusted_origins)
        self.client = Client(trusted_origins, self.rules.limits(), owner)
        self.robots: dict[str, robots.Robots] = {}
        self.last_response: Response | None = None
        self._failures: dict[str, tuple[str, str] | None] = {}
        self._jars: dict[str, Jar] = defaultdict(Jar)

    def follow(
        self, url: str, kind: str = Kind.PAGE, wanted: Callable[[str], bool] = lambda url: True
    ) -> list[FetchResult]:
        """The result of each hop. It stops before a redirect's target that is not `wanted`."""
        hops = [self.fetch(url, kind)]
        while (target := hops[-1].redirect) and replies.may_follow(hops[-1], len(hops), self.rules):
            cookies = self._jars[origin_of(target)].header_for(target)
            if any((hop.url, hop.cookies) == (target, cookies) for hop in hops):
                replies.fail_as_loop(hops[-1])
            if hops[-1].outcome == Outcome.FAILED or not wanted(target):
                break
            hops.append(self.fetch(target, kind, redirected=True))
        return hops

    def fetch(self, url: str, kind: str, *, redirected: bool = False) -> FetchResult:
        """One request, if robots.txt allows it."""
        origin = origin_of(url)
        result = FetchResult(url=url, kind=kind, redirected=redirected)
        if origin not in self.robots:
            self._read_robots(origin)
        if failure := self._failures[origin]:
            return result.fail(*failure)
        if not self.robots[origin].allows(url):
            return result.skip(*scope.DISALLOWED)
        self.client.limits = self.rules.limits(self.robots[origin].crawl_delay)
        result.cookies = self._jars[origin].header_for(url)
        self._send(result)
        if result.needs_browser:
            self._render(result)
        self._jars[origin].keep(url, result.set_cookies)
        return result

    @cached_property
    def _renderer(self) -> "Renderer":
        from crawler.pages.rendering import Renderer

        return Renderer(self.rules)

    def _render(self, result: FetchResult) -> None:
        shell, robots = self.last_response, self.robots[origin_of(result.url)]
        if shell and self._renderer.accepts(result, shell):
            try:
                page = self._renderer.render(result, shell, robots, self.client.owner.stopping)
            except RequestFailed as error:
                self._renderer.read(result, shell, error)
            else:
                self.last_response = page
                self._renderer.read(result, shell, page)

    def _read_robots(self, origin: str) -> None:
        self.client.limits = self.rules.limits()
        url = f"{origin}/robots.txt"
        for hop in range(robots.MAX_REDIRECTS + 1):
            result = self._send(FetchResult(url=url, kind=Kind.ROBOTS, redirected=hop > 0))
            if not (url := result.redirect):
                break
        self.robots[origin] = robots.Robots(result.robots_text)
        self._failures[origin] = result.site_failure()

    def _send(self, result: FetchResult) -> FetchResult:
        try:
            self.last_response = self.client.send(self.rules.request(result))
        except RequestFailed as error:
            return replies.read(result, error, self.rules)
        with large_pages.room_for(self.last_response.size):
            return replies.read(result, self.last_response, self.rules)

"""A crawl's config, made ready to judge URLs and build requests."""

from collections.abc import Iterable
from functools import partial

from urllib3 import HTTPHeaderDict

from crawler import extract
from crawler.config import CrawlConfig
from crawler.hashing import short_hash
from crawler.models import Kind
from crawler.pages import cookies
from crawler.pages.results import FetchResult
from crawler.policy import listings, robots
from crawler.policy.codes import Code
from crawler.policy.scope import Scope, Verdict
from jobs.outbound.client import is_trusted
from jobs.outbound.throttle import Limits
from jobs.outbound.transport import Request
from jobs.outbound.urls import origin_of, without_fragment

ACCEPT = "text/html,application/xhtml+xml,application/pdf;q=0.9,text/*;q=0.8,*/*;q=0.5"
MOST_FEEDS = 10


class Rules:
    def __init__(self, config: CrawlConfig, trusted_origins: Iterable[str]) -> None:
        self.config = config
        self.depth_limit = config.depth_limit
        self.scope = Scope(
            config.starts,
            whole_hosts=config.scope == "host"
            or (not config.scope and bool(config.include_patterns)),
            allowed_hosts=config.allowed_hosts,
            include=config.include_patterns,
            exclude=config.exclude_patterns,
            follow_only=config.follow_only_patterns,
            source_type=config.source_type,
            signed_in=config.credentials is not None,
        )
        # How pages are asked for and extracted. A document made another way is fetched whole again.
        self.recipe = short_hash(
            repr(
                (
                    extract.VERSION,
                    config.content_selector,
                    config.exclude_selectors,
                    sorted(config.headers.items()),
                    config.render == "always",
                )
            )
        )
        self._headers = {"Accept": ACCEPT} | config.headers
        self._trusted_origins = set(trusted_origins)
        self._origins: dict[str, tuple[bool, dict[str, str]]] = {}

    def limits(self, crawl_delay: float = 0) -> Limits:
        delay = max(self.config.rate_limit.total_seconds(), crawl_delay)
        return Limits(delay, self.config.concurrency)

    def judge(self, url: str, depth: int) -> Verdict | None:
        """Why a link is not followed, or None if it is."""
        if "@" in origin_of(url):
            return Verdict(Code.BAD_LINK, "The link holds a user name")
        verdict = self.scope.judge(url)
        if verdict is None and self.depth_limit and depth > self.depth_limit:
            return Verdict(Code.DEPTH, f"Deeper than max_depth = {self.depth_limit}")
        return verdict

    def links_of(self, result: FetchResult) -> list[str]:
        """The links that go into the crawl's record, each to be judged."""
        if result.kind == Kind.RECHECK or (result.is_page and not self.config.follow_links):
            return []
        if result.kind == Kind.SITEMAP:  # It may list a million pages of which we want one folder.
            return [url for url in result.links if not self.scope.judge(url)]
        return result.links

    def named_listings(self) -> list[tuple[str, list[str]]]:
        """By kind, the sitemaps and feeds that the definition names."""
        named = ((Kind.SITEMAP, self.config.sitemaps), (Kind.FEED, self.config.feeds))
        return [(kind, urls) for kind, urls in named if isinstance(urls, list)]

    def listings_of(self, start_page: FetchResult) -> list[tuple[str, list[str]]]:
        """By kind, the sitemaps and feeds that a start page leads to."""
        wants_feeds = self.config.feeds is not False and self.depth_limit != 1
        feeds = start_page.feeds[:MOST_FEEDS] if wants_feeds else []
        return [(Kind.SITEMAP, start_page.sitemaps), (Kind.FEED, feeds)]

    def sitemaps_of(self, origin: str, rules: robots.Robots) -> list[str]:
        """Those that a site's robots.txt names, or else the usual one, which may not exist."""
        setting = self.config.sitemaps
        if not (self.depth_limit is None if setting is None else setting):
            return []
        usual = [] if isinstance(setting, list) else [usual_sitemap(origin)]
        return listings.absolute(rules.sitemaps, origin) or usual

    def is_signed_in_to(self, url: str) -> bool:
        return bool(self.credentials_for(url))

    def credentials_for(self, url: str) -> dict[str, str]:
        return self._about(url)[1]

    def trusts(self, url: str) -> bool:
        return is_trusted(url, self._trusted_origins)

    def request(self, result: FetchResult) -> Request:
        url = without_fragment(result.url)
        trusted, credentials = self._about(url)
        headers = {**self._headers, **credentials}
        if result.cookies:
            headers["Cookie"] = cookies.merge(headers.get("Cookie", ""), result.cookies)
        if (stored := result.conditional_on) and stored.etag:
            headers["If-None-Match"] = stored.etag
        if stored and stored.last_modified:
            headers["If-Modified-Since"] = stored.last_modified
        timeout = self.config.request_timeout.total_seconds()
        request = Request(url, headers=headers, trusted=trusted, timeout=timeout)
        if result.is_page:
            request.max_size = self.config.max_page_size
            wants_body = _can_start if result.kind == Kind.START else _is_a_document
            request.wants_body = partial(wants_body, url)
        else:
            request.truncate = result.kind == Kind.ROBOTS
            request.max_size = robots.MAX_SIZE if request.truncate else listings.MAX_SIZE
            request.wants_body = lambda status, headers: 200 <= status < 300
        return request

    def _about(self, url: str) -> tuple[bool, dict[str, str]]:
        """Whether the URL's origin is trusted, and the credentials that may go there."""
        origin = origin_of(url)
        if origin not in self._origins:
            credentials = self.config.credentials
            headers = credentials.headers_for(url) if credentials else {}
            self._origins[origin] = self.trusts(url), headers
        return self._origins[origin]


def usual_sitemap(origin: str) -> str:
    return f"{origin}/sitemap.xml"


def _is_a_document(url: str, status: int, headers: HTTPHeaderDict) -> bool:
    name = extract.file_name(url, headers.get("Content-Disposition", ""))
    return status in (200, 203) and extract.is_readable(headers.get("Content-Type", ""), name)


def _can_start(url: str, status: int, headers: HTTPHeaderDict) -> bool:
    is_listing = status == 200 and listings.may_be_one(headers.get("Content-Type", ""))
    return is_listing or _is_a_document(url, status, headers)

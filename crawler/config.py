"""The keys of a `crawl` step."""

from datetime import timedelta
from typing import Annotated, Any, Literal

import regex
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, WithJsonSchema

from crawler.extract import check_selector
from jobs.definitions import leaks
from jobs.definitions.options import CommaSeparated, OneOrMany, Options, Url, Words, one_url, warn
from jobs.outbound.credentials import Credentials, HeaderName
from jobs.outbound.urls import host_of
from jobs.utils.values import Duration

# Escapes, classes and counts, where a comma is part of the regex.
_REGEX_SYNTAX = r"\\.|\[[^][]*\]|\{[\d,]*\}"
_SECRET_HEADER = regex.compile(r"(?i)auth|cookie|key|pass|secret|session|signature|token")
_OWN_HEADERS = ("host", "connection", "content-", "transfer-", "accept-encoding", "if-", "range")


def _check_pattern(pattern: str) -> str:
    try:
        verbose = regex.compile(pattern).flags & regex.VERBOSE
    except regex.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    # No URL holds a space or a line break, so this could match nothing.
    if not verbose and regex.search(r",\s|\n", regex.sub(_REGEX_SYNTAX, "_", pattern)):
        raise ValueError(f"{pattern!r} looks like several patterns; give each by itself")
    return pattern


def _check_lone_pattern(value: Any) -> Any:
    if isinstance(value, str) and "," in regex.sub(_REGEX_SYNTAX, "_", value):
        raise ValueError('a comma here is ambiguous; write a list, like ["/a", "/b"] or ["/a,b"]')
    return value


def _check_secret_name(name: str) -> str:
    if not regex.fullmatch(r"[A-Za-z0-9_-]{0,100}", name):
        raise ValueError('give the name of a secret, without braces, like "wiki_cookies"')
    return name


def _check_selector(selector: str) -> str:
    if selector.strip():
        check_selector(selector)
    return selector.strip()


def _check_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if name.lower().startswith(_OWN_HEADERS):
            raise ValueError(f"{name} is a header that Quaero sets by itself")
        if regex.fullmatch(r"\{[\w-]+\}", value):
            raise ValueError(f"{name} names a secret; put it under `headers` in the `auth` table")
        leaks.refuse(f"headers.{name}", value, inside=bool(_SECRET_HEADER.search(name)))
    return headers


def _clean_host(text: str) -> str:
    return host_of(one_url(text if "://" in text else f"https://{text}"))


def _read_milliseconds(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if not 0 <= value <= 3_600_000:
        raise ValueError("must be from 0 to 3600000 milliseconds")
    if 0 < value < 50:
        warn(info, f'{info.field_name} = {value} is in milliseconds; for seconds write "{value}s"')
    return timedelta(milliseconds=value)


Pattern = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_check_pattern)]
Patterns = Annotated[
    list[Pattern], OneOrMany, Field(max_length=200), BeforeValidator(_check_lone_pattern)
]
SecretName = Annotated[str, AfterValidator(_check_secret_name)]
HeaderValue = Annotated[str, Field(max_length=2000, pattern=r"^[!-~][ -~]*$")]
Selector = Annotated[str, AfterValidator(_check_selector)]
Urls = Annotated[list[Url], OneOrMany, Field(max_length=5000)]
Pause = Annotated[
    Duration,
    BeforeValidator(_read_milliseconds),
    Field(le=timedelta(hours=1)),
    WithJsonSchema({"type": ["string", "number"], "examples": ["2s", 500]}),
]


class CrawlConfig(Options):
    unsupported = {"download_images", "output_tags", "entity_type", "detail_level"}

    start_urls: Urls = []
    """Where to begin. Patterns never filter these."""
    base_url: Url | None = None
    """Where to begin when there are no `start_urls`."""
    scope: Literal["folder", "host"] | None = None
    """The start URLs' folders, or their whole hosts. With `include_patterns`, hosts by default."""
    allowed_hosts: Annotated[list[Annotated[str, AfterValidator(_clean_host)]], CommaSeparated] = []
    """Other hosts that links may lead to."""
    include_patterns: Patterns = []
    """Regexes searched in the whole URL. If there are any, one must match."""
    exclude_patterns: Patterns = []
    """A URL that matches one of these is never fetched."""
    follow_only_patterns: Patterns = []
    """Pages that give links but are not stored."""
    follow_links: bool = True
    max_depth: int = Field(-1, ge=-1, le=1_000_000)
    """A start page has depth 1. -1 is no limit."""
    max_pages: int = Field(10_000, ge=0, le=1_000_000_000)
    """0 is no limit."""
    sitemaps: bool | Urls | None = None
    """Whether to read sitemaps, or their URLs. By default, only without `max_depth`."""
    feeds: bool | Urls | None = None
    """Whether to read the feeds that start pages advertise, or their URLs."""

    rate_limit: Pause = timedelta(seconds=1)
    """The gap between request starts on one host: "2s", or a number of milliseconds."""
    concurrency: int = Field(5, ge=1, le=64)
    """The most requests in flight on one host."""
    retry_attempts: int = Field(3, ge=0, le=10)
    retry_backoff: Pause = timedelta(seconds=1)
    """The wait before the first retry. It doubles each time."""
    request_timeout: Duration = Field(
        timedelta(seconds=30), gt=timedelta(0), le=timedelta(minutes=10)
    )
    """The most time for one whole response."""
    headers: Annotated[dict[HeaderName, HeaderValue], AfterValidator(_check_headers)] = {}
    """Request headers that are no secret, such as Accept-Language. Secret ones go in `auth`."""
    max_page_size: int = Field(20_000_000, ge=1000, le=100_000_000)
    """In bytes, once decompressed."""
    render: Literal["auto", "always", "never"] = "auto"
    """Whether to run a page's JavaScript in Chromium. "auto" does if it seems to need that."""

    content_selector: Selector = ""
    """CSS for the main content, in place of the guess."""
    exclude_selectors: Annotated[list[Selector], OneOrMany] = []
    """CSS for parts to leave out."""
    source_type: Literal["web", "jira", "confluence", "github"] = "web"
    """Labels the documents, and picks link rules for Jira and Confluence."""
    tags: Words = []
    keep_removed: bool = False
    """Keep pages that are gone searchable, marked as gone."""

    auth: Credentials | None = None
    auth_id: SecretName = ""
    """The name of a secret that holds cookies."""
    authentication: SecretName = ""
    """Another spelling of `auth_id`."""

    @property
    def starts(self) -> list[str]:
        return self.start_urls or ([self.base_url] if self.base_url else [])

    @property
    def depth_limit(self) -> int | None:
        if not self.follow_links:
            return 1
        return None if self.max_depth < 0 else max(self.max_depth, 1)

    @property
    def credentials(self) -> Credentials | None:
        if name := self.auth_id or self.authentication:
            return (self.auth or Credentials()).model_copy(update={"cookies": f"{{{name}}}"})
        return self.auth

    def lacks(self) -> str:
        return "" if self.starts else "The crawl has nowhere to begin: give it start_urls"

    def named_urls(self) -> list[str]:
        listed = [urls for urls in (self.sitemaps, self.feeds) if isinstance(urls, list)]
        hosts = [
            f"{scheme}://{host}/" for host in self.allowed_hosts for scheme in ("http", "https")
        ]
        return [*self.starts, *hosts, *(url for urls in listed for url in urls)]

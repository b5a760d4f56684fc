"""The bodies of Firecrawl's requests, and the keys of a crawl that they come to."""

from typing import Any, ClassVar, Literal

import regex
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic.alias_generators import to_camel

from crawler.config import Pattern

# Matches where a URL's path starts.
_PATH_START = r"(?<=^[^/]*//[^/]*)(?=/)"


class Options(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    # Options that change nothing here, each with the values that are accepted. Those are what
    # Quaero does anyway, or what the SDKs send unasked.
    fixed: ClassVar[dict[str, list[Any]]] = {"zeroDataRetention": [False]}
    # Labels for Firecrawl's statistics, and settings for a cache. Every page is fetched afresh.
    ignored: ClassVar[set[str]] = {"origin", "integration", "maxAge", "storeInCache"}

    @model_validator(mode="before")
    @classmethod
    def _refuse_what_cannot_be_honoured(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        given = {name: value for name, value in data.items() if value not in (None, [], {})}
        known = cls.ignored | {field.alias for field in cls.model_fields.values()}
        refused = [
            name[:100]
            for name, value in given.items()
            if name not in known and value not in cls.fixed.get(name, [])
        ]
        if refused:
            raise ValueError(f"Quaero cannot honour {', '.join(refused[:20])}; leave that out")
        return given


class PageOptions(Options):
    """How each page of a crawl or a batch is read."""

    fixed = Options.fixed | {
        "blockAds": [True],
        "checkPromptInjection": [False],
        "fastMode": [False],
        "lockdown": [False],
        "mobile": [False],
        "parsers": [["pdf"], [{"type": "pdf"}]],
        "proxy": ["auto", "basic"],
        "redactPII": [False],
        "removeBase64Images": [True],
        # Earlier SDKs send true unasked. Certificates are checked all the same.
        "skipTlsVerification": [False, True],
        "waitFor": [0],
    }
    offered: ClassVar[list[str]] = ["markdown", "links"]

    formats: list[str] = ["markdown"]
    only_main_content: bool = True
    include_tags: list[str] = []
    exclude_tags: list[str] = []
    headers: dict[str, str] = {}
    timeout: int = Field(30_000, ge=1, le=300_000)

    @field_validator("formats", mode="before")
    @classmethod
    def _check_formats(cls, formats: Any) -> Any:
        if not isinstance(formats, list):
            return formats
        names = [each.get("type") if isinstance(each, dict) else each for each in formats]
        if refused := [str(name)[:50] for name in names if name not in cls.offered]:
            offered = ", ".join(cls.offered)
            raise ValueError(f"Quaero cannot give {', '.join(refused[:20])} here; use {offered}")
        return names

    def crawl_keys(self) -> dict[str, Any]:
        whole_page = "" if self.only_main_content else "body"
        return {
            "content_selector": ", ".join(self.include_tags) or whole_page,
            "exclude_selectors": self.exclude_tags,
            "headers": self.headers,
            "request_timeout": f"{self.timeout}ms",
        }


class Scrape(PageOptions):
    offered = ["markdown", "links", "html", "rawHtml"]

    url: str


class Batch(PageOptions):
    urls: list[str] = Field(max_length=5000)
    ignore_invalid_urls: bool = Field(True, alias="ignoreInvalidURLs")
    max_concurrency: int = Field(5, ge=1)

    def crawl_keys(self) -> dict[str, Any]:
        only_these = {"follow_links": False, "sitemaps": False, "feeds": False}
        return super().crawl_keys() | only_these | {"concurrency": min(self.max_concurrency, 64)}


class Map(Options):
    fixed = {"ignoreCache": [False, True]}

    url: str
    search: str = Field("", max_length=1000)
    sitemap: Literal["include", "skip", "only"] = "include"
    include_subdomains: bool = True
    ignore_query_parameters: bool = True
    limit: int = Field(5000, ge=1, le=100_000)
    timeout: int = Field(30_000, ge=1, le=300_000)


class Crawl(Options):
    fixed = Options.fixed | {
        "allowExternalLinks": [False],
        "allowSubdomains": [False],
        "deduplicateSimilarURLs": [True],
        "ignoreQueryParameters": [False],
        "ignoreRobotsTxt": [False],
    }

    url: str
    include_paths: list[Pattern] = []
    exclude_paths: list[Pattern] = []
    regex_on_full_url: bool = Field(False, alias="regexOnFullURL")
    max_discovery_depth: int | None = Field(None, ge=0, le=100_000)
    sitemap: Literal["include", "skip"] = "include"
    limit: int = Field(10_000, ge=1, le=1_000_000)
    crawl_entire_domain: bool = False
    delay: float = Field(1, ge=0, le=3600)
    max_concurrency: int = Field(5, ge=1)
    scrape_options: PageOptions = PageOptions()

    def crawl_keys(self) -> dict[str, Any]:
        pattern = str if self.regex_on_full_url else _in_path
        depth = self.max_discovery_depth
        return self.scrape_options.crawl_keys() | {
            "include_patterns": list(map(pattern, self.include_paths)),
            "exclude_patterns": list(map(pattern, self.exclude_paths)),
            "max_depth": -1 if depth is None else depth + 1,
            "sitemaps": self.sitemap == "include",
            "feeds": False,
            "max_pages": self.limit,
            "scope": "host" if self.crawl_entire_domain else "folder",
            "rate_limit": f"{round(self.delay * 1000)}ms",
            "concurrency": min(self.max_concurrency, 64),
        }


class Paging(BaseModel):
    skip: int = Field(0, ge=0, le=10**9)


def _in_path(pattern: str) -> str:
    """Firecrawl searches a URL's path for a pattern, and a crawl searches the whole URL."""
    anchors = {"^": _PATH_START, "$": r"(?=\?|$)"}
    moved = regex.sub(r"\\.|\[[^]]*\]|[$^]", lambda found: anchors.get(found[0], found[0]), pattern)
    return rf"{_PATH_START}[^?]*?(?:{moved})(?<!\?.*)"

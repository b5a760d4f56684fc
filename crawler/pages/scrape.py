"""Reads one URL as Markdown, and stores nothing."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError

from crawler.config import CrawlConfig
from crawler.documents.store import Draft
from crawler.models import Outcome
from crawler.pages.visitor import Visitor
from crawler.policy.codes import Code
from jobs.errors import Refused
from jobs.outbound.client import Owner
from jobs.outbound.transport import Response
from jobs.outbound.urls import address_of
from jobs.utils.values import describe


class NotScraped(Exception):
    """The URL gave no page. `code` and the message are those that a crawl would record."""

    def __init__(self, code: str, reason: str, status: int | None) -> None:
        super().__init__(reason)
        self.code, self.status = code, status


class Scraped(NamedTuple):
    page: Draft  # Its `url` is the one after redirects.
    response: Response


def visitor_for(
    urls: Sequence[str], options: Mapping[str, Any], *, trusted: bool, owner: Owner | None = None
) -> Visitor:
    """`options` are keys of a crawl. The URLs, made normal, are in `visitor.rules.config.starts`.

    `trusted` says that the operator named these URLs, which may then be private addresses.
    """
    try:
        config = CrawlConfig.model_validate({**options, "start_urls": list(urls)})
    except ValidationError as error:
        raise Refused(describe(error)) from None
    return Visitor(config, list(map(address_of, config.starts)) if trusted else [], owner)


def scrape(url: str, visitor: Visitor) -> Scraped:
    """Follows redirects to any site. As nothing is indexed, `noindex` does not stop it."""
    result = visitor.follow(url)[-1]
    if not result.draft or not (result.outcome == Outcome.STORED or result.code == Code.NOINDEX):
        raise NotScraped(result.code, result.reason, result.status)
    assert visitor.last_response
    return Scraped(result.draft, visitor.last_response)

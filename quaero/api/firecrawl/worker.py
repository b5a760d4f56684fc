"""Answers a scrape or a map, in a worker."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from markdown_it import MarkdownIt
from w3lib.encoding import html_to_unicode

from crawler.documents.store import Draft
from crawler.models import Kind
from crawler.pages import scrape
from crawler.pages.visitor import Visitor
from crawler.policy import scope
from crawler.policy.codes import Code
from crawler.policy.identity import identity
from jobs import db
from jobs.errors import Refused
from jobs.outbound.errors import Interrupted
from jobs.outbound.urls import origin_of
from jobs.queue.delivery import Delivery
from quaero.api.firecrawl import documents
from quaero.api.firecrawl.options import Map, Scrape
from quaero.models import PageRequest

# By reason code. Any other is 422, as the SDKs repeat a request that gets a 502.
STATUSES = {Code.ROBOTS: 403, "private_address": 403, "timeout": 408}
TIMED_OUT = "The timeout passed"


class Deadline:
    """The owner of the requests, which ends them when the caller stops waiting."""

    def __init__(self, request: PageRequest) -> None:
        self.delivery = Delivery.current()
        self.token, self.allow = self.delivery.token, self.delivery.allow
        self.at = time.monotonic() + (request.deadline - db.now()).total_seconds()

    def stopping(self) -> bool:
        return self.delivery.stopping() or time.monotonic() > self.at


def answer(pk: int) -> None:
    row = PageRequest.objects.filter(pk=pk, status=None)
    if not (request := row.first()):
        return
    deadline = Deadline(request)
    try:
        if request.kind == "map":
            status, reply = 200, _map(Map.model_validate_json(request.body), deadline)
        else:
            status, reply = 200, _scrape(Scrape.model_validate_json(request.body), deadline)
    except scrape.NotScraped as error:
        status, reply = STATUSES.get(error.code, 422), {"error": str(error), "code": error.code}
    except Refused as error:
        status, reply = 400, {"error": str(error)}
    except Interrupted:
        if deadline.delivery.stopping():
            raise
        status, reply = 408, {"error": f"{TIMED_OUT} before the page was read", "code": "timeout"}
    row.update(status=status, reply=json.dumps({"success": status == 200} | reply))


def _scrape(asked: Scrape, deadline: Deadline) -> dict[str, Any]:
    visitor = scrape.visitor_for([asked.url], asked.crawl_keys(), trusted=False, owner=deadline)
    url = visitor.rules.config.starts[0]
    try:
        page, response = scrape.scrape(url, visitor)
    except scrape.NotScraped as error:
        if error.code not in (Code.GONE, Code.HTTP):
            raise
        # In Firecrawl, a site's error is a document with that status.
        data = documents.as_json(Draft(url, url, "", ""), asked.formats, asked.url, error.status)
        data["metadata"]["error"] = data["warning"] = str(error)
        return {"data": data}
    data = documents.as_json(page, asked.formats, asked.url, response.status)
    if "html" in asked.formats:
        data["html"] = MarkdownIt("js-default").render(page.markdown)
    if "rawHtml" in asked.formats and "html" in page.metadata.get("content_type", ""):
        data["rawHtml"] = html_to_unicode(response.headers.get("Content-Type"), response.body)[1]
    return {"data": data}


def _map(asked: Map, deadline: Deadline) -> dict[str, Any]:
    visitor = scrape.visitor_for([asked.url], {}, trusted=False, owner=deadline)
    start = visitor.follow(visitor.rules.config.starts[0])[-1]
    if start.status is None:
        raise scrape.NotScraped(start.code, start.reason, None)
    site, folder = scope.site_of(start.url), scope.folder_of(start.url, start.links)
    words = asked.search.lower().split()

    def is_wanted(url: str) -> bool:
        subdomain = asked.include_subdomains and scope.site_of(url).endswith(f".{site}")
        inside = f"{scope.place_of(url)}/".startswith(folder) or (
            subdomain and folder == f"{site}/"
        )
        robots = visitor.robots.get(origin_of(url))
        matches = not words or any(word in url.lower() for word in words)
        return inside and matches and (robots is None or robots.allows(url))

    found: dict[str, None] = {}

    def add(urls: list[str]) -> None:
        for url in filter(is_wanted, map(identity, urls)):
            found[url.partition("?")[0] if asked.ignore_query_parameters else url] = None

    if asked.sitemap != "only" and start.draft:
        add([start.url, *start.links])
    if asked.sitemap != "skip" and len(found) < asked.limit:
        with suppress(Interrupted):
            for urls in _sitemaps(visitor, origin_of(start.url)):
                add(urls)
                if len(found) >= asked.limit:
                    break
    if deadline.delivery.stopping():
        raise Interrupted
    if not found and not start.draft:
        raise scrape.NotScraped(start.code, start.reason, start.status)
    best = sorted(found, key=lambda url: -sum(word in url.lower() for word in words))
    titles = {start.draft.url: {"title": start.draft.title}} if start.draft else {}
    links = [{"url": url} | titles.get(url, {}) for url in best[: asked.limit]]
    cut_short = {"warning": f"{TIMED_OUT} before every sitemap was read"}
    return {"links": links} | (cut_short if deadline.stopping() else {})


def _sitemaps(visitor: Visitor, origin: str) -> Iterator[list[str]]:
    """The URLs that each of a site's sitemaps lists."""
    sitemaps = visitor.rules.sitemaps_of(origin, visitor.robots[origin])
    for url in sitemaps:  # An index adds to the list.
        result = visitor.follow(url, Kind.SITEMAP)[-1]
        known = set(sitemaps)
        sitemaps += [nested for nested in result.sitemaps if nested not in known]
        yield result.links

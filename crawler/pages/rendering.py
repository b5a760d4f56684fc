"""Renders the pages that need JavaScript, for a crawl or a `Visitor`.

Import it only once a page needs it, so that a static site pays nothing.
"""

import re
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings

from crawler import extract
from crawler.browser import chromium, tabs
from crawler.browser.loading import PageFailed, PageLoad, Snapshot, Visit
from crawler.browser.network import Network
from crawler.hashing import short_hash
from crawler.models import Kind
from crawler.pages import replies
from crawler.pages.resources import Resources, name_of
from crawler.pages.results import FetchResult, Rendered
from crawler.pages.rules import Rules
from crawler.policy import link_rules
from crawler.policy.codes import Code
from crawler.policy.identity import identity
from crawler.policy.robots import Robots
from jobs.outbound.errors import RequestFailed
from jobs.outbound.transport import Response
from jobs.outbound.urls import origin_of, route_of, without_anchor, without_fragment

# After so many pages with the same scripts have rendered to nothing, no more are tried.
FRUITLESS_TRIES = 5
MOST_FAILED_REQUESTS = 20
INSTALL = "sudo apt install chromium-headless-shell"
_HTML = "text/html; charset=utf-8"
_SCRIPT_SOURCE = re.compile(rb"<script\b[^<>]{0,500}?\bsrc=([^\s<>]+)", re.I)


class Renderer:
    """`render` may run in any thread. The rest is for the one that reads replies."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._program = chromium.find()
        self._name = uuid.uuid4().hex
        self._network = Network(rules.config.concurrency)
        self._start_origins = set(map(origin_of, rules.config.starts))
        # Secrets are in the database, which the threads that fetch do not use.
        self._credentials = {
            origin_of(url): rules.credentials_for(url) for url in rules.config.named_urls()
        }
        self._fruitless: Counter[int] = Counter()
        self._fruitful: set[int] = set()

    def accepts(self, result: FetchResult, shell: Response) -> bool:
        """For a result that `needs_browser`. If not, its reason says why."""
        app = _app_of(result, shell)
        is_optional = self.rules.config.render == "auto" and not route_of(result.url)
        if not self._program:
            named = settings.QUAERO.browser
            remedy = f"The browser setting names {named}, which is no program" if named else ""
            result.reason += f". {remedy or f'To render it, install Chromium: {INSTALL}'}"
        elif is_optional and app not in self._fruitful and self._fruitless[app] >= FRUITLESS_TRIES:
            result.reason += '. Rendering did not help similar pages; render = "always" tries all'
        else:
            self._credentials[origin_of(result.url)] = self.rules.credentials_for(result.url)
            return True
        return False

    def render(
        self, result: FetchResult, shell: Response, robots: Robots, stopping: Callable[[], bool]
    ) -> Rendered:
        """Raises `RequestFailed` or `Interrupted`."""
        assert self._program
        config, origin = self.rules.config, origin_of(result.url)
        # A page on some other host must not act in the user's name on the site that they named.
        own = {origin: self._credentials[origin]}
        credentials = self._credentials if origin in self._start_origins else own
        resources = Resources(result, self.rules, robots, self._network, credentials)
        visit = Visit(
            result.url,
            shell,
            resources,
            config.request_timeout.total_seconds(),
            config.max_page_size,
            stopping,
            is_unfinished=lambda html: not resources.failures and _is_shell(html, result.url),
        )
        try:
            with tabs.pool.tab(self._program, self._name, stopping) as tab:
                snapshot = PageLoad(tab, visit).run()
        except (PageFailed, chromium.BrowserFailed) as error:
            message, retryable = f"Rendering failed. {error}", not isinstance(error, PageFailed)
            raise RequestFailed(Code.RENDER, message, retryable=retryable) from None
        if failures := list(resources.failures.values()):
            raise failures[0]
        return self._as_response(result, shell, snapshot, resources)

    def read(self, result: FetchResult, shell: Response, answer: Response | RequestFailed) -> None:
        links = set(result.links)
        replies.read_rendered(result, answer, self.rules)
        if not isinstance(answer, Rendered):
            return
        if result.code != Code.JAVASCRIPT or not links.issuperset(result.links):
            self._fruitful.add(_app_of(result, shell))
        elif not answer.failed_requests:
            self._fruitless[_app_of(result, shell)] += 1

    def _as_response(
        self, result: FetchResult, shell: Response, snapshot: Snapshot, resources: Resources
    ) -> Rendered:
        body = (snapshot.spec or snapshot.html or "").encode(errors="ignore")
        limit = self.rules.config.max_page_size
        if len(body) > limit:
            raise RequestFailed("too_large", f"Once rendered, the page has over {limit:,} bytes")
        headers = shell.headers.copy()
        headers["Content-Type"] = "application/json" if snapshot.spec else _HTML
        # The shell's validators say nothing of the content, so a recrawl must render it again.
        for name in ("ETag", "Last-Modified"):
            headers.discard(name)
        page = Rendered(200, headers, body)
        page.routes = list(map(without_anchor, snapshot.routes))
        page.is_hash_routed = "#/" in snapshot.url or "#!/" in snapshot.url
        doubts = list(resources.doubts.items())
        page.failed_requests = sorted({name_of(url) for url, _ in doubts})[:MOST_FAILED_REQUESTS]
        for url, why in [*doubts, *resources.blocked.items()][:1]:
            page.trouble = f"{name_of(url)}: {why}"
        if snapshot.html is None or _has_moved(result, snapshot.url):
            page.moved_to = snapshot.url
        return page


def _app_of(result: FetchResult, shell: Response) -> int:
    """Pages of one site that load the same scripts are taken to be one app."""
    return short_hash(repr((origin_of(result.url), _SCRIPT_SOURCE.findall(shell.body))))


def _is_shell(html: str, url: str) -> bool:
    with suppress(extract.Unreadable):
        body = html.encode(errors="ignore")
        return extract.extract(body, url, _HTML, with_links=False).needs_javascript
    return False


def _has_moved(result: FetchResult, url: str) -> bool:
    """Whether the app's router went on to another page, which counts as a redirect.

    A start page stays where it is, as its first route would narrow the crawl to that folder.
    """
    stays = result.kind == Kind.START and not link_rules.is_sign_in_url(url)
    return not stays and _place(url) != _place(result.url)


def _place(url: str) -> list[str]:
    """Routers add queries and trim slashes without leaving the page."""
    parts = without_fragment(url), route_of(url)
    return [identity(part).partition("?")[0].rstrip("/") for part in parts]

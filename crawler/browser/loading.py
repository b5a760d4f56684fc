"""Loads one page in a tab, answers its requests, and copies it once it has settled."""

import threading
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty
from typing import Protocol

from pydantic import BaseModel, ValidationError

from crawler.browser.chromium import ENDED, BrowserFailed, Message
from crawler.browser.tabs import Tab
from jobs.outbound.errors import Interrupted, RequestFailed
from jobs.outbound.transport import Request, Response
from jobs.outbound.urls import without_fragment

CODE, DATA = ("Script", "Stylesheet"), ("XHR", "Fetch", "Preflight")
# Seconds. A page that keeps changing is copied this long after the last new thing that it loaded.
PATIENCE = 5
GRACE = 3  # For a page to hand over its copy, or to unload.
_METHODS = ("GET", "HEAD", "OPTIONS", "POST")  # Apps query with POST. The others change things.
# The body is passed on whole and decoded, and what may be cached is for us to say.
_DROPPED_HEADERS = {"content-encoding", "content-length", "transfer-encoding", "cache-control"}
_DROPPED_HEADERS |= {"etag", "last-modified", "content-disposition", "link"}
_ANSWERED = "Quaero.answered"


class PageFailed(Exception):
    """The page itself is at fault, so another try would end the same way."""


class Loader(Protocol):
    def load(self, kind: str, request: Request, stopping: Callable[[], bool]) -> Response:
        """Answers a page's request. Raises `RequestFailed` or `Interrupted`."""


class Settling(BaseModel):
    """As page.js reports it."""

    is_quiet: bool
    waited: int  # Milliseconds.


class Snapshot(BaseModel):
    """As page.js makes it."""

    url: str
    html: str | None = None  # None if the page has left for `url`.
    spec: str = ""  # The OpenAPI document, as JSON, if the page is only a viewer of one.
    routes: list[str] = []
    may_change: bool = False


@dataclass
class Visit:
    url: str
    shell: Response  # What the server gave for `url`, which is not asked for again.
    loader: Loader
    timeout: float
    max_size: int
    stopping: Callable[[], bool]
    is_unfinished: Callable[[str], bool]  # Given HTML, whether it is worth waiting for more.


class PageLoad:
    def __init__(self, tab: Tab, visit: Visit) -> None:
        self.tab, self.visit = tab, visit
        self.deadline = time.monotonic() + visit.timeout
        self.waited = 0.0  # By the page's own count, since the last new thing that it loaded.
        self.is_over = False
        self.left_for = ""
        self.requests = 0
        self.seen: set[str] = set()
        self.open: dict[str, bool] = {}  # The requests that the page awaits, and if each is new.
        self.fetching: set[str] = set()  # New ones that we are fetching, a worker's too.
        self.replies: dict[int, Message] = {}

    def run(self) -> Snapshot:
        """Raises `PageFailed`, `BrowserFailed` or `Interrupted`."""
        try:
            snapshot = self._load()
        finally:
            self.is_over = True
        # Leaving stops the page's scripts, and makes the next hash route a fresh load too.
        self.left_for, self.deadline = "", time.monotonic() + GRACE
        with suppress(BrowserFailed):
            number = self.tab.send("Page.navigate", url="about:blank")
            if self._await(number, self._is_late):
                left = self._evaluate("location.href", self._is_late)
                self.tab.is_blank = left == "about:blank"
        return snapshot

    def _load(self) -> Snapshot:
        reply = self._await(self.tab.send("Page.navigate", url=self.visit.url), self._is_late)
        if error := reply.get("errorText"):
            raise BrowserFailed(f"Chromium did not open it: {error}")
        self._settle(0)
        while True:
            snapshot = self._snapshot()
            is_final = not (snapshot.html and snapshot.may_change) or self._has_waited_enough()
            if is_final or not self.visit.is_unfinished(snapshot.html or ""):
                return snapshot
            self._settle(250)

    def _settle(self, least_milliseconds: int) -> None:
        """Waits until the page is quiet, with no request open or made in the meantime."""
        while not self.left_for and not self._has_waited_enough():
            self._wait(lambda: not self._awaits_something_new() or self._is_late())
            before = self.requests
            reply = self._evaluate(f"__quaero.settle({least_milliseconds})", self._is_late)
            with suppress(ValidationError):  # The page has left, or never answered.
                state = Settling.model_validate(reply)
                self.waited += state.waited / 1000
                if state.is_quiet and self.requests == before and not self.open:
                    return

    def _awaits_something_new(self) -> bool:
        """A request that the page has made before is more likely a poll."""
        return bool(self.fetching) or any(self.open.values())

    def _snapshot(self) -> Snapshot:
        until = max(self.deadline, time.monotonic() + GRACE)
        expression = f"__quaero.snapshot({self.visit.max_size})"
        copy = self._evaluate(expression, lambda: time.monotonic() > until)
        if self.left_for:
            return Snapshot(url=self.left_for)
        if time.monotonic() > until:
            raise PageFailed(f"Its scripts were still busy after {self.visit.timeout:g} s")
        try:
            return Snapshot.model_validate(copy)
        except ValidationError:
            raise PageFailed("Its scripts left no page to read") from None

    def _is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def _has_waited_enough(self) -> bool:
        return self._is_late() or (self.waited > PATIENCE and not self._awaits_something_new())

    def _evaluate(self, expression: str, give_up: Callable[[], bool]) -> object:
        options = {"awaitPromise": True, "returnByValue": True}
        number = self.tab.send("Runtime.evaluate", expression=expression, **options)
        return self._await(number, give_up).get("result", {}).get("value")

    def _await(self, number: int, give_up: Callable[[], bool]) -> Message:
        self._wait(lambda: number in self.replies or give_up())
        return self.replies.pop(number, {})

    def _wait(self, is_done: Callable[[], bool]) -> None:
        while not self.left_for and not is_done():
            if self.visit.stopping():
                raise Interrupted
            with suppress(Empty):
                self._handle(self.tab.inbox.get(timeout=0.1))

    def _handle(self, message: Message) -> None:
        event, params = message.get("method"), message.get("params", {})
        if event is None:
            self.replies[message["id"]] = message.get("result", {})
        elif event == "Fetch.requestPaused":
            self._on_request(params)
        elif event == "Network.requestWillBeSent":
            # A worker's script has no loader, and its end is reported to the worker alone.
            if params["loaderId"] and params.get("type") in (*CODE, *DATA):
                self.open[params["requestId"]] = params["request"]["url"] not in self.seen
                self.requests += 1
        elif event in ("Network.loadingFinished", "Network.loadingFailed"):
            self.open.pop(params["requestId"], None)
        elif event == _ANSWERED and params["requestId"] in self.fetching:
            self.fetching.remove(params["requestId"])
            self.waited = 0
        elif event == "Page.javascriptDialogOpening":
            self.tab.send("Page.handleJavaScriptDialog", accept=params["type"] == "beforeunload")
        elif event in ("Inspector.targetCrashed", "Inspector.detached"):
            raise BrowserFailed("Its tab crashed, or needed too much memory")
        elif event == ENDED:
            raise BrowserFailed("Chromium ended")

    def _on_request(self, paused: Message) -> None:
        name, kind, asked = paused["requestId"], paused["resourceType"], paused["request"]
        url = asked["url"]
        is_page = kind == "Document" and paused["frameId"] == self.tab.frame
        # A worker's script is of the kind "Other".
        is_wanted = kind in (*CODE, *DATA, "Other") and asked["method"] in _METHODS
        if self.is_over or not url.startswith(("http://", "https://")):
            self._refuse(name)
        elif is_page and not self.seen:
            self.seen.add(url)
            self._fulfil(name, kind, self.visit.shell)
        elif is_page and url != without_fragment(self.visit.url):
            self.left_for = url + asked.get("urlFragment", "")
            self._refuse(name, "Aborted")
        elif is_page or is_wanted:
            if is_page or url not in self.seen:
                self.fetching.add(name)
            if is_page:  # It reloads, as after setting a cookie.
                self.open.clear()
            self.seen.add(url)
            self.requests += 1
            threading.Thread(target=self._answer, args=(name, kind, asked), daemon=True).start()
        else:
            self._refuse(name)

    def _answer(self, name: str, kind: str, asked: Message) -> None:
        parts = [b64decode(part.get("bytes", "")) for part in asked.get("postDataEntries", ())]
        body = b"".join(parts) if asked["method"] == "POST" else None
        request = Request(asked["url"], asked["method"], asked["headers"], body)
        try:
            self._fulfil(name, kind, self.visit.loader.load(kind, request, lambda: self.is_over))
        except (RequestFailed, Interrupted):
            self._refuse(name)
        finally:
            self.tab.inbox.put({"method": _ANSWERED, "params": {"requestId": name}})

    def _fulfil(self, name: str, kind: str, response: Response) -> None:
        headers = [
            {"name": header, "value": value}
            for header, value in response.headers.items()
            if header.lower() not in _DROPPED_HEADERS and value.isprintable()
        ]
        caching = "max-age=86400" if kind in CODE and response.ok else "no-cache"
        self.tab.send(
            "Fetch.fulfillRequest",
            requestId=name,
            responseCode=response.status,
            responsePhrase="OK" if response.ok else "Not OK",
            responseHeaders=[*headers, {"name": "Cache-Control", "value": caching}],
            body=b64encode(response.body).decode(),
        )

    def _refuse(self, name: str, reason: str = "BlockedByClient") -> None:
        self.tab.send("Fetch.failRequest", requestId=name, errorReason=reason)

"""This process's tabs. Chromium starts with the first, and ends when all have been idle a while.

A new tab costs more than most pages do, so a crawl uses its tabs again. Each has a browser context
of its own, which keeps crawls' cookies and storage apart and can be ended whatever its page does.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from crawler.browser.chromium import BrowserFailed, Chromium, Message
from jobs.outbound.errors import Interrupted

MOST_TABS = 3
WORTH_A_TAB = 1  # Seconds. Another tab is opened only when pages take longer than this.
PAGES_PER_TAB = 30  # A tab's memory grows with each page.
IDLE_SECONDS = 15
_WINDOW = {"width": 1280, "height": 720}
_SCRIPT = Path(__file__).with_name("page.js").read_text()


class Tab:
    def __init__(self, chromium: Chromium, owner: str) -> None:
        self.chromium, self.owner = chromium, owner
        self.inbox: SimpleQueue[Message] = SimpleQueue()
        self.pages = 0
        self.is_blank = False  # Only a tab that has left its page is used again.
        self.frame = self._session = ""
        self._context = chromium.call("Target.createBrowserContext", {})

    def open(self) -> None:
        call = self.chromium.call
        call("Browser.setDownloadBehavior", {"behavior": "deny", **self._context})
        target = call("Target.createTarget", {"url": "about:blank", **_WINDOW, **self._context})
        self.frame = target["targetId"]
        self._session = call("Target.attachToTarget", {**target, "flatten": True})["sessionId"]
        self.chromium.inboxes[self._session] = self.inbox
        self.send("Inspector.enable")  # Or a crash goes unreported.
        self.send("Page.enable")
        self.send("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0)
        self.send("Page.addScriptToEvaluateOnNewDocument", source=_SCRIPT)
        call("Fetch.enable", {}, self._session)

    def send(self, command: str, **params: Any) -> int:
        return self.chromium.send(command, params, self._session)

    def close(self) -> None:
        self.chromium.inboxes.pop(self._session, None)
        self.chromium.send("Target.disposeBrowserContext", self._context)


class Pool:
    def __init__(self) -> None:
        self.chromium: Chromium | None = None
        self._idle: list[Tab] = []
        self._busy = 0
        self._lent_at = 0.0
        self._timer: threading.Timer | None = None
        self._changed = threading.Condition()

    @contextmanager
    def tab(self, program: str, owner: str, stopping: Callable[[], bool]) -> Iterator[Tab]:
        """Waits for a free tab that has shown no other owner's pages."""
        with self._changed:
            while self._must_wait(owner):
                self._changed.wait(0.1)
                if stopping():
                    raise Interrupted
            chromium = self._start(program)
            tab = self._take_idle(owner)
            self._busy += 1
            self._lent_at = time.monotonic()
        try:
            if tab is None:
                tab = Tab(chromium, owner)
                tab.open()
                self._lent_at = time.monotonic()  # Starting says nothing of how long pages take.
            tab.is_blank = False
            tab.pages += 1
            yield tab
        finally:
            self._give_back(tab)

    def stop_if_idle(self) -> None:
        with self._changed:
            if self.chromium and not self._busy:
                self.chromium.stop()
                self.chromium, self._idle = None, []

    def _must_wait(self, owner: str) -> bool:
        if not self._busy or any(tab.owner == owner for tab in self._idle):
            return False
        return self._busy >= MOST_TABS or time.monotonic() - self._lent_at < WORTH_A_TAB

    def _start(self, program: str) -> Chromium:
        if self._timer:
            self._timer.cancel()
        if not (self.chromium and self.chromium.is_running):
            try:
                self.chromium, self._idle = Chromium(program), []
            except OSError as error:
                raise BrowserFailed(f"Chromium did not start: {error}") from None
        return self.chromium

    def _take_idle(self, owner: str) -> Tab | None:
        # The latest first, so that a slow crawl keeps to one tab.
        if tab := next((tab for tab in reversed(self._idle) if tab.owner == owner), None):
            self._idle.remove(tab)
        elif self._busy + len(self._idle) >= MOST_TABS:
            self._idle.pop(0).close()
        return tab

    def _give_back(self, tab: Tab | None) -> None:
        with self._changed:
            self._busy -= 1
            if tab and tab.is_blank and tab.pages < PAGES_PER_TAB and tab.chromium is self.chromium:
                self._idle.append(tab)
            elif tab:
                tab.close()
            self._changed.notify()
            if not self._busy:
                self._timer = threading.Timer(IDLE_SECONDS, self.stop_if_idle)
                self._timer.daemon = True
                self._timer.start()


pool = Pool()

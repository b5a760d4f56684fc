"""A Chromium process, and the DevTools protocol over its pipe.

Chromium ends when the pipe closes, so it cannot outlive this process, however that ends.
"""

import itertools
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from django.conf import settings

Message = dict[str, Any]

PROGRAMS = ("chromium-headless-shell", "chromium")
# For each of its processes. V8's own heap limit would not stop typed arrays.
MAX_MEGABYTES = 1000
ANSWERS_WITHIN = 30  # Seconds.
ENDED = "Quaero.ended"  # The event that every inbox gets when Chromium is gone.

_FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    # No network of its own. Interception alone misses pop-ups, WebSockets and WebRTC.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--block-new-web-contents",
    "--deny-permission-prompts",
    # Nothing is looked at or listened to.
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--force-prefers-reduced-motion",
    "--mute-audio",
    # Every tab runs at full speed, and keeps its process from page to page.
    "--disable-background-timer-throttling",
    "--disable-renderer-backgrounding",
    "--disable-features=BackForwardCache,RenderDocument,ProactivelySwapBrowsingInstance,"
    "SpareRendererForSitePerProcess,PaintHolding,MediaRouter,WebRtcHideLocalIpsWithMdns",
    "--enable-features=NetworkServiceInProcess2",  # It has nothing to do.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--no-first-run",
    "--log-level=3",
)
# Chromium reads descriptor 3 and writes 4, which `subprocess` cannot arrange.
_SHELL = f'ulimit -c 0; ulimit -d {MAX_MEGABYTES * 1024}; exec "$@" 3<&0 4<&0 </dev/null'
_VARIABLES = ("PATH", "TMPDIR", "LANG", "LD_LIBRARY_PATH")  # Others may hold secrets.


class BrowserFailed(Exception):
    """Chromium, or one tab of it, has ended or refused a command."""


def find() -> str | None:
    names = [settings.QUAERO.browser] if settings.QUAERO.browser else PROGRAMS
    return next(filter(None, map(shutil.which, names)), None)


class Chromium:
    """Any thread may send. Replies and events arrive in the inbox of their session."""

    def __init__(self, program: str) -> None:
        self.inboxes: dict[str, SimpleQueue[Message]] = {}
        self.is_running = True
        self._callers: dict[int, SimpleQueue[Message]] = {}
        self._ids = itertools.count(1)
        self._sending = threading.Lock()
        self._last_words = ""
        self._pipe, theirs = socket.socketpair()
        self._pipe.settimeout(ANSWERS_WITHIN)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # It refuses to work for root.
        env = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
        env["HOME"] = str(settings.DATA_DIR / "browser")  # A service's account may have none.
        with theirs:
            self.process = subprocess.Popen(
                ["/bin/sh", "-c", _SHELL, "sh", program, *_FLAGS, *sandbox],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                env=env,
            )
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, method: str, params: Message, session: str = "", number: int = 0) -> int:
        """Returns the id that the reply will bear."""
        number = number or next(self._ids)
        message = {"id": number, "method": method, "params": params}
        data = json.dumps(message | ({"sessionId": session} if session else {})).encode()
        try:
            with self._sending:
                self._pipe.sendall(data + b"\0")
        except OSError:
            self.stop()
        return number

    def call(self, method: str, params: Message, session: str = "") -> Message:
        """For commands that no page can hold up. If one goes unanswered, Chromium is stopped."""
        number = next(self._ids)
        inbox = self._callers[number] = SimpleQueue()
        self.send(method, params, session, number)
        try:
            reply = inbox.get(timeout=ANSWERS_WITHIN) if self.is_running else {}
        except Empty:
            self.stop()
            raise BrowserFailed("Chromium stopped answering") from None
        finally:
            del self._callers[number]
        if "error" in reply:
            raise BrowserFailed(f"Chromium refused {method}: {reply['error']['message']}")
        if "result" not in reply:
            raise BrowserFailed(f"Chromium ended{self._last_words}")
        return dict(reply["result"])

    def stop(self) -> None:
        with suppress(OSError):
            self._pipe.shutdown(socket.SHUT_RDWR)

    def _listen(self) -> None:
        try:
            self._read_messages()
        finally:
            self.stop()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(3)
            self.process.kill()
            self.process.wait()
            with self._log as log:
                log.seek(0)
                lines = log.read(4000).decode(errors="replace").strip().splitlines()
            if lines := [line for line in lines if "FATAL" in line] or lines:
                self._last_words = f": {lines[-1].rpartition('] ')[2][:300]}"
            self.is_running = False
            for inbox in [*self.inboxes.values(), *self._callers.values()]:
                inbox.put({"method": ENDED, "params": {}})
            with self._sending:
                self._pipe.close()

    def _read_messages(self) -> None:
        start = bytearray()
        while True:
            try:
                chunk = self._pipe.recv(1 << 18)
            except TimeoutError:  # The timeout is meant for sending.
                continue
            except OSError:
                return
            if not chunk:
                return
            *ends, rest = chunk.split(b"\0")
            for end in ends:
                message = json.loads((start + end).decode(errors="replace"))
                start.clear()
                caller = self._callers.get(message.get("id"))
                if inbox := caller or self.inboxes.get(message.get("sessionId")):
                    inbox.put(message)
            start += rest

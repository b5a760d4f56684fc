"""A loopback web server that answers as each test tells it to."""

import hashlib
import json
import random
import socket
import ssl
import struct
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SO_TIMESTAMP = 29  # Linux's number for it.
_BOOTED = time.time() - time.monotonic()


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    content_type: str = "text/html; charset=utf-8"


@dataclass
class Seen:
    """A request, as the server saw it. A route may answer it by hand, through `handler`."""

    method: str
    path: str
    headers: Message
    body: bytes
    handler: BaseHTTPRequestHandler
    started: float  # On the monotonic clock.
    ended: float | None = None


def page(title, *links, text="", head=""):
    anchors = " ".join(f'<a href="{link}">link</a>' for link in links)
    text = text or f"This page is about {title}."
    return (
        f"<html><head><title>{title}</title>{head}</head><body><nav>{anchors}</nav>"
        f"<main><h1>{title}</h1><p>{text}</p></main></body></html>"
    )


def redirect(location, status=302, **headers):
    return Reply("", status, {"Location": location, **headers})


def json_reply(data, status=200, headers=None):
    return Reply(json.dumps(data), status, headers or {}, "application/json")


class Site:
    """`routes` maps a path, with or without its query, or "*", to HTML, a `Reply`, or a function
    that takes a `Seen` and returns one of those, or None if it has answered by hand."""

    def __init__(self, routes=None, host="127.0.0.1", tls=None, port=0):
        self.routes = routes if routes is not None else {}
        self.requests = []
        self.closed = threading.Event()
        self._server = _Server((host, port), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{host}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def paths(self):
        """The pages that were asked for, in order."""
        return [r.path for r in self.requests if r.path not in ("/robots.txt", "/sitemap.xml")]

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def server_bind(self):
        if sys.platform == "linux":
            self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        super().server_bind()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_one_request(self):
        self.arrived = None if isinstance(self.connection, ssl.SSLSocket) else self.await_arrival()
        super().handle_one_request()

    def await_arrival(self):
        """The kernel's time for the request. This thread may get to run much later."""
        notes = self.connection.recvmsg(1, 64, socket.MSG_PEEK)[1]
        for _, _, stamp in notes:
            seconds, microseconds = struct.unpack("ll", stamp)
            return seconds + microseconds / 1e6 - _BOOTED
        return None

    def answer(self):
        site = self.server.site
        if site.closed.is_set():
            self.close_connection = True
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        started = self.arrived or time.monotonic()
        seen = Seen(self.command, self.path, self.headers, body, self, started)
        site.requests.append(seen)
        names = (self.path, self.path.partition("?")[0], "*")
        reply = next((site.routes[n] for n in names if n in site.routes), Reply("Not found", 404))
        if callable(reply):
            reply = reply(seen)
        seen.ended = time.monotonic()
        if reply is None:
            self.close_connection = True
            return
        with suppress(OSError):
            self.send(Reply(reply) if isinstance(reply, str | bytes) else reply)

    do_GET = do_POST = do_PUT = do_DELETE = do_CONNECT = answer

    def send(self, reply):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        headers = {"Content-Type": reply.content_type, "Content-Length": len(body)} | reply.headers
        for name, values in headers.items():
            for value in values if isinstance(values, list) else [values]:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def prose(seed, words=70):
    """A paragraph of made-up words, which is the same for the same seed."""
    chance = random.Random(str(seed))
    return " ".join(
        "".join(chance.choice("bdfgklmnprstv") + chance.choice("aeiou") for _ in range(3))
        for _ in range(words)
    )


def with_etags(pages):
    """Routes that answer from `pages`, and with 304 where they can."""

    def answer(seen):
        reply = pages.get(seen.path, pages.get("*", Reply("", 404)))
        reply = reply(seen) if callable(reply) else reply
        if not isinstance(reply, str):
            return reply
        headers = {"ETag": f'W/"{hashlib.sha256(reply.encode()).hexdigest()}"'}
        same = seen.headers["If-None-Match"] == headers["ETag"]
        return Reply("", 304, headers) if same else Reply(reply, 200, headers)

    return {"*": answer}

"""A loopback web server that answers as each test tells it to."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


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
    started: float = field(default_factory=time.monotonic)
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

    def __init__(self, routes=None, host="127.0.0.1", tls=None):
        self.routes = routes if routes is not None else {}
        self.requests = []
        self.closed = threading.Event()
        self._server = _Server((host, 0), _Handler)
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

    def handle_error(self, request, client_address):
        import sys

        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        site = self.server.site
        if site.closed.is_set():
            self.close_connection = True
            return
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, self.path, self.headers, body, self)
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

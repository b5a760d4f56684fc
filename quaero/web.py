"""The web server: waitress, run as one of the supervisor's services.

One thread does all the waiting for slow clients. A request gets a thread of its own only once it
has arrived whole, and keeps it past its view only if the response is a download.
"""

import logging
import resource
import socket
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from queue import Empty, Full, LifoQueue
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import DEFAULT_DB_ALIAS, connections
from django.http import HttpRequest, HttpResponseBase, JsonResponse, StreamingHttpResponse
from waitress.channel import HTTPChannel
from waitress.server import create_server

from jobs.errors import Refused
from jobs.processes import heartbeat

THREADS = 32
MOST_DOWNLOADS = 8  # Each holds a thread and a batch of rows for as long as its client takes.
MOST_CONNECTIONS = 2000
CLIENT_TIMEOUT = 120  # Seconds for which a client may neither send nor read.

_idle_connections: LifoQueue[Any] = LifoQueue(maxsize=8)


def listen(host: str, port: int) -> socket.socket:
    """Bound before anything starts, and kept open while the server restarts."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=512)
    except (OSError, OverflowError) as error:
        raise Refused(f"Cannot listen on {host}:{port}: {error}") from None
    if sys.platform == "linux":
        # A download is made no further ahead than its client reads, and ends if that stalls.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 128_000)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, CLIENT_TIMEOUT * 1000)
    return listener


def serve(listener: socket.socket) -> None:
    """Until the supervisor asks this process to stop."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    # A connection may need a temporary file in each direction, beside its socket.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(MOST_CONNECTIONS * 4, most_files), most_files))
    server: Any = create_server(
        Application(),
        sockets=[listener],
        threads=THREADS,
        connection_limit=MOST_CONNECTIONS,
        asyncore_use_poll=True,
        channel_timeout=CLIENT_TIMEOUT,
        max_request_header_size=32_000,
        # Above Django's limit, so that a body that is a little too large gets Django's answer.
        max_request_body_size=2 * settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        inbuf_overflow=32_000,
        outbuf_high_watermark=128_000,
        clear_untrusted_proxy_headers=False,  # SECURE_PROXY_SSL_HEADER decides that.
        log_socket_errors=False,
        ident="Quaero",
    )
    server.channel_class = Channel
    loop = threading.Thread(target=server.run, daemon=True)
    loop.start()
    while loop.is_alive() and not heartbeat.stopping():
        heartbeat.sleep(1)
    server.task_dispatcher.shutdown(timeout=3)


class Channel(HTTPChannel):
    def service(self) -> None:
        """Closes after the first of several pipelined requests, which the client then repeats.

        Between them, waitress would keep a thread waiting for the client to read.
        """
        requests: Any = self.requests
        if len(requests) > 1:
            requests[0].headers["CONNECTION"] = "close"
        with _lent_connection():
            super().service()


@contextmanager
def _lent_connection() -> Iterator[None]:
    """Django would keep a database connection for every thread, or open one for every request."""
    try:
        database = _idle_connections.get_nowait()
    except Empty:
        database = connections.create_connection(DEFAULT_DB_ALIAS)
        database.inc_thread_sharing()
    connections[DEFAULT_DB_ALIAS] = database
    try:
        yield
    finally:
        try:
            _idle_connections.put_nowait(database)
        except Full:
            database.close()


class Application(WSGIHandler):
    def __init__(self) -> None:
        super().__init__()
        self.downloads = threading.BoundedSemaphore(MOST_DOWNLOADS)

    def __call__(self, environ: Any, start_response: Any) -> Any:
        response = super().__call__(environ, start_response)
        if environ["REQUEST_METHOD"] == "HEAD":  # Neither Django nor waitress drops the body.
            response.close()
            return []
        return response

    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        response = super().get_response(request)
        # A static file has a length, and waitress sends it without a thread.
        if isinstance(response, StreamingHttpResponse) and "Content-Length" not in response:
            if self.downloads.acquire(blocking=False):
                response.streaming_content = Download(response, self.downloads)
            else:
                error = f"{MOST_DOWNLOADS} downloads are under way, which is the limit. Try again"
                response = JsonResponse({"error": error}, status=503, headers={"Retry-After": "5"})
        return response


class Download:
    """A response's content, which frees its place among the downloads when Django closes it."""

    def __init__(self, content: Iterable[bytes], places: threading.Semaphore) -> None:
        self.content = iter(content)
        self.close = places.release

    def __iter__(self) -> Iterator[bytes]:
        return self.content

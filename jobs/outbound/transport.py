"""One HTTP exchange, bounded in time and size. It follows no redirect and keeps no cookie.

Callers first lease the host from `throttle`; `client.Client` does both.
"""

import json
import os
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache, partial
from http.client import HTTPException
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from urllib.request import getproxies

import requests
import urllib3
from django.conf import settings
from requests.structures import CaseInsensitiveDict
from requests.utils import select_proxy, should_bypass_proxies

from jobs.outbound import calls, compression
from jobs.outbound.connections import CONNECT_TIMEOUT, GuardedAdapter, vetted_addresses
from jobs.outbound.errors import Interrupted, RequestFailed
from jobs.outbound.urls import host_of, origin_of

MAX_SIZE = 20_000_000
# Of each body. Hundreds may be arriving, or waiting to be parsed, at once.
MOST_IN_MEMORY = 131_072
_WORTH_DRAINING = 32_000  # Reading a short unwanted body is cheaper than reconnecting.
_NETWORK_ERRORS = (OSError, HTTPException, urllib3.exceptions.HTTPError, ValueError)


@dataclass
class Request:
    url: str
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    body: bytes | None = None
    trusted: bool = False
    timeout: float = 30
    max_size: int = MAX_SIZE
    # Keep the first `max_size` bytes of a longer body, instead of failing.
    truncate: bool = False
    # Given the status and headers, says whether to read the body.
    wants_body: Callable[[int, urllib3.HTTPHeaderDict], bool] = lambda status, headers: True


class Response:
    """A large body waits in a temporary file until it is asked for."""

    def __init__(
        self, status: int, headers: urllib3.HTTPHeaderDict, body: bytes | IO[bytes]
    ) -> None:
        self.status, self.headers, self._body = status, headers, body
        self.size = len(body) if isinstance(body, bytes) else body.seek(0, os.SEEK_END)
        if not isinstance(body, bytes):
            weakref.finalize(self, body.close)

    @property
    def body(self) -> bytes:
        if not isinstance(self._body, bytes):
            with self._body as file:
                file.seek(0)
                self._body = file.read()
        return self._body

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            raise RequestFailed("bad_reply", f"HTTP {self.status} came without JSON") from None

    @property
    def rest(self) -> float:
        """The seconds for which the whole host is to be left alone."""
        return (self.retry_after or 0) if self.status in (429, 503) else 0

    @property
    def retry_after(self) -> float | None:
        """The seconds that the server asked us to wait."""
        value = self.headers.get("Retry-After", "").strip()
        if value.isdecimal():
            return float(value[:9])
        try:
            until = parsedate_to_datetime(value)
        except (ValueError, OverflowError):
            return None
        until = until.replace(tzinfo=until.tzinfo or UTC)
        return max((until - datetime.now(UTC)).total_seconds(), 0)


def send(
    request: Request,
    *,
    stopping: Callable[[], bool] = lambda: False,
    on_sent: Callable[[], None] = lambda: None,
) -> Response:
    """Raises `RequestFailed`, or `Interrupted` once `stopping` turns true."""
    target = request.url[len(origin_of(request.url)) :]
    deadline = time.monotonic() + request.timeout
    with calls.Call(target, request.trusted, deadline, stopping, on_sent) as call:
        try:
            response = _exchange(request)
        except _NETWORK_ERRORS as error:
            if not call.cut:
                raise _explain(error, request) from None
    # A socket that we shut can look like a clean end, so the flag decides.
    if call.cut:
        raise Interrupted if stopping() else _timed_out(request)
    return response


def user_agent() -> str:
    contact = settings.QUAERO.contact
    return f"Quaero/0.2 (self-hosted crawler{f'; {contact}' if contact else ''})"


@cache
def _adapter(trusted: bool) -> GuardedAdapter:
    """One for each level of trust, so that no request rides on another's connection."""
    return GuardedAdapter()


os.register_at_fork(after_in_child=_adapter.cache_clear)  # Nor on another process's.


@lru_cache(maxsize=1024)
def _proxies(origin: str) -> dict[str, str]:
    config = settings.QUAERO
    proxy = config.proxy or select_proxy(origin, getproxies())
    if not proxy or should_bypass_proxies(origin, no_proxy=config.no_proxy or None):
        return {}
    try:
        scheme = urllib3.util.parse_url(proxy).scheme
    except ValueError:  # Its text may quote a password.
        raise RequestFailed("bad_request", "The environment's proxy is not a valid URL") from None
    if "://" in proxy and scheme not in ("http", "https"):
        raise RequestFailed(
            "bad_request",
            f"The environment names a {scheme} proxy, but only http and https proxies work. "
            "Unset ALL_PROXY, HTTPS_PROXY or HTTP_PROXY, or give the proxy setting",
        )
    return {"all": proxy}


def _exchange(request: Request) -> Response:
    prepared = requests.PreparedRequest()
    prepared.method, prepared.url, prepared.body = request.method, request.url, request.body
    defaults = {"User-Agent": user_agent(), "Accept": "*/*", "Accept-Encoding": "gzip"}
    prepared.headers = CaseInsensitiveDict(defaults | request.headers)
    if request.body is not None:
        prepared.headers["Content-Length"] = str(len(request.body))
    if proxies := _proxies(origin_of(request.url)):
        _vet_behind_proxy(request)
    raw: Any = _adapter(request.trusted).send(
        prepared,
        timeout=(min(CONNECT_TIMEOUT, request.timeout), request.timeout),
        verify=settings.QUAERO.ca_bundle or True,
        proxies=proxies,
    )
    try:
        if request.wants_body(raw.status, raw.headers):
            return Response(raw.status, raw.headers, _read(raw, request))
        if raw.length_remaining is not None and raw.length_remaining < _WORTH_DRAINING:
            raw.drain_conn()
        return Response(raw.status, raw.headers, b"")
    finally:
        raw.close()
        raw.release_conn()


def _vet_behind_proxy(request: Request) -> None:
    """The proxy dials for us, so all we can check is what the name means here."""
    try:
        host = urllib3.util.parse_url(request.url).host or ""
        lookup = partial(vetted_addresses, host, None, trusted=request.trusted, every=True)
        calls.current().wait_for(lookup)
    except RequestFailed as error:
        if error.code != "dns" or not request.trusted:
            raise


def _read(raw: urllib3.HTTPResponse, request: Request) -> bytes | IO[bytes]:
    limit = request.max_size
    encodings = compression.encodings(raw.headers.get("Content-Encoding", ""))
    most = compression.most_compressed(limit) if encodings else limit
    length = raw.length_remaining
    if (length or 0) > most and not request.truncate:
        raise compression.too_large(limit)
    if not encodings and length is not None and length <= min(limit, MOST_IN_MEMORY):
        return raw.read(decode_content=False)
    chunks = raw.stream(compression.CHUNK, decode_content=False)
    with ExitStack() as cleanup:
        # In the data folder, as the system's temporary folder may itself be in memory.
        folder = str(settings.DATA_DIR) if settings.DATA_DIR.is_dir() else None
        body = cleanup.enter_context(SpooledTemporaryFile(MOST_IN_MEMORY, dir=folder))
        for chunk in compression.decode(chunks, encodings, limit):
            room = limit - body.tell()
            body.write(chunk[:room])
            if len(chunk) > room:
                if not request.truncate:
                    raise compression.too_large(limit)
                break
        if body.tell() <= MOST_IN_MEMORY:
            body.seek(0)
            return body.read()
        cleanup.pop_all()
        return body


def _timed_out(request: Request) -> RequestFailed:
    message = f"Timed out: no complete answer from {host_of(request.url)} in {request.timeout:g} s"
    return RequestFailed("timeout", message, retryable=True)


def _explain(error: BaseException, request: Request) -> RequestFailed:
    host = host_of(request.url)
    causes = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    if any(isinstance(cause, TimeoutError) for cause in causes):
        return _timed_out(request)
    if isinstance(error, ValueError):  # Its text may quote a header, and so a secret.
        return RequestFailed("bad_request", f"The request to {host} has an invalid URL or header")
    detail = getattr(causes[-1], "strerror", None) or str(causes[-1])[:200]
    if isinstance(error, requests.exceptions.ProxyError):
        message = f"The proxy did not connect us to {host}: {detail}"
        return RequestFailed("connection", message, retryable=True)
    if getattr(causes[-1], "reason", None) in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
        message = f"{host} does not speak https. If it is plain http, start its URL with http://"
        return RequestFailed("tls", message)
    if isinstance(error, requests.exceptions.SSLError):
        return RequestFailed("tls", f"TLS with {host} failed: {detail}")
    if isinstance(error, urllib3.exceptions.HTTPError):
        return RequestFailed("bad_reply", f"The body was cut short: {detail}", retryable=True)
    return RequestFailed("connection", f"Connection to {host} failed: {detail}", retryable=True)

"""The HTTP client for everything but a crawl's pages."""

import json as json_module
import time
import uuid
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any, Protocol
from urllib.parse import urlencode

from django.conf import settings

from jobs.outbound import throttle, transport
from jobs.outbound.errors import Interrupted, RateLimited, RequestFailed
from jobs.outbound.throttle import Limits
from jobs.outbound.transport import Request, Response
from jobs.outbound.urls import address_of, clean_url, host_of, without_fragment
from jobs.processes import heartbeat

RETRY_STATUSES = {429, 500, 502, 503, 504}
LONGEST_WAIT = 90.0


class Owner(Protocol):
    """Whoever the requests are made for; in a worker, its delivery."""

    token: str

    def stopping(self) -> bool: ...

    def allow(self, seconds: float) -> None: ...


class _Process:
    def __init__(self) -> None:
        self.token = uuid.uuid4().hex

    def stopping(self) -> bool:
        return heartbeat.stopping()

    def allow(self, seconds: float) -> None:
        """Outside a delivery, nothing is timing us."""


def is_trusted(url: str, trusted_origins: Iterable[str]) -> bool:
    services = (address_of(clean_url(service)) for service in settings.QUAERO.service_urls)
    return address_of(url) in trusted_origins or address_of(url) in services


class Client:
    """Paced, guarded and bounded requests, one at a time. Never use it inside a transaction."""

    def __init__(
        self,
        trusted_origins: Iterable[str] = (),
        limits: Limits | None = None,
        owner: Owner | None = None,
    ) -> None:
        self.trusted_origins = set(trusted_origins)
        self.limits = limits or Limits()
        self.owner = owner or _Process()
        # A host that wants a longer rest than this is not waited for.
        self.longest_wait = LONGEST_WAIT

    def request(
        self,
        method: str,
        url: str,
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        body: bytes | None = None,
        timeout: float = 30,
        retries: int = 0,
        backoff: float = 1,
        retry_statuses: Container[int] = RETRY_STATUSES,
    ) -> Response:
        """Returns the last answer whatever its status, or raises `RequestFailed`.

        `retries` covers network errors, 429 and passing 5xx answers.
        """
        try:
            url = without_fragment(clean_url(url))
        except ValueError as error:
            raise RequestFailed("bad_request", str(error)) from None
        if params:
            url += ("&" if "?" in url else "?") + urlencode(params, doseq=True)
        headers = dict(headers or {})
        if json is not None:
            body = json_module.dumps(json).encode()
            headers.setdefault("Content-Type", "application/json")
        request = Request(url, method, headers, body, timeout=timeout)
        for attempt in range(retries):
            try:
                response = self.send(request)
                too_long = (response.retry_after or 0) > self.longest_wait
                if response.status not in retry_statuses or too_long:
                    return response
            except RequestFailed as error:
                if not error.retryable or isinstance(error, RateLimited):
                    raise
            self._sleep(backoff * 2**attempt)
        return self.send(request)

    def send(self, request: Request) -> Response:
        host, token = host_of(request.url), self.owner.token
        request = replace(request, trusted=is_trusted(request.url, self.trusted_origins))
        sent: list[float] = []
        delay = self.limits.delay
        try:
            grant = self._wait_for_turn(host, request.timeout)
            delay = grant.limits.delay
            self.owner.allow(request.timeout + 300)
            response = transport.send(
                request, stopping=self.owner.stopping, on_sent=lambda: sent.append(time.monotonic())
            )
            if response.rest:
                throttle.block(host, response.rest)
            return response
        finally:
            throttle.release(host, token, time.monotonic() - sent[0] if sent else None, delay)

    def _wait_for_turn(self, host: str, timeout: float) -> throttle.Grant:
        duration = timedelta(seconds=timeout + 5)
        while True:
            grant = throttle.acquire(
                host, self.owner.token, self.limits, 1, stand_in_line=True, duration=duration
            )
            if grant.wait > self.longest_wait:
                message = f"{host} asked to be left alone for another {grant.wait:.0f} s"
                raise RateLimited(message, grant.wait)
            self._sleep(grant.wait if grant.slots else 0.1)
            if grant.slots:
                return grant

    def _sleep(self, seconds: float) -> None:
        self.owner.allow(seconds + 300)
        until = time.monotonic() + seconds
        while not self.owner.stopping():
            if (left := until - time.monotonic()) <= 0:
                return
            time.sleep(min(left, 0.1))
        raise Interrupted

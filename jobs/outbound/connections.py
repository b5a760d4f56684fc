"""A requests adapter whose connections obey the address guard and the deadline."""

import socket
from functools import partial
from http.client import HTTPResponse
from typing import Any

from django.conf import settings
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import create_connection

from jobs.outbound import calls, guard
from jobs.outbound.errors import RequestFailed
from jobs.outbound.urls import origin_of

MOST_POOLS = 256
CONNECT_TIMEOUT = 10


def vetted_addresses(
    host: str, port: int | None, *, trusted: bool, every: bool = False
) -> list[str]:
    """The host's addresses that may be dialled. With `every`, one that may not refuses all."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise RequestFailed("dns", f"The name {host} does not resolve", retryable=True) from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    networks = settings.QUAERO.private_networks
    refusals = [guard.refusal(a, trusted=trusted, private_networks=networks) for a in addresses]
    if all(refusals) or (every and any(refusals)):
        raise RequestFailed("private_address", f"Refused to reach {host}: {max(refusals)}")
    return [address for address, refused in zip(addresses, refusals, strict=True) if not refused]


def _unguarded() -> RequestFailed:
    message = "The address guard does not work with this urllib3; install the pinned version"
    return RequestFailed("bad_request", message)


class FinalResponse(HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        """http.client skips only status 100, and would take 103 Early Hints for the answer."""
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if 102 <= status < 200 else status, reason


class GuardedConnection(HTTPConnection):
    response_class = FinalResponse
    _vetted = False

    def connect(self) -> None:
        """`_new_conn` is private to urllib3. If that stops calling it, nothing may be sent."""
        self._vetted = False
        super().connect()
        if not self._vetted:
            self.close()
            raise _unguarded()

    def _new_conn(self) -> socket.socket:
        """Resolves once and dials what it vetted, so that the name cannot change in between."""
        call = calls.current()
        trusted = call.trusted or self.proxy is not None
        lookup = partial(vetted_addresses, self.host, self.port, trusted=trusted)
        *others, last = call.wait_for(lookup)
        self._vetted = True
        for address in others:
            try:
                return self._dial(address)
            except OSError:
                if call.cut:
                    raise
        return self._dial(last)

    def _dial(self, address: str) -> socket.socket:
        call, options = calls.current(), self.socket_options
        timeout = min(CONNECT_TIMEOUT, call.seconds_left)
        sock = create_connection((address, self.port), timeout, socket_options=options)
        call.watch(sock)
        return sock

    def putrequest(self, method: str, url: str, *args: Any, **kwargs: Any) -> None:
        call = calls.current()
        if self.sock:
            call.watch(self.sock)
        # urllib3 has re-encoded the path by now; servers expect it as their page wrote it.
        origin = "" if url.startswith("/") else origin_of(url)  # A proxy gets the whole URL.
        super().putrequest(method, origin + call.target, *args, **kwargs)

    def getresponse(self) -> Any:
        calls.current().on_sent()
        return super().getresponse()


class GuardedTlsConnection(GuardedConnection, HTTPSConnection):
    pass


class GuardedPool(HTTPConnectionPool):
    ConnectionCls = GuardedConnection


class GuardedTlsPool(HTTPSConnectionPool):
    ConnectionCls = GuardedTlsConnection


_POOLS = {"http": GuardedPool, "https": GuardedTlsPool}


class GuardedAdapter(HTTPAdapter):
    def __init__(self) -> None:
        super().__init__(pool_connections=MOST_POOLS, pool_maxsize=64)
        self.poolmanager.pool_classes_by_scheme = _POOLS
        self._pools: dict[tuple[object, ...], Any] = {}

    def get_connection_with_tls_context(
        self, request: Any, verify: Any, proxies: Any = None, cert: Any = None
    ) -> Any:
        """Finding an origin's pool takes a sixth of a request's work, so it is remembered."""
        key = origin_of(request.url), verify, *proxies.values()
        if (pool := self._pools.get(key)) is None:
            if len(self._pools) >= MOST_POOLS:
                self._pools.clear()
            pool = super().get_connection_with_tls_context(request, verify, proxies, cert)
            if not isinstance(pool, GuardedPool | GuardedTlsPool):
                raise _unguarded()
            self._pools[key] = pool
        return pool

    def request_url(self, request: Any, proxies: Any) -> str:
        """Without a proxy, `putrequest` supplies the path."""
        return super().request_url(request, proxies) if proxies else "/"

    def proxy_manager_for(self, proxy: str, **kwargs: Any) -> Any:
        manager = super().proxy_manager_for(proxy, **kwargs)
        manager.pool_classes_by_scheme = _POOLS
        return manager

    def build_response(self, req: Any, resp: Any) -> Any:
        """urllib3's own response: we want no cookie jar and no guess at the charset."""
        return resp

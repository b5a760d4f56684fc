import socket

import pytest

from jobs.outbound import transport


@pytest.fixture(autouse=True)
def fresh_door():
    """The door remembers connections and proxies, as settings never change in a real process."""
    yield
    transport._adapter.cache_clear()
    transport._proxies.cache_clear()


@pytest.fixture
def names(monkeypatch):
    """Stands in for DNS: `names["docs.test"] = ["127.0.0.1"]`. No other name resolves."""
    known = {"127.0.0.1": ["127.0.0.1"], "127.0.0.2": ["127.0.0.2"]}

    def resolve(host, port, *args, **options):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        addresses = known[host]() if callable(known[host]) else known[host]
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (a, port)) for a in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return known

import socket
import ssl

import pytest
import trustme

from jobs.outbound import transport


@pytest.fixture(autouse=True)
def fresh_door():
    """The door remembers connections and proxies, as settings never change in a real process."""
    yield
    transport._adapter.cache_clear()
    transport._proxies.cache_clear()


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def tls(authority, configure, tmp_path):
    """A server's context, whose authority the `ca_bundle` setting names."""
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    configure(ca_bundle=str(tmp_path / "ca.pem"))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "docs.test").configure_cert(context)
    return context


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

import select
import socket

import pytest

from quaero import config
from tests.jobs.outbound.helpers import by_hand, failure, get
from tests.support.sites import Reply


def tunnel(seen):
    host, _, port = seen.path.partition(":")
    client = seen.handler.connection
    with socket.create_connection((host, int(port))) as server:
        client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        while True:
            source = select.select([client, server], [], [])[0][0]
            if not (data := source.recv(65536)):
                return
            (server if source is client else client).sendall(data)


@pytest.fixture
def proxy(site):
    return site({"*": lambda seen: tunnel(seen) if seen.method == "CONNECT" else "by proxy"})


@pytest.fixture
def target(site):
    return site({"*": "direct"})


def test_the_proxy_gets_the_url_as_written_and_its_own_sign_in(proxy, target, configure):
    configure(proxy=proxy.url.replace("//", "//me:pw@"))

    assert get(f"{target.url}/50%/%7e?a|b").body == b"by proxy"
    assert proxy.paths == [f"{target.url}/50%/%7e?a|b"]
    assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic bWU6cHc="


def test_https_is_tunnelled_and_neither_side_sees_the_others_secret(proxy, site, tls, configure):
    target = site({"*": "direct"}, tls=tls)
    configure(proxy=proxy.url.replace("//", "//me:pw@"))

    assert get(f"{target.url}/%7e", headers={"Authorization": "Bearer t"}).body == b"direct"
    assert (proxy.paths, target.paths) == ([target.url.removeprefix("https://")], ["/%7e"])
    assert "Authorization" not in proxy.requests[0].headers
    assert "Proxy-Authorization" not in target.requests[0].headers


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_the_standard_variables_name_the_proxy(proxy, target, monkeypatch, variable):
    monkeypatch.setenv(variable, proxy.url)

    assert get(f"{target.url}/").body == b"by proxy"


def test_the_setting_wins_over_the_variable(proxy, target, site, configure, monkeypatch):
    monkeypatch.setenv("http_proxy", site().url)
    configure(proxy=proxy.url)

    assert get(f"{target.url}/").body == b"by proxy"


@pytest.mark.parametrize("variable", ["", "no_proxy", "NO_PROXY"])
@pytest.mark.parametrize(
    ("exempt", "body"),
    [("a.test, 127.0.0.0/8", b"direct"), ("*", b"direct"), ("a.test", b"by proxy")],
)
def test_no_proxy(proxy, target, configure, monkeypatch, variable, exempt, body):
    configure(proxy=proxy.url, no_proxy="" if variable else exempt)
    if variable:
        monkeypatch.setenv(variable, exempt)

    assert get(f"{target.url}/").body == body


@pytest.mark.parametrize("variable", ["QUAERO_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_the_standard_variables_name_the_ca_bundle(monkeypatch, variable):
    for name in ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, "ours.pem")

    assert config.load().ca_bundle == "ours.pem"


def test_behind_a_proxy_the_guard_checks_the_target(proxy, target, configure, names):
    configure(proxy=proxy.url)
    assert failure(f"{target.url}/", trusted=False).code == "private_address"

    # The proxy might dial either address.
    configure(private_networks=["127.0.0.2/32"])
    names["docs.test"] = ["127.0.0.2", "127.0.0.1"]
    assert failure("http://docs.test/", trusted=False).code == "private_address"
    assert failure("http://unknown.test/", trusted=False).code == "dns"
    assert proxy.requests == []

    names["docs.test"] = ["127.0.0.2"]
    assert get("http://docs.test/", trusted=False).body == b"by proxy"
    assert get("http://unknown.test/", trusted=True).body == b"by proxy"


@pytest.mark.timeout(20)
def test_the_deadline_covers_a_dripping_proxy(site, tls, configure):
    configure(proxy=site({"*": by_hand(b"HTTP/1.1 200 OK\r\nX-Slow: ", b"x")}).url)

    assert failure(site(tls=tls).url + "/", timeout=0.2).code == "timeout"


def test_a_refusal_by_the_proxy_does_not_show_its_password(site, tls, configure):
    configure(proxy=site({"*": Reply("", 407)}).url.replace("//", "//me:hunter2@"))
    message = str(failure(site(tls=tls).url + "/"))

    assert "407" in message and "proxy" in message
    assert "hunter2" not in message


def test_a_mistyped_proxy_variable_is_blamed_and_not_shown(target, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://me:pw@127.0.0.1:99999")

    assert str(failure(f"{target.url}/")) == "The environment's proxy is not a valid URL"


def test_a_socks_proxy_is_named_as_the_cause(target, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://me:password@127.0.0.1:9")
    message = str(failure(f"{target.url}/"))

    assert ("socks5 proxy" in message, "password" in message) == (True, False)


@pytest.mark.parametrize("proxied", [False, True])
def test_the_deadline_covers_the_name_lookup(names, proxy, configure, proxied):
    configure(proxy=proxy.url if proxied else "")
    names["slow.test"] = lambda: proxy.closed.wait() and ["127.0.0.1"]

    assert failure("http://slow.test:9/", timeout=0.05).code == "timeout"

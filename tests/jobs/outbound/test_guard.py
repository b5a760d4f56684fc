import socket

import pytest

from jobs.outbound.guard import refusal
from tests.jobs.outbound.helpers import failure, get

PRIVATE = [
    *["127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "0.0.0.0", "192.0.0.8"],
    *["198.18.0.1", "240.0.0.1", "255.255.255.255", "::1", "::", "fd00::1", "fec0::1"],
    *["::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1", "2002:a00:1::"],
]
NEVER = ["169.254.1.1", "fe80::1%eth0", "::ffff:169.254.1.1", "64:ff9b::a9fe:101", "224.0.0.1"]


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800::1", "64:ff9b::5db8:d70e"])
def test_a_public_address_is_allowed(address):
    assert refusal(address, trusted=False) == ""


@pytest.mark.parametrize("address", PRIVATE)
def test_a_private_address_needs_trust(address):
    assert "private_networks" in refusal(address, trusted=False)
    assert refusal(address, trusted=True) == ""


@pytest.mark.parametrize("address", NEVER)
def test_nothing_allows_link_local_or_multicast(address):
    assert "never" in refusal(address, trusted=True, private_networks=["0.0.0.0/0", "::/0"])


def test_private_networks_allow_only_their_ranges():
    networks = ["10.1.0.0/16", "fd00::/64"]
    addresses = ["10.1.2.3", "::ffff:10.1.2.3", "fd00::5", "10.2.0.1", "fd01::5"]
    allowed = [a for a in addresses if not refusal(a, trusted=False, private_networks=networks)]

    assert allowed == addresses[:3]


def test_an_untrusted_request_does_not_reach_a_private_server(site, names, configure):
    server = site({"/": "hello"})
    names["docs.test"] = ["127.0.0.1"]
    by_name = server.url.replace("127.0.0.1", "docs.test")

    for url in (server.url, by_name):
        assert failure(f"{url}/", trusted=False).code == "private_address"
    assert server.requests == []

    configure(private_networks=["127.0.0.0/8"])
    assert get(f"{by_name}/", trusted=False).body == b"hello"
    assert server.requests[0].headers["Host"] == by_name.removeprefix("http://")


def test_the_address_that_was_checked_is_the_one_dialled(site, names, configure):
    server = site({"/": "hello"})
    configure(private_networks=["127.0.0.1/32"])
    answers = [["127.0.0.1"]]
    names["docs.test"] = answers.pop  # A second look-up would raise.

    assert get(server.url.replace("127.0.0.1", "docs.test") + "/", trusted=False).ok


def test_an_untrusted_request_never_rides_on_a_trusted_connection(site):
    server = site({"/": "hello"})
    get(f"{server.url}/")
    get(f"{server.url}/")

    assert server.requests[0].handler is server.requests[1].handler
    assert failure(f"{server.url}/", trusted=False).code == "private_address"


def test_a_name_that_does_not_resolve_is_worth_a_retry(names):
    error = failure("http://nowhere.test/")

    assert (error.code, error.retryable) == ("dns", True)


def test_nothing_is_sent_if_urllib3_stops_calling_the_guard(site, monkeypatch):
    def connect(self):
        self.sock = socket.create_connection((self.host, self.port))

    monkeypatch.setattr("urllib3.connection.HTTPConnection.connect", connect)
    server = site({"/": "private"})

    assert "address guard" in str(failure(f"{server.url}/", trusted=False))
    assert not server.requests

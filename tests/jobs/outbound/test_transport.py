import gzip
import os
import random
import socket
import tracemalloc
import zlib
from datetime import UTC, datetime

import pytest
import time_machine
from urllib3 import HTTPHeaderDict

from jobs.outbound import transport
from jobs.outbound.errors import Interrupted
from jobs.outbound.urls import clean_url
from tests.jobs.outbound.helpers import by_hand, failure, get
from tests.support.sites import Reply, redirect

OK = b"HTTP/1.1 200 OK\r\n"
GZIP = {"Content-Encoding": "gzip"}
DRIPS = {
    "headers": by_hand(OK + b"X-Slow: ", b"x"),
    "body": by_hand(OK + b"Content-Length: 99999\r\n\r\n", b"x"),
    "body without a length": by_hand(OK + b"Connection: close\r\n\r\n", b"x"),
    "chunks": by_hand(OK + b"Transfer-Encoding: chunked\r\n\r\n", b"1\r\nx\r\n"),
    "interim answers": by_hand(b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
}


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("drip", DRIPS)
def test_the_deadline_covers_the_whole_answer(site, tls, drip, secure):
    server = site({"/slow": DRIPS[drip], "/": "fine"}, tls=tls if secure else None)
    error = failure(f"{server.url}/slow", timeout=0.15)

    assert (error.code, error.retryable) == ("timeout", True)
    assert get(f"{server.url}/").body == b"fine"


def test_a_request_ends_when_its_caller_stops(site):
    server = site({"/": DRIPS["body"]})
    request = transport.Request(f"{server.url}/", trusted=True, timeout=600)

    with pytest.raises(Interrupted):
        transport.send(request, stopping=lambda: bool(server.requests))


@pytest.mark.timeout(8)
@pytest.mark.parametrize(("scheme", "size"), [("https", 0), ("http", 30_000_000)])
def test_stopping_also_ends_a_handshake_or_an_upload(scheme, size):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        url = f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}/"
        request = transport.Request(url, "POST", body=bytes(size), trusted=True, timeout=600)

        with pytest.raises(Interrupted):
            transport.send(request, stopping=lambda: True)


def test_tls_checks_the_authority_and_the_name(site, tls, names, configure):
    server = site({"/": "hello"}, tls=tls)
    names["docs.test"] = names["other.test"] = ["127.0.0.1"]

    assert get(server.url.replace("127.0.0.1", "docs.test") + "/").body == b"hello"
    assert failure(server.url.replace("127.0.0.1", "other.test") + "/").code == "tls"
    configure(ca_bundle="")
    error = failure(f"{server.url}/")
    assert (error.code, error.retryable) == ("tls", False)


def test_a_missing_ca_bundle_is_named(site, tls, configure, tmp_path):
    server = site({"/": "hello"}, tls=tls)
    configure(ca_bundle=str(tmp_path / "absent.pem"))

    assert "absent.pem" in str(failure(f"{server.url}/"))


@pytest.mark.parametrize(
    "route",
    [
        Reply(b"x" * 1001),
        Reply(gzip.compress(b"x" * 1001), headers=GZIP),
        Reply(zlib.compress(b"x" * 1001), headers={"Content-Encoding": "deflate"}),
        by_hand(OK + b"\r\n", b"x" * 100_000, pause=0),
    ],
    ids=["plain", "gzip", "deflate", "endless"],
)
def test_a_body_over_the_cap_fails_or_is_truncated(site, route):
    url = site({"/": route}).url + "/"
    error = failure(url, max_size=1000)

    assert (error.code, error.retryable) == ("too_large", False)
    assert get(url, max_size=1000, truncate=True).body == b"x" * 1000


@pytest.mark.parametrize("headers", [{}, GZIP])
def test_the_cap_counts_decompressed_bytes(site, headers):
    noise = random.Random(1).randbytes(1000)  # Compressing it makes it longer.
    server = site({"/": Reply(gzip.compress(noise) if headers else noise, headers=headers)})

    assert get(f"{server.url}/", max_size=1000).body == noise


@pytest.mark.parametrize(("status", "layers"), [(200, 1), (302, 1), (200, 2)])
def test_a_gzip_bomb_costs_little_memory(site, status, layers):
    bomb = gzip.compress(bytes(40_000_000), 1)
    bomb = gzip.compress(bomb) if layers == 2 else bomb
    headers = {"Content-Encoding": ", ".join(["gzip"] * layers), "Location": "/"}
    server = site({"/": Reply(bomb, status, headers)})
    tracemalloc.start()
    try:
        assert failure(f"{server.url}/", max_size=1_000_000).code == "too_large"
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "route",
    [
        by_hand(OK + b"Content-Length: 100\r\n\r\nhalf"),
        by_hand(OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"),
        Reply(gzip.compress(b"a whole page" * 100)[:-12], headers=GZIP),
        Reply(b"not compressed at all", headers=GZIP),
    ],
    ids=["length", "chunks", "gzip", "not gzip"],
)
def test_a_broken_body_is_never_returned(site, route):
    error = failure(site({"/": route}).url + "/")

    assert (error.code, error.retryable) == ("bad_reply", True)


def test_a_gzip_body_may_be_followed_by_stray_bytes(site):
    body = gzip.compress(b"two ") + gzip.compress(b"parts") + b"\n<!-- cached -->"

    assert get(site({"/": Reply(body, headers=GZIP)}).url + "/").body == b"two parts"


@pytest.mark.parametrize("answer", [b"", b"SSH-2.0-OpenSSH\r\n", OK + b"X: y\r\n" * 200])
def test_an_answer_that_is_not_http_is_a_failed_connection(site, answer):
    assert failure(site({"/": by_hand(answer)}).url + "/").code == "connection"


def test_early_hints_are_not_the_answer(site):
    hints = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n"
    response = get(site({"/": by_hand(hints + OK + b"\r\npage")}).url + "/")

    assert (response.status, response.body) == (200, b"page")


def test_an_unwanted_body_is_not_read(site):
    server = site({"/": DRIPS["chunks"]})

    assert get(f"{server.url}/", wants_body=lambda status, headers: False).body == b""


@pytest.mark.parametrize("path", ["/%7e%2f?q=a|c", "/50%/a%20b", "/a//b?", "/?a=%zz&b=[1]"])
def test_a_url_is_requested_as_written(site, path):
    server = site({"*": "hello"})
    get(clean_url(server.url + path))

    assert server.paths == [path]


def test_nothing_is_followed_remembered_or_added(site, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    server = site({"/": redirect("http://[broken", **{"Set-Cookie": "a=b"})})

    assert get(f"{server.url}/").status == 302
    get(f"{server.url}/", method="POST", body=b"data", headers={"user-agent": "Mine"})

    first, second = server.requests
    assert "Quaero" in first.headers["User-Agent"]
    assert (second.body, second.headers.get_all("User-Agent")) == (b"data", ["Mine"])
    assert not {"Cookie", "Authorization"} & set(second.headers)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_opens_connections_of_its_own(site):
    server = site({"/": "hello"})
    get(f"{server.url}/")
    if not (child := os.fork()):
        try:
            get(f"{server.url}/")
        finally:
            os._exit(0)
    os.waitpid(child, 0)

    assert server.requests[0].handler is not server.requests[1].handler


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        ("Fri, 02 Jan 2026 03:04:05 GMT", 5),
        ("Fri, 02 Jan 2026 04:04:05 +0100", 5),
        ("Fri Jan  2 03:04:05 2026", 5),
        ("Thu, 01 Jan 2026 00:00:00 GMT", 0),
        ("9" * 5000, 999_999_999),
        *[(garbage, None) for garbage in ("", "soon", "-5", "²")],
    ],
    ids=lambda value: str(value)[:30],
)
def test_retry_after(value, seconds):
    response = transport.Response(429, HTTPHeaderDict({"Retry-After": value}), b"")

    with time_machine.travel(datetime(2026, 1, 2, 3, 4, tzinfo=UTC), tick=False):
        assert response.retry_after == seconds


@pytest.mark.parametrize(
    ("encoding", "body", "outcome"),
    [
        ("deflate", zlib.compress(b"text"), b"text"),
        ("deflate", zlib.compress(b"text", wbits=-15), b"text"),
        ("identity, GZIP", gzip.compress(b"text"), b"text"),
        ("deflate, gzip", gzip.compress(zlib.compress(b"text")), b"text"),
        ("UTF-8", b"text", b"text"),
        ("deflate", zlib.compress(b"text")[:-5], "bad_reply"),
        ("br", b"\x8b\x01\x80text\x03", "unreadable"),
        ("gzip, zstd", b"(\xb5/\xfd", "unreadable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_encoding_that_was_not_asked_for_is_decoded_or_fails(site, encoding, body, outcome):
    url = f"{site({'/': Reply(body, headers={'Content-Encoding': encoding})}).url}/"

    assert (get(url).body if outcome == b"text" else failure(url).code) == outcome


def test_a_robots_txt_that_cannot_be_decoded_bars_the_site(site, engine):
    robots = Reply(
        b"\x8b\x0c\x80User-agent: *\nDisallow: /\n\x03", headers={"Content-Encoding": "br"}
    )
    server = site({"/robots.txt": robots, "/": "<p>Forbidden</p>"})
    job = engine.crawl(server.url)

    assert (job.status, server.paths) == ("failed", [])
    assert "encoded as 'br'" in job.error


def test_the_user_agent_carries_the_contact(site, configure):
    configure(contact="ops@example.com")
    server = site({"/": "hello"})
    get(f"{server.url}/")

    assert server.requests[0].headers["User-Agent"].endswith("crawler; ops@example.com)")


@pytest.mark.parametrize("headers", [{}, GZIP])
def test_large_bodies_wait_on_the_disk_until_they_are_read(site, headers):
    text = random.Random(1).randbytes(500_000).hex().encode() + bytes(1_000_000)
    server = site({"/": Reply(gzip.compress(text, 1) if headers else text, headers=headers)})
    tracemalloc.start()
    try:
        responses = [get(f"{server.url}/") for _ in range(5)]
        assert tracemalloc.get_traced_memory()[1] < len(text)
    finally:
        tracemalloc.stop()
    assert [response.body for response in responses] == [text] * 5

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from jobs import db
from jobs.models import HostLease
from jobs.outbound import throttle
from jobs.outbound.client import Client
from jobs.outbound.errors import RequestFailed
from jobs.outbound.throttle import Limits
from jobs.outbound.urls import address_of, host_of
from tests.jobs.outbound.helpers import by_hand
from tests.support.sites import Reply, json_reply

HOST = "docs.test"
QUICK, POLITE = Limits(0, 5), Limits(10, 5)

pytestmark = pytest.mark.django_db


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(db, "now", timezone.now)
    with time_machine.travel(timezone.now().replace(microsecond=0), tick=False) as traveller:
        yield lambda seconds: traveller.shift(timedelta(seconds=seconds))


def slots(token, limits, wanted=1, **options):
    return throttle.acquire(HOST, token, limits, wanted, **options).slots


def client_for(server, limits=QUICK):
    return Client([address_of(f"{server.url}/")], limits)


def test_a_host_without_a_delay_is_shared_up_to_the_strictest_limit():
    assert [slots("a", Limits(0, 4), 3), slots("b", QUICK, 3), slots("c", QUICK)] == [3, 1, 0]
    throttle.shrink(HOST, "a", 1)
    assert slots("c", QUICK, 3) == 2


@pytest.mark.parametrize(("first", "second"), [(POLITE, QUICK), (QUICK, POLITE)])
def test_a_host_with_a_delay_has_one_holder(first, second):
    assert [slots("a", first), slots("b", second)] == [1, 0]


def test_the_next_holder_waits_out_the_last_ones_delay(clock):
    slots("a", POLITE)
    throttle.release(HOST, "a", seconds_since_request=3, delay=10)
    clock(2)

    assert throttle.acquire(HOST, "b", QUICK, 1).wait == 5


def test_those_in_line_go_first_and_in_order():
    slots("crawl", POLITE)
    for token in ("first", "second"):
        assert slots(token, POLITE, stand_in_line=True) == 0
    throttle.release(HOST, "crawl", None, 10)

    assert slots("crawl", POLITE) == 0
    assert slots("second", POLITE, stand_in_line=True) == 0
    assert slots("first", POLITE, stand_in_line=True) == 1


def test_a_lease_lapses_unless_it_is_renewed(clock):
    slots("a", POLITE)
    clock(10)
    throttle.renew("a")
    clock(10)
    assert slots("b", POLITE) == 0
    clock(6)
    assert slots("b", POLITE) == 1


def test_a_holder_that_died_may_have_asked_just_now(clock):
    slots("a", POLITE)
    throttle.release_all("a")

    assert throttle.acquire(HOST, "b", POLITE, 1).wait == 10


def test_a_rest_is_capped_and_never_shortened(clock):
    slots("a", QUICK)
    throttle.block(HOST, 1e9)
    throttle.block(HOST, 1)

    assert throttle.blocked([HOST, "other.test"]) == {HOST: throttle.LONGEST_BLOCK}


@pytest.mark.django_db(transaction=True)
def test_several_clients_keep_the_gap_between_them(site):
    server = site({"/": "hello"})

    def ask(_):
        client = client_for(server, Limits(0.1))
        for _ in range(2):
            client.request("GET", server.url)
        connection.close()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(ask, range(3)))

    assert len(server.requests) == 6
    assert min(b.started - a.started for a, b in pairwise(server.requests)) >= 0.1
    assert not HostLease.objects.exists()


def test_a_client_retries_what_may_pass_and_honours_retry_after(site):
    answers = [by_hand(b""), Reply("", 502), Reply("", 429, {"Retry-After": "1"}), json_reply([1])]
    server = site({"/": lambda seen: a(seen) if callable(a := answers.pop(0)) else a})
    options = {"params": {"q": "a b"}, "json": {"a": 1}, "retries": 5, "backoff": 0}

    assert client_for(server).request("POST", server.url, **options).json() == [1]
    assert {(seen.path, seen.body) for seen in server.requests} == {("/?q=a+b", b'{"a": 1}')}
    assert server.requests[3].started - server.requests[2].ended >= 0.99


@pytest.mark.parametrize(("status", "requests"), [(404, 1), (401, 1), (500, 3)])
def test_a_client_returns_the_last_answer(site, status, requests):
    server = site({"/": Reply("", status)})

    assert client_for(server).request("GET", server.url, retries=2, backoff=0).status == status
    assert len(server.requests) == requests


def test_a_long_retry_after_keeps_every_client_away_without_waiting(site):
    server = site({"/": Reply("", 429, {"Retry-After": "300"})})
    assert client_for(server).request("GET", server.url, retries=3).status == 429

    with pytest.raises(RequestFailed, match="left alone"):
        client_for(server).request("GET", server.url)
    assert len(server.requests) == 1
    assert host_of(f"{server.url}/") in throttle.blocked([host_of(f"{server.url}/")])


def test_trust_belongs_to_one_host_and_port(site, configure):
    named, service, other = (site({"/": "hello"}) for _ in range(3))
    configure(source_manager_url=service.url)
    client = client_for(named)

    assert client.request("GET", named.url).ok and client.request("GET", service.url).ok
    with pytest.raises(RequestFailed, match="private address"):
        client.request("GET", other.url)

from collections import Counter
from contextlib import ExitStack

import requests

from quaero import web
from tests.support import slow_clients
from tests.support.slow_clients import stall
from tests.support.waiting import wait_until


def test_clients_that_stall_hold_up_nobody_else(install):
    export, token = slow_clients.export_request(install, documents=40, size=200_000)
    server = install.serve()

    def get(path):
        headers = {"Authorization": f"Bearer {token}"}
        return requests.get(server.url + path, headers=headers, timeout=60)

    with ExitStack() as clients:
        for request in (slow_clients.HALF_A_HEAD, slow_clients.HALF_A_BODY, slow_clients.PIPELINED):
            for _ in range(web.THREADS + 1):
                clients.enter_context(stall(server, request))
        exports = [clients.enter_context(stall(server, export)) for _ in range(web.THREADS + 1)]
        statuses = Counter(client.recv(12)[-3:] for client in exports)
        assert statuses == {b"200": 8, b"503": web.THREADS + 1 - 8}
        assert get("/api/documents/stats").ok
        assert "8 downloads are under way" in get("/api/documents/export").json()["error"]

    whole = wait_until(lambda: get("/api/documents/export"))  # A 503 is false.
    assert whole.content.count(b"\n") == 40

    with stall(server, b"HEAD /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n") as client:
        assert client.makefile("rb").read().endswith(b"\r\n\r\n")

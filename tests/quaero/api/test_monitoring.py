import shutil
from types import SimpleNamespace

import psycopg
from django.db import OperationalError, connection

from jobs import db
from jobs.queue import presence
from tests.support.documents import write


def health(client):
    response = client.get("/healthz")
    return response.status_code, response.json()


def test_health_tells_a_dead_cluster_from_a_live_one(client, engine):
    assert health(client) == (503, {"status": "no workers"})
    presence.announce(engine.cluster)
    assert health(client) == (200, {"status": "ok"})
    engine.cluster.seen_at = db.now() - presence.SILENCE
    engine.cluster.save()
    assert health(client) == (503, {"status": "no workers"})


def test_a_database_outage_is_a_503_that_tells_nothing_more(client, api):
    def fail(*_):
        raise OperationalError("host db.internal is down")

    with connection.execute_wrapper(fail):
        assert health(client) == (503, {"status": "no database"})
        response = api.get("/api/jobs")
    assert (response.status_code, "internal" in response.text) == (503, False)


def test_metrics(api, engine):
    engine.run({"steps": [{"action": "script", "fail": True}]})
    write("a", "text")
    lines = api.get("/metrics").text.splitlines()
    samples = dict(line.split(" ") for line in lines if not line.startswith("#"))
    assert samples['quaero_jobs{status="failed"}'] == "1"
    assert samples['quaero_documents{definition="docs"}'] == "1"
    assert samples['quaero_definition_needs_attention{definition="test"}'] == "1"
    assert samples["quaero_workers"] == "0"


def test_health_says_that_the_disk_is_full(client, engine, monkeypatch):
    if connection.vendor == "sqlite":
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
            assert health(client) == (503, {"status": "disk full"})

    def refuse_writes(execute, sql, *rest):
        if sql.startswith("SELECT"):
            return execute(sql, *rest)
        raise OperationalError from cause

    with connection.execute_wrapper(refuse_writes):
        cause = psycopg.errors.DiskFull()
        assert health(client) == (503, {"status": "disk full"})
        cause = psycopg.errors.ReadOnlySqlTransaction()
        assert health(client) == (503, {"status": "database not writable"})

import sqlite3
from contextlib import closing

from django.db import connection

from crawler.models import Change
from crawler.search import entries, index
from crawler.search.results import search
from tests.support.documents import write


def run(engine, action, **config):
    job = engine.run({"steps": [{"action": action, "config": config}]})
    assert job.status == "completed", job.error
    return job.progress


def test_reindex_mends_missing_stale_and_stray_entries(engine, monkeypatch):
    monkeypatch.setattr("crawler.maintenance.reindex.BATCH", 2)
    missing, stale, _ = (write(key, "Walrus.") for key in "abc")
    index.drop([missing.pk, stale.pk])
    index.add(dict.fromkeys([stale.pk, 10**9], entries.make("b", "Penguin.", "en")))
    assert run(engine, "reindex", dry_run=True)["documents_to_reindex"] == 3
    assert search("walrus").total == 1

    assert run(engine, "reindex") == {"documents_reindexed": 3, "stray_entries_dropped": 1}
    assert (search("walrus").total, search("penguin").total) == (3, 0)
    assert Change.objects.count() == 3


def test_maintenance_leaves_statistics_and_working_search(engine):
    write("a", "Walrus.")
    assert "bytes_after" not in run(engine, "database_maintenance", dry_run=True)
    run(engine, "database_maintenance")

    statistics = {
        "sqlite": "SELECT count(*) FROM sqlite_stat1 WHERE tbl = 'crawler_document'",
        "postgresql": "SELECT count(*) FROM pg_stats WHERE tablename = 'crawler_document'",
    }
    with connection.cursor() as cursor:
        cursor.execute(statistics[connection.vendor])
        assert cursor.fetchone()[0] > 0
    assert search("walrus").total == 1


def test_vacuum_shrinks_a_sqlite_file(sqlite_install):
    with closing(sqlite3.connect(sqlite_install.folder / "quaero.sqlite3")) as database:
        database.executescript("CREATE TABLE junk AS SELECT zeroblob(5000000); DROP TABLE junk")
    [job] = sqlite_install.json("run", "database-maintenance")

    assert job["progress"]["bytes_before"] - job["progress"]["bytes_after"] > 4_000_000


def test_maintenance_mends_a_damaged_sqlite_index(sqlite_install):
    damage = """
        INSERT INTO jobs_state VALUES ('a', '1'), ('b', '2');
        CREATE INDEX damaged ON jobs_state (name);
        PRAGMA writable_schema = ON;
        UPDATE sqlite_master SET sql = replace(sql, '(name)', '(value)') WHERE name = 'damaged'"""
    with closing(sqlite3.connect(sqlite_install.folder / "quaero.sqlite3")) as database:
        database.executescript(damage)
    assert sqlite_install.query("PRAGMA integrity_check") != [("ok",)]
    sqlite_install.run("run", "database-maintenance")

    assert sqlite_install.query("PRAGMA integrity_check") == [("ok",)]

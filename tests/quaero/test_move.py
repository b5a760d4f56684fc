import json
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.quaero.releases import test_stored_data as releases
from tests.support.installs import Install
from tests.support.sites import page

PREPARE = """
from django.contrib.auth.models import Permission, User
from jobs import lifecycle
from jobs.definitions import store
from jobs.definitions.parsing import parse_data
from jobs.models import Job, State
from jobs.outbound import secrets
from quaero import tokens

secrets.save("key", "a \\\\ é", "")
tokens.create("reader")
User.objects.create_user("viewer").user_permissions.add(Permission.objects.last())
State.objects.create(name="odd", value={"a": [None, 1.5]})
spec = parse_data({"id": "later", "steps": [{"action": "script"}]})
lifecycle.pause(lifecycle.start(store.save(spec, "command", trusted=True)))
Job.objects.create(pk=500, definition_id="deleted", snapshot={}).delete()
"""


@pytest.fixture
def empty(postgres_server):
    name = f"moved_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"


def rows(install):
    lines = install.run("dumpdata", "--all", "--format", "jsonl").stdout.splitlines()
    parsed = (json.loads(line) for line in lines)
    return sorted(json.dumps(row, sort_keys=True) for row in parsed if row["pk"] != "secret_key")


def test_an_install_moves_whole(sqlite_install, empty, site):
    old, server = sqlite_install, site({"/": page("Home", "/a"), "/a": page("Aardvarks")})
    del old.env["QUAERO_SECRET_KEY"]  # Like most installs, it has its key in the data folder.
    old.run("crawl", server.url, "--delay", 0)
    old.run("shell", "-c", PREPARE)
    before, file = rows(old), old.folder / "quaero.sqlite3"
    content = file.read_bytes()

    assert "Building search" in old.run("move-database", empty).stderr
    assert file.read_bytes() == content
    new = Install(old.folder, empty)
    del new.env["QUAERO_SECRET_KEY"]
    assert rows(new) == before
    assert [hit["title"] for hit in new.json("search", "aardvark")] == ["Aardvarks"]
    [job] = new.json("crawl", server.url, "--delay", 0)
    assert (job["id"], job["progress"]["unchanged"]) == (501, 2)
    assert "is not empty" in old.run("move-database", empty, status=2).stderr


def test_a_move_that_fails_leaves_the_new_database_empty(sqlite_install, empty):
    with closing(sqlite3.connect(sqlite_install.folder / "quaero.sqlite3")) as database, database:
        database.execute("INSERT INTO jobs_state VALUES (?, '1')", ["x" * 101])

    assert "jobs_state" in sqlite_install.run("move-database", empty, status=1).stderr
    with psycopg.connect(empty) as database:
        assert not database.execute("SELECT FROM pg_stat_user_tables").fetchall()


def test_an_earlier_releases_file_moves_without_being_upgraded(sqlite_install, empty, monkeypatch):
    monkeypatch.setattr(releases, "POSTGRES", False)
    releases.restore(sqlite_install, Path(releases.__file__).with_name("0.1.0-sqlite.sql"))
    file = sqlite_install.folder / "quaero.sqlite3"
    content = file.read_bytes()

    [moved] = sqlite_install.json("move-database", empty)
    assert (moved["tables"]["crawler_document"] >= 2, file.read_bytes() == content) == (True, True)

import sqlite3
from contextlib import closing

import pytest
from django.db import OperationalError
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.utils import ConnectionHandler


@pytest.fixture
def locked(tmp_path, django_db_blocker):
    """Our connection to a file, and another that is in mid-write."""
    path = tmp_path / "shared.sqlite3"
    given = {"ENGINE": "django.db.backends.sqlite3", "NAME": path, "OPTIONS": {"timeout": 30}}
    ours = DatabaseWrapper(ConnectionHandler({"default": given}).settings["default"], "shared")
    other = sqlite3.connect(path, check_same_thread=False)
    other.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (n); BEGIN IMMEDIATE")
    with django_db_blocker.unblock(), closing(ours), closing(other):
        yield ours, other


def test_a_writer_keeps_trying_until_the_lock_is_free(locked):
    ours, other = locked
    tries = []

    def free_after_five(execute, *statement):
        tries.append(statement)
        if len(tries) == 5:
            other.commit()
        return execute(*statement)

    with ours.cursor() as cursor, ours.execute_wrapper(free_after_five):
        cursor.execute("INSERT INTO t VALUES (1)")
    assert (len(tries), other.execute("SELECT n FROM t").fetchall()) == (5, [(1,)])


def test_a_writer_gives_up_after_the_timeout(locked):
    ours, _ = locked
    ours.settings_dict["OPTIONS"]["timeout"] = 0.05
    with pytest.raises(OperationalError, match="locked"):
        ours.cursor().execute("INSERT INTO t VALUES (1)")

"""PostgreSQL frees the locks of a machine that freezes, wherever in a transaction it does."""

from urllib.parse import quote

import pytest

from tests.support.waiting import wait_until

WRITER = """
import os, signal, psycopg
from django.db import connection, transaction
from crawler.documents import index
from jobs import db

def freeze():
    print("frozen", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)

class Freezer(psycopg.adapt.Dumper):
    def dump(self, value):
        freeze()

with transaction.atomic():
    connection.connection.adapters.register_dumper(complex, Freezer)
    db.take_turn("lock")
    {}
"""
MOMENTS = {
    "between statements": "freeze()",
    "while sending rows": "index.add([(n, 'Title', 'word ' * 10_000) for n in [*range(20), 1j]])",
    "while taking a reply": (
        "connection.connection.pgconn.send_query(b\"SELECT repeat('x', 50000000)\"); freeze()"
    ),
}


def with_options(install, options):
    return {"QUAERO_DATABASE_URL": f"{install.env['QUAERO_DATABASE_URL']}?options={quote(options)}"}


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_frozen_writer_loses_its_locks(postgres_install, moment):
    short = "-c idle_in_transaction_session_timeout=1s -c tcp_user_timeout=1s"
    script = WRITER.format(MOMENTS[moment])
    writer = postgres_install.start("shell", "-c", script, **with_options(postgres_install, short))
    wait_until(lambda: "frozen" in writer.output() or writer.poll() is not None)
    assert writer.poll() is None

    free = "SELECT pg_try_advisory_xact_lock(hashtextextended('lock', 0))"
    wait_until(lambda: postgres_install.query(free)[0][0], timeout=14)


def test_the_timeouts_stand_beside_the_operators_own_options(postgres_install):
    script = """
from django.db import connection
with connection.cursor() as cursor:
    for name in "idle_in_transaction_session_timeout", "tcp_user_timeout", "work_mem":
        print(cursor.execute(f"SHOW {name}").fetchone()[0])
"""
    own = with_options(postgres_install, "-c work_mem=7MB")
    shown = postgres_install.run("shell", "--verbosity", "0", "-c", script, **own).stdout

    assert shown.split() == ["15s", "15000", "7MB"]

"""PostgreSQL frees the locks of a machine that freezes, wherever in a transaction it does."""

import os
from urllib.parse import quote

import psutil
import pytest

from tests.support import chaos
from tests.support.sites import page
from tests.support.waiting import wait_until

WRITER = """
import os, signal, psycopg
from django.db import connection, transaction
from crawler.search import entries, index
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
IS_FREE = "SELECT pg_try_advisory_xact_lock(hashtextextended('lock', 0))"
MOMENTS = {
    "between statements": "freeze()",
    "while sending rows": (
        "index.add(dict.fromkeys([*range(20), 1j], entries.make('', 'word ' * 10_000, 'en')))"
    ),
    "while taking a reply": (
        "connection.connection.pgconn.send_query(b\"SELECT repeat('x', 50000000)\"); freeze()"
    ),
}


def with_options(install, options):
    """Past any PgBouncer, which refuses these."""
    name = install.env["QUAERO_DATABASE_URL"].rpartition("/")[2]
    url = f"{os.environ['QUAERO_TEST_UNPOOLED']}/{name}?options={quote(options)}"
    return {"QUAERO_DATABASE_URL": url}


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_frozen_writer_loses_its_locks(postgres_install, moment):
    short = "-c idle_in_transaction_session_timeout=1s -c tcp_user_timeout=1s"
    script = WRITER.format(MOMENTS[moment])
    writer = postgres_install.start("shell", "-c", script, **with_options(postgres_install, short))
    wait_until(lambda: "frozen" in writer.output() or writer.poll() is not None)
    assert writer.poll() is None

    wait_until(lambda: postgres_install.query(IS_FREE)[0][0], timeout=14)


def test_a_frozen_cluster_loses_its_locks_with_its_claims(postgres_install, tmp_path):
    install, frozen = postgres_install, tmp_path / "frozen"
    never = with_options(install, "-c idle_in_transaction_session_timeout=0")
    workers = install.start("workers", QUAERO_QUEUE_VISIBILITY_TIMEOUT="2s", **never)
    wait_until(lambda: install.query("SELECT 1 FROM jobs_cluster") and len(workers.children()) > 1)
    workers.suspend()  # Or it would kill the frozen cluster, which frees the lock too.
    call = f"enqueue('tests.plugin.tasks.freeze_with_lock', '{frozen}')"
    install.run("shell", "-c", f"from jobs.queue.messages import enqueue; {call}")
    holder = psutil.Process(int(wait_until(lambda: frozen.exists() and frozen.read_text())))

    wait_until(lambda: install.query(IS_FREE)[0][0], timeout=30)
    assert holder.status() == psutil.STATUS_STOPPED


def test_a_crawl_outlives_a_transaction_that_timed_out(postgres_install, site, tmp_path):
    server = site({"/": page("Home", "/a"), "/a": page("STALL")})
    job_id = chaos.start_crawl(postgres_install, server.url)
    short = with_options(postgres_install, "-c idle_in_transaction_session_timeout=1s")
    workers = postgres_install.start("workers", QUAERO_TEST_FAULTS=str(tmp_path), **short)
    job = postgres_install.wait_for_job(job_id)

    assert "idle-in-transaction timeout" in workers.output()
    assert (job["status"], job["progress"]["added"]) == ("completed", 2)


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

import pytest

from tests.support.programs import PgBouncer

SHOW = """
from django.db import connection
print(connection.cursor().execute("SHOW idle_in_transaction_session_timeout").fetchone()[0])
"""


@pytest.mark.parametrize(
    ("mode", "status", "said"), [("session", 0, "15s"), ("transaction", 2, "pool_mode to session")]
)
def test_behind_pgbouncer(postgres_server, postgres_install, request, mode, status, said):
    pooler = PgBouncer(postgres_server, mode)
    request.addfinalizer(pooler.remove)
    url = postgres_install.env["QUAERO_DATABASE_URL"].replace(postgres_server, pooler.url)
    done = postgres_install.run("shell", "-c", SHOW, status=status, QUAERO_DATABASE_URL=url)

    assert said in done.stdout + done.stderr

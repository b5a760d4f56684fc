"""Sets up PostgreSQL sessions, in a way that also works behind PgBouncer."""

from contextlib import closing
from typing import Any

from jobs.errors import Refused

SESSION = {
    # A machine that freezes or vanishes must not keep its locks, whether the server is waiting
    # for its next statement or for it to take a reply.
    "idle_in_transaction_session_timeout": "15s",
    "tcp_user_timeout": "15s",
    "jit": "off",  # Our queries are short, so compiling one costs more than it saves.
}


def set_up_session(connection: Any, **details: Any) -> None:
    """For the `connection_created` signal. PgBouncer refuses these as startup `options`."""
    if connection.vendor == "postgresql":
        given = connection.settings_dict["OPTIONS"].get("options", "")
        ours = (f"SET {name} = '{value}'" for name, value in SESSION.items() if name not in given)
        with connection.wrap_database_errors:
            connection.connection.execute("; ".join(ours))


def refuse_shared_sessions(connection: Any) -> None:
    """Session settings, advisory locks and cursors all need a server session of their own."""
    if _server_process(connection) == connection.connection.info.backend_pid:
        return  # A pooler would have made that number up.
    with closing(connection.copy()) as other:
        # A pool of transactions lends an idle session to whichever client asks next.
        if any(_server_process(connection) == _server_process(other) for _ in range(10)):
            raise Refused(
                "The connection pooler shares sessions between clients. Set PgBouncer's "
                "pool_mode to session, or connect to PostgreSQL directly"
            )


def _server_process(connection: Any) -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return int(cursor.fetchone()[0])

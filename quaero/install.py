"""Makes the data folder and the schema, or checks that they are there."""

import fcntl
import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils.crypto import salted_hmac

from jobs.db import postgresql
from jobs.errors import Refused
from quaero.config import data_dir

SCHEMA_LOCK = 0x51756165  # Any number that other users of the PostgreSQL database avoid.


@contextmanager
def _folder_lock() -> Iterator[None]:
    with (data_dir() / "install.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def create_folder() -> None:
    """Runs before Django reads its settings, which take the key from here."""
    folder = data_dir()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _folder_lock():
            if not (folder / "secret_key").exists():
                draft = folder / "secret_key.new"
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
                draft.rename(folder / "secret_key")
    except OSError as error:
        raise Refused(f"Cannot write to the data folder {folder}: {error.strerror}") from None


def create_schema() -> None:
    with _folder_lock():
        _copy_examples()
        if connection.vendor == "sqlite":
            _create_sqlite_file()
            migrate()
            return
        if not settings.QUAERO.secret_key and not _was_moved_from_here():
            raise Refused("With PostgreSQL, set secret_key (QUAERO_SECRET_KEY) on every machine")
        postgresql.refuse_shared_sessions(connection)
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK])
            migrate()
            cursor.execute("SELECT pg_advisory_unlock(%s)", [SCHEMA_LOCK])
        check_key()


def require_database() -> None:
    if connection.vendor == "sqlite" and not _sqlite_file().is_file():
        raise Refused(f"No database at {_sqlite_file()}. Crawl something, or set QUAERO_DATA_DIR")
    if (
        connection.vendor == "postgresql"
        and "jobs_job" not in connection.introspection.table_names()
    ):
        name = connection.settings_dict["NAME"]
        raise Refused(f"The database {name} is empty. Crawl something, or run `quaero migrate`")


def lacks_migrations() -> bool:
    """By the names of the migration files, as loading those would slow every command."""
    applied = MigrationRecorder(connection).applied_migrations()
    return any(
        (app.label, path.stem) not in applied
        for app in apps.get_app_configs()
        for path in Path(app.path, "migrations").glob("[0-9]*.py")
    )


def _sqlite_file() -> Path:
    return Path(connection.settings_dict["NAME"])


def _create_sqlite_file() -> None:
    if not _sqlite_file().exists():
        _sqlite_file().touch(mode=0o600)  # It holds secrets and sessions.
        with closing(sqlite3.connect(_sqlite_file())) as database:
            # Only an empty file can change these. Documents are large, so pages are too.
            database.executescript("PRAGMA page_size=16384; PRAGMA auto_vacuum=INCREMENTAL")


def _copy_examples() -> None:
    folder = settings.QUAERO.definitions_dir
    if folder == data_dir() / "job_definitions" and not folder.exists():
        shutil.copytree(settings.ASSETS_DIR / "job_definitions", folder)


def migrate() -> None:
    if lacks_migrations():
        call_command("migrate", verbosity=0, skip_checks=True)


def check_key() -> None:
    """Machines with different keys would discard each other's messages and sessions."""
    from jobs.models import State

    ours = _key_fingerprint()
    if State.objects.get_or_create(name="secret_key", defaults={"value": ours})[0].value != ours:
        raise Refused("secret_key differs from the one this database was first used with")


def _was_moved_from_here() -> bool:
    """After `move-database`, the key in the data folder is the database's own."""
    from jobs.models import State

    has_tables = State._meta.db_table in connection.introspection.table_names()
    return has_tables and State.objects.filter(name="secret_key", value=_key_fingerprint()).exists()


def _key_fingerprint() -> str:
    return salted_hmac("quaero.install", "key", algorithm="sha256").hexdigest()

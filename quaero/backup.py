"""Copies a running SQLite install into a new folder, which is itself a data folder."""

import fcntl
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import tomlkit
from django.conf import settings
from django.db import connection

from jobs.db import disk
from jobs.errors import Conflict, Refused
from jobs.models import Cluster

# In a copy, these would lead back to the original.
PLACES = ("database_url", "definitions_dir")
PAGES_AT_ONCE = 2000  # 32 MB
UNFINISHED = ".unfinished-backup-"


def create(target: Path) -> None:
    if connection.vendor != "sqlite":
        raise Refused(
            "`backup` copies SQLite installs. For PostgreSQL use pg_dump, "
            "and keep quaero.toml, secret_key's value and the definition files with the dump"
        )
    if os.path.lexists(target):
        raise Conflict(f"{target} exists already; a backup goes into a new folder")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _delete_abandoned(target.parent)
        with _draft_in(target.parent) as draft:  # The copy gets its name only when it is whole.
            _copy_definitions(draft / "job_definitions")
            _copy_settings(draft)
            _copy_database(draft / "quaero.sqlite3")
            for path in (*draft.rglob("*"), draft):
                path.chmod(0o700 if path.is_dir() else 0o600)
                disk.flush(path)
            draft.rename(target)
        disk.flush(target.parent)
    except (OSError, sqlite3.Error) as error:
        raise Refused(f"Cannot back up to {target}: {error}") from None


def variables_left_out() -> list[str]:
    """The names of the settings and secrets that come from the environment, and so not along."""
    ours = ("QUAERO_", "REDIS_", "SOURCE_MANAGER_")
    names = {name for name, value in os.environ.items() if value and name.startswith(ours)}
    return sorted(names - {"QUAERO_DATA_DIR", "QUAERO_SECRET_KEY"})


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """A folder to fill. The lock beside it is held for as long as this process lives."""
    with (
        tempfile.TemporaryDirectory(prefix=UNFINISHED, dir=folder) as scratch,
        Path(scratch, "lock").open("w") as lock,
    ):
        with suppress(OSError):  # Where there are no locks, nothing is taken for abandoned.
            fcntl.flock(lock, fcntl.LOCK_EX)
        draft = Path(scratch, "copy")
        draft.mkdir()
        yield draft


def _delete_abandoned(folder: Path) -> None:
    """What killed backups left, each of which may be as large as the database."""
    for draft in list(folder.glob(f"{UNFINISHED}*/copy")):
        with suppress(OSError), draft.with_name("lock").open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(draft.parent)


def _copy_database(path: Path) -> None:
    connection.ensure_connection()
    source = connection.connection
    with closing(sqlite3.connect(path)) as copy:
        # One snapshot throughout, which in WAL mode holds up no writer.
        source.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
        try:
            # Flushed as it goes: one flush of gigabytes would stall everything else on the disk.
            source.backup(copy, pages=PAGES_AT_ONCE, progress=lambda *counts: disk.flush(path))
        finally:
            source.rollback()
        with copy:  # The original's workers will not serve the copy.
            copy.execute(f"DELETE FROM {Cluster._meta.db_table}")


def _copy_settings(draft: Path) -> None:
    (draft / "secret_key").write_text(settings.SECRET_KEY)
    original = settings.DATA_DIR / "quaero.toml"
    if original.is_file():
        document = tomlkit.parse(original.read_text("utf-8-sig"))
        for key in PLACES:
            document.pop(key, None)
        if "secret_key" in document:  # A variable may have stood over it.
            document["secret_key"] = settings.SECRET_KEY
        (draft / "quaero.toml").write_text(tomlkit.dumps(document), "utf-8")


def _copy_definitions(folder: Path) -> None:
    original: Path = settings.QUAERO.definitions_dir
    files = [path for path in original.rglob("*.[tT][oO][mM][lL]") if path.is_file()]
    folder.mkdir()
    for path in files:
        copy = folder / path.relative_to(original)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)

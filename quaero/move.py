"""Copies an SQLite install into an empty PostgreSQL database, whole or not at all."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import JSONField, Model
from django.db.utils import ConnectionHandler
from rich.progress import Progress

from crawler.models import Document
from crawler.search import index
from jobs.db import batches, postgresql
from jobs.errors import Conflict, Refused
from jobs.queue import presence
from quaero import install
from quaero.settings import database_at

OLD = "old"  # The SQLite database's alias, while the default one is the new database.


def to_postgresql(url: str, progress: Progress) -> dict[str, int]:
    """Returns how many rows each table has."""
    if connection.vendor != "sqlite":
        raise Refused("This install is on PostgreSQL already. pg_dump can move it")
    if not url.startswith(("postgres://", "postgresql://")):
        raise Refused("Write the URL like postgresql://quaero@db.example.com/quaero")
    path = Path(connection.settings_dict["NAME"]).absolute()
    with closing(_sqlite(path, "ro")) as original, closing(_connect(database_at(url))) as new:
        with _as_default(new):
            postgresql.refuse_shared_sessions(new)
            if new.introspection.table_names():
                raise Conflict(f"The database {new.settings_dict['NAME']} is not empty")
        with _as_default(original):
            version = _data_version(original)
            if presence.live():
                raise Conflict("Workers are running. Stop `quaero serve` and `workers` first")
        with _up_to_date(original, path) as old, _as_default(new), transaction.atomic():
            connections[OLD] = old
            counts = _fill(progress)
            if _data_version(original) != version:
                raise Conflict("Something wrote to the install meanwhile, so nothing was moved")
    return counts


@contextmanager
def _up_to_date(original: Any, path: Path) -> Iterator[Any]:
    """The database itself or, if it is from an earlier release, an upgraded copy."""
    with _as_default(original):
        is_earlier = install.lacks_migrations()
    if not is_earlier:
        yield original
        return
    with (
        TemporaryDirectory(prefix="move-", dir=path.parent) as folder,
        closing(_sqlite(Path(folder, path.name), "rwc")) as copy,
    ):
        with _as_default(copy):
            copy.ensure_connection()
            original.connection.backup(copy.connection)
            install.migrate()
        yield copy


def _fill(progress: Progress) -> dict[str, int]:
    every = apps.get_models(include_auto_created=True)
    models = [model for model in every if model._meta.managed and not model._meta.proxy]
    counts = {model._meta.db_table: model._base_manager.using(OLD).count() for model in models}
    copying = progress.add_task("Copying rows", total=sum(counts.values()))
    _execute("SET LOCAL idle_in_transaction_session_timeout = 0")
    install.migrate()
    # The migrations have added rows, such as permissions, perhaps under other ids.
    _execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED")
    _execute(f"TRUNCATE {', '.join(map(connection.ops.quote_name, counts))} CASCADE")
    for model in models:
        for _ in _copy(model):
            progress.advance(copying)
        _continue_ids(model)
    _execute("SET CONSTRAINTS ALL IMMEDIATE; ANALYZE")
    for model in models:
        table, found = model._meta.db_table, model._base_manager.count()
        if found != counts[table]:
            raise Refused(f"{table} got {found:,} of {counts[table]:,} rows, so nothing was moved")
    documents = Document.objects.current().only("pk")
    indexing = progress.add_task("Building search", total=documents.count())
    for batch in batches.by_id(documents, 50):
        index.rebuild([document.pk for document in batch])
        # These only note which words are saved, which spares later batches from sending them again.
        while connection.run_on_commit:
            connection.run_on_commit.pop()[1]()
        progress.advance(indexing, len(batch))
    install.check_key()
    _execute("ANALYZE")
    return counts


def _copy(model: type[Model]) -> Iterator[None]:
    """Yields for each row. `bulk_create` would reset `auto_now` times, and refuses some models."""
    fields = [field for field in model._meta.local_concrete_fields if not field.generated]
    rows = model._base_manager.using(OLD).order_by().values_list(*(f.attname for f in fields))
    target = connections[DEFAULT_DB_ALIAS]
    table, *columns = map(
        target.ops.quote_name, [model._meta.db_table, *(f.column for f in fields)]
    )
    # In a column that cannot be NULL, None is JSON's null.
    converters = [
        f.get_db_prep_value if isinstance(f, JSONField) and not f.null else f.get_db_prep_save
        for f in fields
    ]
    with (
        target.cursor() as cursor,
        target.wrap_database_errors,
        cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy,
    ):
        for row in rows.iterator(chunk_size=5):
            copy.write_row([to(value, target) for to, value in zip(converters, row, strict=True)])
            yield


def _continue_ids(model: type[Model]) -> None:
    """From the highest that SQLite ever gave, so that a deleted row's id is not used again."""
    table, field = model._meta.db_table, model._meta.auto_field
    with connections[OLD].cursor() as cursor:
        last = cursor.execute("SELECT seq FROM sqlite_sequence WHERE name = %s", [table]).fetchone()
    if field and last and last[0]:
        sql = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
        _execute(sql, connection.ops.quote_name(table), field.column, last[0])


def _data_version(database: Any) -> Any:
    """It changes whenever another process commits."""
    with database.cursor() as cursor:
        return cursor.execute("PRAGMA data_version").fetchone()


def _sqlite(path: Path, mode: str) -> Any:
    return _connect(
        database_at("") | {"NAME": f"{path.as_uri()}?mode={mode}", "OPTIONS": {"timeout": 20}}
    )


def _connect(database: dict[str, Any]) -> Any:
    try:
        return ConnectionHandler({DEFAULT_DB_ALIAS: database})[DEFAULT_DB_ALIAS]
    except ImproperlyConfigured:
        raise Refused("PostgreSQL needs the `postgres` extra: pip install '.[postgres]'") from None


@contextmanager
def _as_default(database: Any) -> Iterator[None]:
    """Migrations and the search index know only the default database."""
    before, connections[DEFAULT_DB_ALIAS] = connections[DEFAULT_DB_ALIAS], database
    try:
        yield
    finally:
        connections[DEFAULT_DB_ALIAS] = before


def _execute(sql: str, *values: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(sql, values or None)

"""The `database_maintenance` action. It goes a table at a time, so that crawls can go on."""

from itertools import product
from typing import Annotated, Literal

from django.db import connection
from pydantic import Field

from crawler.search import index
from jobs import db
from jobs.actions import Action, Continue, Done, Result
from jobs.db import batches, housekeeping
from jobs.definitions.options import CommaSeparated, Options
from jobs.execution import Context

Operation = Literal["vacuum", "analyze", "reindex"]

_STATEMENTS = {
    # Sampling keeps ANALYZE quick on a table of any size.
    "sqlite": {"analyze": ["PRAGMA analysis_limit=1000", "ANALYZE {}"], "reindex": ["REINDEX {}"]},
    "postgresql": {
        "vacuum": ["VACUUM {}"],
        "analyze": ["ANALYZE {}"],
        "reindex": ["REINDEX TABLE CONCURRENTLY {}"],
    },
}


class MaintenanceConfig(Options):
    operations: Annotated[list[Operation], Field(min_length=1, max_length=3), CommaSeparated] = [
        "vacuum",
        "analyze",
        "reindex",
    ]
    dry_run: bool = False
    """Only report the database's size."""


class DatabaseMaintenance(Action[MaintenanceConfig]):
    config_model = MaintenanceConfig
    deadline = 3600

    def run(self, context: Context[MaintenanceConfig]) -> Result:
        config = context.config
        state = context.checkpoint or {"done": 0, "bytes_before": db.size()}
        if config.dry_run:
            context.log.info(f"Dry run: would {', '.join(config.operations)}")
            return Done({"bytes_before": state["bytes_before"], "dry_run": True})
        tables = sorted([*connection.introspection.django_table_names(only_existing=True)])
        tables += index.TABLES if connection.vendor == "postgresql" else []
        work = list(product(config.operations, tables))
        while state["done"] < len(work):
            if context.should_yield:
                return Continue(state)
            with batches.turn():
                state["done"] += _do(*work[state["done"]])
        sizes = {"bytes_before": state["bytes_before"], "bytes_after": db.size()}
        return Done(sizes | {"operations": config.operations})


def _do(operation: str, table: str) -> bool:
    """False if it has more to do."""
    if (connection.vendor, operation) == ("sqlite", "vacuum"):
        # VACUUM would lock out every writer while it copies the whole file.
        return not housekeeping.shrink_database(least_free=1)
    name = connection.ops.quote_name(table)
    with connection.cursor() as cursor:
        if (connection.vendor, operation) == ("sqlite", "reindex"):
            # A rebuild would lock out every writer, and only a damaged index gains from one.
            cursor.execute(f"PRAGMA integrity_check({name})")
            if cursor.fetchall() == [("ok",)]:
                return True
        for statement in _STATEMENTS[connection.vendor][operation]:
            cursor.execute(statement.format(name))
    return True

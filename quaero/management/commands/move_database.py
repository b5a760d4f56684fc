import signal
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from jobs.management.base import Command as BaseCommand
from quaero import move


class Command(BaseCommand):
    help = (
        "Copies this SQLite install into an empty PostgreSQL database, and leaves the old file "
        "as it is. Stop the server and the workers first."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("url", help="such as postgresql://quaero@db.example.com/quaero")

    def handle(self, *args: Any, **options: Any) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True)) as progress:
            counts = move.to_postgresql(options["url"], progress)
        total = sum(counts.values())
        text = (
            f"Copied {total:,} rows, and every table's count agrees. To use the new database, set "
            f"database_url in {settings.DATA_DIR / 'quaero.toml'}, or QUAERO_DATABASE_URL."
        )
        self.show({"rows": total, "tables": counts}, text)

import signal
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jobs.management.base import Command as BaseCommand
from quaero import backup


class Command(BaseCommand):
    help = (
        "Copies the SQLite database, settings, key and definition files into a new folder, "
        "while everything keeps running. To restore, point QUAERO_DATA_DIR at that folder."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up, as for Ctrl-C.
        target = options["path"].absolute()
        backup.create(target)
        if variables := backup.variables_left_out():
            self.say(f"Not in the copy, as they are set in the environment: {', '.join(variables)}")
        text = f"Backed up to {target}. To restore, point QUAERO_DATA_DIR at it."
        self.show({"path": str(target)}, text)

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from jobs.commands import Command as BaseCommand
from jobs.definitions import files


class Command(BaseCommand):
    help = "Loads definition files, or the files in folders."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="*", type=Path, help="default: the definitions folder")
        parser.add_argument("--check", action="store_true", help="validate, and save nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        paths = options["paths"] or [settings.QUAERO.definitions_dir]
        refused = False
        for loaded in files.load(paths, check_only=options["check"]):
            for message in loaded.messages():
                self.say(message)
            if loaded.parsed:
                spec = loaded.parsed.definition
                row = spec.as_json() | {
                    "file": str(loaded.path),
                    "warnings": loaded.parsed.warnings,
                }
                self.show(row, f"{'Checked' if options['check'] else 'Loaded'} {spec.id}")
            refused |= bool(loaded.error)
        if refused:
            sys.exit(2)

import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from jobs.definitions import files
from jobs.definitions.json_schema import json_schema
from jobs.management.base import Command as BaseCommand


class Command(BaseCommand):
    help = "Loads definition files, or the files in folders."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="*", type=Path, help="default: the definitions folder")
        parser.add_argument("--check", action="store_true", help="validate, and save nothing")
        parser.add_argument("--schema", action="store_true", help="print the JSON Schema")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["schema"]:
            schema = json_schema()
            self.show(schema, json.dumps(schema, indent=2))
            return
        paths = options["paths"] or [settings.QUAERO.definitions_dir]
        results = list(files.load(paths, check_only=options["check"]))
        if not results:
            self.say(f"No .toml files in {', '.join(map(str, paths))}")
        for loaded in results:
            for message in loaded.messages():
                self.say(message)
            if loaded.parsed:
                spec = loaded.parsed.definition
                row = spec.as_json() | {
                    "file": str(loaded.path),
                    "warnings": loaded.parsed.warnings,
                }
                self.show(row, f"{'Checked' if options['check'] else 'Loaded'} {spec.id}")
        if any(loaded.error for loaded in results):
            sys.exit(2)

"""The base of our management commands: text for people, or JSON Lines for programs."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from jobs.utils.text import printable

_DJANGO_OPTIONS = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback"}


class Command(BaseCommand):
    """Raise `jobs.errors.Refused` for bad input: it becomes one line and exit status 2."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = _DJANGO_OPTIONS | {"--no-color", "--force-color"}
    as_json = False

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="print one JSON object a line")
        return parser

    def execute(self, *args: Any, **options: Any) -> Any:
        self.as_json = options["json"]
        return super().execute(*args, **options)

    def say(self, message: str) -> None:
        """A message for the person watching, on standard error."""
        self.stderr.write(printable(message), style_func=str)

    def write(self, text: str) -> None:
        self.stdout.write(printable(text))

    def write_json(self, row: dict[str, Any]) -> None:
        self.stdout.write(json.dumps(row, default=_as_json))

    def show(self, row: dict[str, Any], text: str) -> None:
        if self.as_json:
            self.write_json(row)
        else:
            self.write(text)

    def show_table(
        self, rows: Iterable[dict[str, Any]], columns: Sequence[str], empty: str
    ) -> None:
        """Whole rows as JSON, or else these columns of them."""
        if self.as_json:
            for row in rows:
                self.write_json(row)
            return
        lines = [[_cell(row.get(column)) for column in columns] for row in rows]
        if not lines:
            self.say(empty)
            return
        lines.insert(0, [column.replace("_", " ").upper() for column in columns])
        widths = [min(max(map(len, cells)), 60) for cells in zip(*lines, strict=True)]
        for line in lines:
            self.write("  ".join(map(str.ljust, line, widths)).rstrip())


def _as_json(value: Any) -> Any:
    # Imported here, as it brings in the ORM, which `extract` does without.
    from django.core.serializers.json import DjangoJSONEncoder

    return DjangoJSONEncoder().default(value)


def _cell(value: Any) -> str:
    if hasattr(value, "strftime"):
        return f"{value:%Y-%m-%d %H:%M:%S}Z"
    return "" if value is None else " ".join(str(value).split())

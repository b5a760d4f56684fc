"""The base of our management commands: text for people, or JSON Lines for programs."""

import json
import textwrap
from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Iterable, Sequence
from typing import Any

from django.core.management.base import BaseCommand, CommandParser, DjangoHelpFormatter

from jobs.utils.text import printable

_DJANGO_OPTIONS = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback"}


class _Formatter(DjangoHelpFormatter, RawDescriptionHelpFormatter):
    """Leaves the lines of the list of verbs as they are."""


class Command(BaseCommand):
    """Raise `jobs.errors.Refused` for bad input: it becomes one line and exit status 2."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = _DJANGO_OPTIONS | {"--no-color", "--force-color"}
    as_json = False
    # For `add_verbs`: each verb with its arguments, such as "show ID", and what it does. An option
    # whose help starts with verbs, as in "list, show: ...", is listed for those verbs alone.
    verbs: dict[str, str] = {}
    typed: Sequence[str] = ()

    def add_verbs(self, parser: ArgumentParser) -> None:
        parser.add_argument("verb", choices=self._usages(), metavar="VERB", help="see below")

    def run_from_argv(self, argv: list[str]) -> None:
        self.typed = argv[2:]
        super().run_from_argv(argv)

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, formatter_class=_Formatter, **kwargs)
        parser.add_argument("--json", action="store_true", help="print one JSON object a line")
        if verb := next((word for word in self.typed if word in self._usages()), None):
            self._describe_verb(parser, verb)
        elif self.verbs:
            width = max(map(len, self.verbs)) + 2
            lines = "".join(f"  {usage:{width}}{does}\n" for usage, does in self.verbs.items())
            parser.usage = "%(prog)s VERB [options]"
            parser.epilog = f"verbs, each with a --help of its own:\n{lines}"
        parser.description = textwrap.fill(parser.description or "", 79)
        return parser

    def _usages(self) -> dict[str, str]:
        return {usage.split()[0]: usage for usage in self.verbs}

    def _describe_verb(self, parser: ArgumentParser, verb: str) -> None:
        usages = self._usages()
        parser.usage = f"%(prog)s {usages[verb]} [options]"
        parser.description = f"{self.verbs[usages[verb]]}."
        for action in parser._actions:
            prefix, _, text = (action.help or "").partition(": ")
            if not action.option_strings:
                action.help = SUPPRESS
            elif usages.keys() >= (owners := set(prefix.split(", "))):
                action.help = text if verb in owners else SUPPRESS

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

from argparse import ArgumentParser
from typing import Any

from jobs.definitions import store
from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from jobs.models import JobDefinition
from jobs.utils.text import storable

COLUMNS = ["id", "enabled", "origin", "schedule", "next_run_at", "name"]


class Command(BaseCommand):
    help = "Lists the saved definitions and their schedules; shows, disables or deletes one."
    verbs = {
        "list": "List the definitions and their schedules",
        "show ID": "Print a definition's TOML",
        "enable ID": "Let a definition run again",
        "disable ID": "Keep a definition from running",
        "delete ID": "Delete a definition and cancel its job. Its documents stay",
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verbs(parser)
        parser.add_argument("id", nargs="?")

    def handle(self, *args: Any, **options: Any) -> None:
        verb, pk = options["verb"], options["id"]
        if verb == "list":
            rows = JobDefinition.objects.order_by("pk").values(*COLUMNS)
            self.show_table(rows.iterator(), COLUMNS, "No definitions.")
            return
        if not pk:
            raise Refused(f"`definitions {verb}` needs an id; `definitions list` shows them")
        definition = store.get(storable(pk))
        if verb == "delete":
            store.delete(pk, store.Origin.COMMAND)
            self.show({"id": pk, "deleted": True}, f"{pk} is deleted. Its documents stay")
            if definition.file_path:
                self.say(f"It comes back if {definition.file_path} is loaded again.")
            return
        if verb != "show":
            definition = store.set_enabled(pk, verb == "enable")
        row = {column: getattr(definition, column) for column in [*COLUMNS, "toml"]}
        self.show(row, definition.toml if verb == "show" else f"{pk} is {verb}d")

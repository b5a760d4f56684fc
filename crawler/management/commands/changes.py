from argparse import ArgumentParser
from typing import Any

from crawler.documents import feed
from crawler.management import filters
from jobs.management.base import Command as BaseCommand


class Command(BaseCommand):
    help = "Prints the documents that were added, changed and removed, oldest first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--after", default="", metavar="CURSOR", help="of an export or change")
        parser.add_argument("--definition", default="", metavar="ID", help="one definition's")

    def handle(self, *args: Any, **options: Any) -> None:
        cursor, definition_id = options["after"], filters.known_definition(options)
        if not cursor and feed.was_pruned():
            self.say("Older changes were pruned. To get every document, start from an export.")
        while True:
            changes, cursor = feed.read(cursor, definition_id=definition_id)
            if not changes:
                break
            for change in changes:
                self.show(change.as_json(), f"{change.cursor}  {change.kind:7}  {change.url}")
        self.say(f"Up to date at cursor {cursor}")

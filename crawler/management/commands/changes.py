from argparse import ArgumentParser
from typing import Any

from crawler.documents import changes, feed
from crawler.management import filters
from jobs.management.base import Command as BaseCommand


class Command(BaseCommand):
    help = "Prints the documents that were added, changed and removed, oldest first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--after", default="", metavar="CURSOR", help="of an export or change")
        filters.add_arguments(parser)
        matching = "words that must all be in the added or removed lines"
        parser.add_argument("--matching", default="", metavar="QUERY", help=matching)

    def handle(self, *args: Any, **options: Any) -> None:
        cursor, chosen = options["after"], filters.read(options)
        if not (cursor or chosen.since) and feed.was_pruned():
            self.say("Older changes were pruned. To get every document, start from an export.")
        while True:
            page, cursor = changes.read(chosen, options["matching"], after=cursor)
            for change in page:
                self.show(change, _as_text(change))
            if cursor == feed.head():
                break
        self.say(f"Up to date at cursor {cursor}")


def _as_text(change: dict[str, Any]) -> str:
    lines = [f"{change['cursor']}  {change['kind']:7}  {change['url']}"]
    heading = ""
    for edit in change.get("edits", []):
        if edit["heading"] != heading:
            lines.append(f"  {(heading := edit['heading'])}")
        lines += [f"  - {line}" for line in edit["before"]]
        lines += [f"  + {line}" for line in edit["after"]]
    if more := change.get("more_edits"):
        lines.append(f"  (and {more:,} more)")
    return "\n".join(lines)

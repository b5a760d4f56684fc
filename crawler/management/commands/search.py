from argparse import ArgumentParser
from typing import Any

from django.utils.termcolors import colorize

from crawler.management import filters
from crawler.search.results import search
from crawler.search.snippets import Piece
from jobs.management.base import Command as BaseCommand
from jobs.utils.text import printable


class Command(BaseCommand):
    help = "Searches the documents, best first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("query", nargs="+", help='words "a phrase" -without this OR that pre*')
        filters.add_arguments(parser)
        parser.add_argument("--limit", type=int, default=10, metavar="N", help="default: 10")

    def handle(self, *args: Any, **options: Any) -> None:
        found = search(" ".join(options["query"]), filters.read(options), limit=options["limit"])
        for number, hit in enumerate(found.hits, 1):
            if self.as_json:
                self.write_json(hit.as_json())
                continue
            document = hit.document
            marks = " (gone)" * document.gone + " (held: may be out of date)" * document.held
            self.stdout.write(f"{number}. {self.marked(hit.title)}{marks}")
            self.write(f"   {hit.link}  (document {document.pk})")
            self.stdout.write(f"   {self.marked(hit.snippet)}\n\n")
        for note in found.notes:
            self.say(note)
        self.say(f"{len(found.hits)} of {found.total:,}" if found.hits else "No matches.")

    def marked(self, pieces: list[Piece]) -> str:
        bold = self.stdout.isatty()
        return "".join(
            colorize(printable(text), ("bold",)) if matched and bold else printable(text)
            for text, matched in pieces
        )

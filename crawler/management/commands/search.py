from argparse import ArgumentParser
from itertools import takewhile
from typing import Any

from django.core.management.base import CommandParser
from django.utils.termcolors import colorize

from crawler.management import filters
from crawler.search.results import search
from crawler.search.snippets import Piece
from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from jobs.utils.text import printable


class Command(BaseCommand):
    help = "Searches the documents, best first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("query", nargs="+", help='words +needed "a phrase" -without pre*')
        filters.add_arguments(parser)
        parser.add_argument("--limit", type=int, default=10, metavar="N", help="default: 10")

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        options = {name for action in parser._actions for name in action.option_strings}
        for word in takewhile(lambda word: word != "--", self.typed):
            name = word.partition("=")[0]
            is_ours = any(option.startswith(name) or option == name[:2] for option in options)
            if word.startswith("-") and " " not in word and not is_ours and not word[1:].isdigit():
                raise Refused(
                    f"{word} is not an option. To have it in the query, put -- before the query: "
                    f"quaero search -- {word}"
                )
        return parser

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
            if hit.heading_path:
                self.write(f"   {' > '.join(hit.heading_path)}")
            self.stdout.write(f"   {self.marked(hit.snippet)}\n\n")
        for note in found.notes:
            self.say(note)
        more = "more than " * found.capped
        self.say(f"{len(found.hits)} of {more}{found.total:,}" if found.hits else "No matches.")

    def marked(self, pieces: list[Piece]) -> str:
        bold = self.stdout.isatty()
        return "".join(
            colorize(printable(text), ("bold",)) if matched and bold else printable(text)
            for text, matched in pieces
        )

from argparse import ArgumentParser
from typing import Any

from jobs.management.base import Command as BaseCommand
from quaero import signin


class Command(BaseCommand):
    help = "Prints a link that signs a user in. It works once, within a day."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", default="", help="the first superuser by default")

    def handle(self, *args: Any, **options: Any) -> None:
        link = signin.link(options["name"])
        self.show({"url": link}, link)

from argparse import ArgumentParser
from typing import Any

from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from quaero import tokens
from quaero.models import Token


class Command(BaseCommand):
    help = "Manages API tokens. `create` prints the token, once."
    verbs = {
        "create NAME": "Make a token and print it, once",
        "list [NAME]": "List the tokens",
        "revoke NAME": "Delete a token",
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verbs(parser)
        parser.add_argument("name", nargs="?")
        parser.add_argument("--viewer", action="store_true", help="create: a read-only token")
        parser.add_argument(
            "--definition",
            nargs="+",
            action="extend",
            default=[],
            metavar="ID",
            help="create: a read-only token that sees only these definitions' documents",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        verb, name = options["verb"], options["name"]
        if verb == "list":
            columns = ["name", "viewer", "definitions", "created_at"]
            found = Token.objects.filter(name=name) if name else Token.objects.all()
            self.show_table(found.order_by("name").values(*columns), columns, "No tokens.")
        elif not name:
            raise Refused(f"`token {verb}` needs a name")
        elif verb == "create":
            token = tokens.create(name, viewer=options["viewer"], definitions=options["definition"])
            row = Token.objects.values("name", "viewer", "definitions").get(name=name)
            self.show({**row, "token": token}, token)
        else:
            tokens.revoke(name)
            self.show({"name": name, "revoked": True}, f"Token {name} revoked")

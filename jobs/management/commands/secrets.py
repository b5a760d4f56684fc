import sys
from argparse import ArgumentParser
from getpass import getpass
from pathlib import Path
from typing import Any

from jobs.definitions import store
from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from jobs.models import Secret
from jobs.outbound import cookie_files, secrets
from jobs.utils.text import storable

COLUMNS = ["name", "origin", "description", "updated_at"]


class Command(BaseCommand):
    help = (
        'Manages the secrets that definitions name as "{name}". `set` reads the value from '
        "standard input or a prompt; `import` reads a Netscape cookies.txt file."
    )
    verbs = {
        "set NAME": "Save a secret, read from standard input or a prompt",
        "import NAME FILE": "Save the cookies that a cookies.txt file has for --origin",
        "list": "List the secrets, without their values",
        "delete NAME": "Delete a secret",
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verbs(parser)
        parser.add_argument("name", nargs="?")
        parser.add_argument("file", nargs="*", help="import: the cookies.txt file")
        parser.add_argument(
            "--origin", help="set, import: the only site it may go to; by default, as it was"
        )
        parser.add_argument("--description", help="set, import: a note to yourself")

    def handle(self, *args: Any, **options: Any) -> None:
        verb, name = options["verb"], options["name"]
        if verb == "list":
            rows = Secret.objects.order_by("name").values(*COLUMNS)
            self.show_table(rows, COLUMNS, "No secrets.")
        elif not name:
            raise Refused(f"`secrets {verb}` needs a name")
        elif options["file"] and verb != "import":
            raise Refused(
                f"`secrets {verb}` takes only a name. A value comes from standard input or a "
                "prompt, since other users can see a command's arguments"
            )
        elif verb == "delete":
            secrets.delete(name)
            self.show({"name": name, "deleted": True}, f"Secret {name} deleted")
            if warning := store.secret_warning(name):
                self.say(warning)
        else:
            self.save(verb, name, options)

    def save(self, verb: str, name: str, options: dict[str, Any]) -> None:
        # Renewing a token should not need its origin again.
        before = Secret.objects.filter(name=storable(name)).first() or Secret()
        origin = before.origin if options["origin"] is None else options["origin"]
        about = before.description if options["description"] is None else options["description"]
        if verb == "set":
            secrets.clean(name, "any value", origin)  # Refuses before anyone types.
            value = self.read_value(name)
        elif len(options["file"]) != 1 or not origin:
            raise Refused("Write it like `secrets import NAME cookies.txt --origin URL`")
        else:
            pairs = cookie_files.pairs_for(Path(options["file"][0]), origin)
            self.say(f"Cookies taken: {len(pairs)}")
            value = "; ".join(pairs)
        secret = secrets.save(name, value, origin, storable(about))
        target = secret.origin or "services named in the settings; for a site, give --origin"
        row = {column: getattr(secret, column) for column in COLUMNS}
        self.show(row, f"Secret {name} saved. It goes only to {target}")

    def read_value(self, name: str) -> str:
        try:
            if sys.stdin.isatty():
                return getpass(f"Value of {name}: ")
            return sys.stdin.buffer.read(secrets.MAX_LENGTH * 5).decode("utf-8-sig")
        except (EOFError, UnicodeDecodeError):
            raise Refused("A secret's value is one line of UTF-8 text") from None

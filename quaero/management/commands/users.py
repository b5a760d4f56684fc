import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.contrib.auth.models import User

from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from quaero import access, signin


class Command(BaseCommand):
    help = "Manages users. `password` asks for one, or reads it from standard input."
    verbs = {
        "add NAME": "Add a user and print a sign-in link",
        "list": "List the users and their roles",
        "password NAME": "Set a password, read from standard input or a prompt",
        "remove NAME": "Delete a user",
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verbs(parser)
        parser.add_argument("name", nargs="?")
        parser.add_argument("--viewer", action="store_true", help="add: may look but not change")

    def handle(self, *args: Any, **options: Any) -> None:
        verb, name = options["verb"], options["name"]
        if verb == "list":
            users = User.objects.order_by("username")
            self.show_table(map(_as_json, users), ["name", "role", "last_signin"], "No users.")
        elif not name:
            raise Refused(f"`users {verb}` needs a name")
        elif verb == "add":
            row = _as_json(signin.add_user(name, viewer=options["viewer"]))
            link = signin.link(row["name"])
            self.show(row | {"url": link}, f"Added {name} ({row['role']}). Sign in at {link}")
        elif verb == "password":
            user = signin.named(name)
            typed = getpass() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
            signin.set_password(user, typed)
            self.show(_as_json(user), f"Set the password of {name}")
        else:
            signin.named(name, even_deactivated=True).delete()
            self.show({"name": name, "removed": True}, f"Removed {name}")


def _as_json(user: User) -> dict[str, Any]:
    role = "superuser" if user.is_superuser else "staff"
    role = role if access.may_change(user) else "viewer"
    role = role if user.is_active else "deactivated"
    return {"name": user.username, "role": role, "last_signin": user.last_login}

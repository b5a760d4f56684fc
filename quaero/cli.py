"""The `quaero` command: prepares what a management command needs, then runs it."""

import gc
import io
import os
import signal
import sys
from itertools import takewhile

from jobs.errors import Refused

COMMANDS = {
    "serve": "Run the dashboard, the API and the workers",
    "workers": "Run the workers, schedules and event consumer alone",
    "crawl": "Crawl sites from their URLs",
    "run": "Run definitions by id or from files",
    "load_definitions": "Load or check definition files",
    "definitions": "List, show, disable and delete saved definitions",
    "jobs": "List, inspect and control jobs",
    "queue": "Inspect and control the queue",
    "search": "Search the documents",
    "embed": "Make the vectors that let search rank by meaning",
    "mcp": "Serve the documents to an agent, by MCP",
    "export": "Export the documents",
    "changes": "Print the change feed",
    "documents": "Show, delete and restore documents",
    "places": "Print or export the places that a job found",
    "scrape": "Fetch pages and print them as Markdown",
    "extract": "Convert saved pages to Markdown",
    "sources": "Manage sources, which schedule their own crawls",
    "secrets": "Manage the secrets that definitions name",
    "webhooks": "Manage webhooks",
    "signin": "Print a sign-in link",
    "users": "Manage users",
    "token": "Manage API tokens",
    "backup": "Copy the database, settings and definition files",
    "move-database": "Copy an SQLite install into PostgreSQL",
}
NEED_NOTHING = {"help", "version", "check", "makemigrations"}
NEED_DATABASE = {"definitions", "jobs", "queue", "places", "backup", "move_database"}
NEED_DATABASE |= {"search", "embed", "export", "changes", "documents", "mcp"}
NEVER_UPGRADE = {"backup", "move_database"}  # They must leave the data as it is.
OPTIONS_THAT_NEED_NOTHING = {"-h", "--help", "--check", "--schema"}


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"], ["help"]):
        print("usage: quaero COMMAND [--help]\n")
        print("\n".join(f"  {name:18}{summary}" for name, summary in COMMANDS.items()))
        return
    if arguments == ["--version"]:
        from importlib.metadata import version

        print(version("quaero"))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Documents are in every script, unlike locales.
    try:
        gc.set_threshold(50_000)  # Imports and pages make many objects, and few cycles.
        (_extract if arguments[0] == "extract" else _run)(arguments)
    except Refused as error:
        from jobs.utils.text import printable

        print(printable(str(error)), file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os._exit(0)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        gc.freeze()  # Or Python would search every object for cycles on its way out.


def _extract(arguments: list[str]) -> None:
    """It needs neither our settings nor the apps, and starts twice as fast without them."""
    from django.conf import settings

    from crawler.management.commands.extract import Command

    settings.configure()
    Command().run_from_argv(["quaero", *arguments])


def _run(arguments: list[str]) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "quaero.settings"
    import difflib

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, get_commands
    from django.db import DatabaseError

    from quaero import install

    name = "move_database" if arguments[0] == "move-database" else arguments[0]
    options = takewhile(lambda argument: argument != "--", arguments)
    bare = name in NEED_NOTHING or not OPTIONS_THAT_NEED_NOTHING.isdisjoint(options)
    creates = not bare and name not in NEED_DATABASE
    if creates:
        install.create_folder()
    try:
        django.setup()
    except (ImproperlyConfigured, ImportError, PermissionError) as error:
        extra = ". PostgreSQL needs the `postgres` extra: pip install '.[postgres]'"
        raise Refused(f"Cannot start: {error}{extra if 'psycopg' in str(error) else ''}") from None
    if name not in {*get_commands(), *NEED_NOTHING}:
        close = difflib.get_close_matches(name.lower(), COMMANDS, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise Refused(f"Unknown command {name!r}.{hint} `quaero --help` lists them")
    try:
        if creates:
            install.create_schema()
        elif not bare:
            install.require_database()
            if name not in NEVER_UPGRADE and install.lacks_migrations():
                install.create_folder()
                install.create_schema()
        execute_from_command_line(["quaero", name, *arguments[1:]])
    except DatabaseError as error:
        sys.exit(f"Database error: {' '.join(str(error).split())}")

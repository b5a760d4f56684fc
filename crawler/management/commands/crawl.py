import math
import sys
from argparse import ArgumentParser
from typing import Any

from crawler import start
from jobs.definitions.parsing import Parsed
from jobs.errors import Refused
from jobs.management import foreground
from jobs.management.base import Command as BaseCommand
from jobs.models import JobDefinition

# Each option, and the key of the definition that it sets.
KEYS = {name: name.replace("-", "_") for name in ("concurrency", "max-depth", "max-pages")}
KEYS |= {"delay": "rate_limit", "include": "include_patterns", "exclude": "exclude_patterns"}
KEYS |= {"scope": "scope", "schedule": "schedule", "tag": "tags", "render": "render"}
COMMAND = JobDefinition.Origin.COMMAND


class Command(BaseCommand):
    help = (
        "Saves a definition for these URLs and runs it to the end. If they have one already, the "
        "options change it and its other keys stay. The same command resumes an unfinished job, "
        "or else crawls again. Ctrl-C pauses it."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("urls", nargs="+", metavar="URL")
        add("--id", help="the definition's id; by default it comes from the URLs")
        delay = "between requests to a host (1)"
        add("--delay", type=float, dest="rate_limit", metavar="SECONDS", help=delay)
        add("--concurrency", type=int, metavar="N", help="requests in flight to a host (5)")
        add("--max-depth", type=int, metavar="N", help="a start page is 1 (no limit)")
        add("--max-pages", type=int, metavar="N", help="0 is no limit (10000)")
        for name, what in (("include", "follow only"), ("exclude", "never follow")):
            help_text = f"{what} URLs that match; may be repeated"
            add(f"--{name}", action="append", dest=f"{name}_patterns", metavar="RE", help=help_text)
        add("--scope", choices=["host", "folder"], help="of each start URL (folder)")
        add("--render", choices=["auto", "always", "never"], help="run pages' JavaScript (auto)")
        add("--schedule", metavar="CRON", help="crawl again on this schedule, under `serve`")
        add("--tag", action="append", dest="tags", metavar="T", help="label the documents")
        clear = "put an option back to its default, as in --clear exclude; may be repeated"
        add("--clear", action="append", choices=KEYS, default=[], metavar="OPTION", help=clear)
        add("--full", action="store_true", help="fetch every page whole, this once")
        add("--dry-run", action="store_true", help="fetch a few pages and store nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        urls = [line for text in options["urls"] for line in text.splitlines() if line.strip()]
        keys = _given(options)
        existing = start.find(urls, options["id"])
        if existing and not existing.enabled and existing.origin == COMMAND:
            # Disabling is how a schedule is stopped, so crawling again must not revive it.
            keys = {"enabled": None, "schedule": None} | keys
        if options["dry_run"]:
            proposal = start.propose(urls, keys, COMMAND, trusted=True)
            self.preview(proposal.parsed, proposal.trusted)
            return
        job, proposal = start.save_and_start(
            urls, keys, COMMAND, trusted=True, full=options["full"]
        )
        if existing:
            self.say(f"Using the definition {existing.pk}")
        for change in proposal.changes:
            self.say(f"Changed {change}")
        if existing and existing.file_path and proposal.changes:
            self.say(f"That holds until {existing.file_path} is next changed")
        foreground.run_to_end(self, [job])

    def preview(self, parsed: Parsed, trusted: bool) -> None:
        from crawler.pages.preview import preview

        rows, summary, error = preview(parsed, trusted=trusted)
        for row in rows:
            detail = f"{row['title']} ({row['words']} words)" if row["words"] else row["reason"]
            self.show(row, f"{row['outcome']:8} {row['url']}  {detail}")
        self.say(summary)
        if error:
            self.say(f"The crawl would fail. {error}")
            sys.exit(1)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    keys = {key: options[key] for key in ("id", *KEYS.values()) if options[key] is not None}
    keys |= {key: list(filter(None, v)) for key, v in keys.items() if isinstance(v, list)}
    if (delay := keys.get("rate_limit")) is not None:
        if not 0 <= delay <= 3600:
            raise Refused("--delay is a number of seconds, from 0 to 3600")
        keys["rate_limit"] = f"{math.ceil(round(delay * 1000, 6))}ms"
    return {KEYS[name]: None for name in options["clear"]} | keys

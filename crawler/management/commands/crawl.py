import math
import sys
from argparse import ArgumentParser
from typing import Any

from crawler import start
from jobs import lifecycle
from jobs.definitions.parsing import Parsed
from jobs.errors import Refused
from jobs.management import foreground
from jobs.management.base import Command as BaseCommand
from jobs.models import JobDefinition

KEYS = ["id", "concurrency", "max_depth", "max_pages", "include_patterns", "exclude_patterns"]
KEYS += ["scope", "schedule", "tags"]


class Command(BaseCommand):
    help = (
        "Saves a definition for these URLs and runs it to the end. The same command resumes an "
        "unfinished job, or else crawls again. Ctrl-C pauses it."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("urls", nargs="+", metavar="URL")
        add("--id", help="the definition's id; by default it comes from the URLs")
        add("--delay", type=float, metavar="SECONDS", help="between requests to a host (1)")
        add("--concurrency", type=int, metavar="N", help="requests in flight to a host (5)")
        add("--max-depth", type=int, metavar="N", help="a start page is 1 (no limit)")
        add("--max-pages", type=int, metavar="N", help="0 is no limit (10000)")
        for name, what in (("include", "follow only"), ("exclude", "never follow")):
            help_text = f"{what} URLs that match; may be repeated"
            add(f"--{name}", action="append", dest=f"{name}_patterns", metavar="RE", help=help_text)
        add("--scope", choices=["host", "folder"], help="of each start URL (folder)")
        add("--schedule", metavar="CRON", help="crawl again on this schedule, under `serve`")
        add("--tag", action="append", dest="tags", metavar="T", help="label the documents")
        add("--dry-run", action="store_true", help="fetch a few pages and store nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        keys = {key: options[key] for key in KEYS}
        if (delay := options["delay"]) is not None:
            if not 0 <= delay <= 3600:
                raise Refused("--delay is a number of seconds, from 0 to 3600")
            keys["rate_limit"] = f"{math.ceil(round(delay * 1000, 6))}ms"
        urls = [line for text in options["urls"] for line in text.splitlines() if line.strip()]
        parsed = start.describe(urls, keys)
        if options["dry_run"]:
            self.preview(parsed)
            return
        definition = start.save(parsed, JobDefinition.Origin.COMMAND, trusted=True)
        foreground.run_to_end(self, [lifecycle.start_or_resume(definition)])

    def preview(self, parsed: Parsed) -> None:
        from crawler.pages.preview import preview

        rows = preview(parsed, trusted=True)
        for row in rows:
            detail = f"{row['title']} ({row['words']} words)" if row["words"] else row["reason"]
            self.show(row, f"{row['outcome']:8} {row['url']}  {detail}")
        if all(row["outcome"] == "failed" for row in rows):
            sys.exit(1)

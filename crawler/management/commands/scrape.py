import sys
from argparse import ArgumentParser
from typing import Any

from crawler.pages.scrape import NotScraped, scrape, visitor_for
from jobs.management.base import Command as BaseCommand


class Command(BaseCommand):
    help = "Fetches pages and prints them as Markdown, as a crawl would read them. Stores nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("urls", nargs="+", metavar="URL")
        add("--delay", default="1", metavar="SECONDS", help="between requests to a host (1)")
        modes = ["auto", "always", "never"]
        add("--render", choices=modes, default="auto", help="run pages' JavaScript (auto)")
        add("--content-selector", default="", metavar="CSS", help="keep only these elements")
        add("--exclude-selector", action="append", default=[], metavar="CSS", help="drop these")

    def handle(self, *args: Any, **options: Any) -> None:
        keys = {
            "rate_limit": f"{options['delay']}s",
            "render": options["render"],
            "content_selector": options["content_selector"],
            "exclude_selectors": options["exclude_selector"],
        }
        visitor, failed = visitor_for(options["urls"], keys, trusted=True), False
        for url in visitor.rules.config.starts:
            try:
                page = scrape(url, visitor).page
            except NotScraped as error:
                self.say(f"{url}: {error}")
                failed = True
                continue
            row = {"url": page.url, "title": page.title, "content_markdown": page.markdown}
            self.show(row | {"metadata": page.metadata}, f"{page.markdown}\n\n")
        if failed:
            sys.exit(1)

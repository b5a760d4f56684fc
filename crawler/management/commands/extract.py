import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from urllib.parse import quote

from crawler import extract
from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from jobs.outbound.urls import clean_url


class Command(BaseCommand):
    help = "Converts saved HTML, PDF, Markdown and text files to Markdown, as a crawl would."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("files", nargs="+", metavar="FILE")
        add("--url", default="", help="where the page came from, to make its links absolute")
        add("--content-selector", default="", metavar="CSS", help="keep only these elements")
        add("--exclude-selector", action="append", default=[], metavar="CSS", help="drop these")

    def handle(self, *args: Any, **options: Any) -> None:
        content, excluded = options["content_selector"], options["exclude_selector"]
        try:
            url = options["url"] and clean_url(options["url"])
            for css in filter(None, [content, *excluded]):
                extract.check_selector(css)
        except ValueError as error:
            raise Refused(str(error)) from None
        failed = False
        for name in options["files"]:
            try:
                page = extract.extract(
                    _read(Path(name)),
                    url or quote(name),
                    content_selector=content,
                    exclude_selectors=excluded,
                    with_links=False,
                )
            except (OSError, extract.Unreadable) as error:
                self.say(f"{name}: {getattr(error, 'strerror', error)}")
                failed = True
                continue
            row = {"file": name, "title": page.title, "content_markdown": page.markdown}
            self.show(row | {"metadata": page.metadata}, f"{page.markdown}\n\n")
        if failed:
            sys.exit(2)


def _read(path: Path) -> bytes:
    """No more than it takes to be refused as too large. A pipe has no size."""
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size or extract.MAX_BYTES, extract.MAX_BYTES) + 1)

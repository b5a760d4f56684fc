import sys
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import quote

from crawler import extract
from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from jobs.outbound.urls import clean_url


class Command(BaseCommand):
    help = "Converts saved pages, PDFs, Office files and more to Markdown, as a crawl would."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("files", nargs="*", metavar="FILE", help="- or none for standard input")
        add("--content-type", default="", metavar="TYPE", help="such as text/csv, for a pipe")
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
        if not options["files"] and sys.stdin.isatty():
            raise Refused("Name a file, or pipe one in")
        failed = False
        for name in options["files"] or ["-"]:
            try:
                page = extract.extract(
                    _read(name),
                    url or quote(name),
                    options["content_type"],
                    name=_name(name, url),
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


def _name(path: str, url: str) -> str:
    """The name to tell the format by: the file's own, unless only the URL's has a suffix."""
    from_url = extract.file_name(url)
    return from_url if "." in from_url and not Path(path).suffix else Path(path).name


def _read(name: str) -> bytes:
    """No more than it takes to be refused as too large."""
    with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
        return file.read(extract.MAX_BYTES + 1)

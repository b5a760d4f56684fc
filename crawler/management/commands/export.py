import sys
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from crawler.documents import chunking, folder
from crawler.documents.export import Export
from crawler.management import filters
from crawler.search.filters import Filters
from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand

ENDINGS = {"": "jsonl", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".zip": "zip"}


class Command(BaseCommand):
    help = "Exports the current documents, and reports the cursor to follow `changes` from."

    def add_arguments(self, parser: ArgumentParser) -> None:
        filters.add_arguments(parser)
        formats = ["jsonl", "markdown", "csv", "zip"]
        parser.add_argument("--format", choices=formats, help="default: by --output, or jsonl")
        parser.add_argument("--output", type=Path, metavar="PATH", help="for markdown, a folder")
        parser.add_argument("--chunks", action="store_true", help="sections for retrieval")
        about = f"the most characters in a chunk; default: {chunking.DEFAULT_SIZE}"
        parser.add_argument("--chunk-size", type=int, metavar="N", help=about)

    def handle(self, *args: Any, **options: Any) -> None:
        chosen, output = filters.read(options), options["output"]
        format = options["format"] or ENDINGS.get(output.suffix.lower() if output else "")
        if format is None:
            raise Refused(f"Give --format, or end {output.name} in .jsonl, .csv or .zip")
        size = options["chunk_size"]
        if size is None and options["chunks"]:
            size = chunking.DEFAULT_SIZE
        if size is not None and format == "markdown":
            raise Refused("Chunks are exported as jsonl or csv")
        if output is None and format in ("markdown", "zip"):
            raise Refused(f"--format {format} needs --output")
        if output is None and format == "csv" and self.as_json:
            raise Refused("With --json, --format csv needs --output")
        try:
            if format == "markdown":
                self.to_folder(chosen, output)
            else:
                self.to_file(Export(chosen, format, size), output)
        except BrokenPipeError:
            raise
        except OSError as error:
            where = error.filename or output or "standard output"
            raise Refused(f"Cannot write to {where}: {error.strerror}") from None

    def to_file(self, export: Export, output: Path | None) -> None:
        if output:
            with output.open("wb") as file:
                file.writelines(export)
            if self.as_json:
                self.write_json({"cursor": export.cursor, "documents": export.count})
        elif sys.stdout.isatty():
            for line in export:
                self.write(line.decode().rstrip())
        else:
            sys.stdout.buffer.writelines(export)
            sys.stdout.buffer.flush()
        self.say(f"Exported {export.count:,} documents at cursor {export.cursor}")

    def to_folder(self, chosen: Filters, output: Path) -> None:
        report = folder.sync(chosen, output)
        for name in report.left_alone:
            self.say(f"Left {output / name} alone: it is not as Quaero wrote it")
        count = report.written + report.unchanged
        if self.as_json:
            self.write_json(asdict(report) | {"documents": count})
        files = f"{report.written:,} files written, {report.deleted:,} deleted"
        self.say(f"Exported {count:,} documents ({files}) at cursor {report.cursor}")

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from jobs.queries import get_job
from places import export


class Command(BaseCommand):
    help = "Prints the places that a job found, or exports them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("job", metavar="JOB_ID")
        parser.add_argument("--format", choices=export.FORMATS)
        parser.add_argument("--output", type=Path, help="a .csv or .geojson file to write")

    def handle(self, *args: Any, **options: Any) -> None:
        job, path, format = get_job(options["job"]), options["output"], options["format"]
        if path:
            text = export.render(job, format or path.suffix[1:].lower())
            try:
                path.write_text(text, encoding="utf-8", newline="")
            except OSError as error:
                raise Refused(f"Cannot write {path}: {error.strerror}") from None
        elif format and not self.as_json:
            text = export.render(job, format)
            if self.stdout.isatty():
                self.write(text.replace("\r\n", "\n"))
            else:
                self.stdout.write(text)
        else:
            places = export.places_of(job)
            columns = ["name", "formatted_address", "distance_m", "rating"]
            self.show_table(places, columns, "No places matched.")
            for attribution in sorted({place["attribution"] for place in places}):
                self.say(attribution)

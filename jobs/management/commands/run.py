import sys
from argparse import ArgumentParser
from functools import cached_property
from pathlib import Path
from typing import Any

from django.conf import settings

from jobs import lifecycle
from jobs.definitions import files, store
from jobs.errors import Refused
from jobs.management import foreground
from jobs.management.base import Command as BaseCommand
from jobs.models import Job, JobDefinition
from jobs.queue import control


class Command(BaseCommand):
    help = "Runs definitions to the end, all at once. An unfinished job is resumed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("targets", nargs="+", metavar="ID|FILE")
        parser.add_argument("--full", action="store_true", help="fetch everything whole")
        parser.add_argument("--detach", action="store_true", help="queue the jobs and return")

    def handle(self, *args: Any, **options: Any) -> None:
        jobs: dict[int, Job] = {}
        refused = False
        for target in options["targets"]:
            try:
                definition = self.find(target)
                # Only a command that waits has a reason to join a job under way.
                start = lifecycle.start if options["detach"] else lifecycle.start_or_resume
                job = start(definition, full=options["full"])
                jobs[job.pk] = job
            except Refused as error:
                self.say(str(error))
                refused = True
        if options["detach"]:
            for job in jobs.values():
                self.show(job.as_json(), job.summary())
            if jobs and (reason := control.why_idle()):
                self.say(reason)
        elif jobs:
            foreground.run_to_end(self, list(jobs.values()))
        if refused:
            sys.exit(2)

    @cached_property
    def folder(self) -> list[files.Loaded]:
        """Its files may be new, or have changed since they were loaded."""
        return list(files.load([settings.QUAERO.definitions_dir]))

    def find(self, target: str) -> JobDefinition:
        if not (target.lower().endswith(".toml") or "/" in target):
            for loaded in self.folder:
                if loaded.error and loaded.path.stem == target:
                    self.say(loaded.messages()[0])
            return store.get(target)
        if Path(target).is_dir():
            raise Refused(f"{target} is a folder; name the files to run")
        [loaded] = files.load([Path(target)])
        if loaded.parsed is None:
            raise Refused(loaded.messages()[0])
        for message in loaded.messages():
            self.say(message)
        return store.get(loaded.parsed.definition.id)

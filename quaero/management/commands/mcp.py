import subprocess
import sys
from argparse import ArgumentParser
from typing import Any

from asgiref.sync import async_to_sync

from jobs.management.base import Command as BaseCommand
from jobs.models import Job, JobDefinition
from jobs.queue import presence
from quaero import tokens
from quaero.mcp.tool import Caller


class Command(BaseCommand):
    help = "Serves the documents to an agent, by MCP on standard input and output."

    def add_arguments(self, parser: ArgumentParser) -> None:
        either = parser.add_mutually_exclusive_group()
        either.add_argument("--allow-crawl", action="store_true", help="offer `crawl` and `job`")
        either.add_argument(
            "--definition",
            nargs="+",
            action="extend",
            default=[],
            metavar="ID",
            help="show only these definitions' documents",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        from quaero.mcp import server

        self.runs: dict[int, subprocess.Popen[bytes]] = {}
        caller = Caller(
            options["allow_crawl"], tokens.checked(options["definition"]), self.find_workers
        )
        async_to_sync(server.serve_stdio)(caller)

    def find_workers(self, job: Job) -> None:
        """With none alive, `quaero run` joins the job and sees it through, even if we end first."""
        is_joined = job.pk in self.runs and self.runs[job.pk].poll() is None
        # `run` would replace a job whose definition has changed.
        is_current = JobDefinition.objects.filter(pk=job.definition_id, toml=job.toml).exists()
        if is_current and not is_joined and not presence.live():
            self.runs[job.pk] = subprocess.Popen(
                [sys.executable, sys.argv[0], "run", job.definition_id],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

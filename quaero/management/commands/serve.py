from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from jobs.management.base import Command as BaseCommand
from jobs.queue.supervisor import Supervisor
from jobs.startup import start_up
from quaero import signin, web


class Command(BaseCommand):
    help = "Runs the dashboard, the API and the workers, and prints a sign-in link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, **options: Any) -> None:
        listener = web.listen(options["host"], options["port"])
        start_up(self.say)
        signin.serve_at(*listener.getsockname()[:2])
        settings.ALLOWED_HOSTS.append(options["host"])  # It may be a name.
        self.write(f"Sign in at {signin.link()}")
        self.stdout.flush()
        supervisor = Supervisor()
        supervisor.add("web", lambda: web.serve(listener))
        supervisor.run()

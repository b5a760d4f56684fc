from argparse import ArgumentParser
from typing import Any

from jobs.commands import Command as BaseCommand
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
        address, port = listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "[::1]", "::1": "[::1]"}.get(address, address)
        self.write(f"Sign in at {signin.link(local_url=f'http://{host}:{port}')}")
        self.stdout.flush()
        supervisor = Supervisor()
        supervisor.add("web", lambda: web.WebServer(listener).run())
        supervisor.run()

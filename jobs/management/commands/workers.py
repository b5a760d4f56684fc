from typing import Any

from jobs.management.base import Command as BaseCommand
from jobs.queue.supervisor import Supervisor
from jobs.startup import start_up


class Command(BaseCommand):
    help = "Runs the workers, schedules and event consumer until SIGTERM or Ctrl-C."

    def handle(self, *args: Any, **options: Any) -> None:
        start_up(self.say)
        self.say("Workers are running. Ctrl-C stops them.")
        Supervisor().run()

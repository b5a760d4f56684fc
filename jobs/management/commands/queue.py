from argparse import ArgumentParser
from typing import Any

from jobs.management.base import Command as BaseCommand
from jobs.queue import control, dead_letters
from jobs.queue.stats import queue_stats


class Command(BaseCommand):
    help = "Shows the queue and its dead letters, replays those, and pauses or resumes all work."
    verbs = {
        "stats": "Count the messages and the workers",
        "dead": "List the dead letters",
        "replay [ID...]": "Queue these dead letters again, or all of them",
        "pause": "Stop all work",
        "resume": "Go on with all work",
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verbs(parser)
        parser.add_argument("ids", nargs="*", help="dead letters to replay; default: all")

    def handle(self, *args: Any, **options: Any) -> None:
        verb = options["verb"]
        if verb == "dead":
            columns = ["id", "job_id", "name", "error"]
            self.show_table(dead_letters.every(), columns, "No dead letters.")
        elif verb == "replay":
            for letter_id in options["ids"] or [letter["id"] for letter in dead_letters.every()]:
                dead_letters.replay(letter_id)
                self.show({"id": letter_id, "replayed": True}, f"Replayed {letter_id}")
        else:
            if verb != "stats":
                {"pause": control.pause, "resume": control.resume}[verb]()
            stats = queue_stats()
            lines = [f"{name.replace('_', ' '):21}{value}" for name, value in stats.items()]
            self.show(stats, "\n".join(lines))

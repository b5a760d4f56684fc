from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from crawler.frontier import record
from jobs import lifecycle, logs, queries
from jobs.definitions import files
from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from jobs.models import Job, Status
from jobs.queue.control import why_idle
from jobs.verbs import VERBS


class Command(BaseCommand):
    help = "Lists, inspects and controls jobs. All but `list` take in a job's whole tree."
    verbs = {
        "list": "List jobs, newest first",
        "show ID": "Show a job with its steps",
        "logs ID": "Print the log of a job and its steps",
        "urls ID": "Say what became of each URL",
        **{f"{name} ID": verb.summary for name, verb in VERBS.items()},
        "edit ID --file FILE": "Replace a draft's definition",
        "rename ID --name NAME": "Rename a job, but not its definition",
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verbs(parser)
        parser.add_argument("id", nargs="?")
        parser.add_argument("--status", default="", help="list: comma-separated statuses")
        parser.add_argument("--definition", default="", help="list: one definition's jobs")
        parser.add_argument("--search", default="", help="list: part of a name")
        parser.add_argument("--limit", type=int, help="list: 50 by default, or all with --json")
        parser.add_argument("--level", default="", help="logs: comma-separated levels")
        parser.add_argument("--outcome", default="", help="urls: one outcome")
        parser.add_argument("--url", default="", help="urls: what became of this one")
        parser.add_argument("--name", default="", help="copy, rename: the new name")
        parser.add_argument("--file", type=Path, help="edit: the draft's new definition")
        parser.add_argument("--toml", action="store_true", help="show: print its definition")

    def handle(self, *args: Any, **options: Any) -> None:
        verb = options["verb"]
        if verb == "list":
            self.list_jobs(options)
            return
        if options["id"] is None:
            raise Refused(f"`jobs {verb}` needs a job's id; `jobs list` shows them")
        job = queries.get_job(options["id"])
        views = {"show": self.show_tree, "logs": self.show_logs, "urls": self.show_urls}
        if verb in views:
            views[verb](job, options)
        elif verb == "delete":
            lifecycle.delete(job)
            self.show({"id": job.root_id, "deleted": True}, f"Job {job.root_id} deleted")
        else:
            job = self.control(verb, job, options)
            self.show(job.as_json(), job.summary())
            if job.status in (Status.PENDING, Status.RUNNING) and (reason := why_idle()):
                self.say(reason)

    def control(self, verb: str, job: Job, options: dict[str, Any]) -> Job:
        if verb == "copy":
            return lifecycle.copy(job, options["name"])
        if verb == "rename":
            return lifecycle.rename(job, options["name"])
        if verb != "edit":
            return VERBS[verb].apply(job) or job
        if options["file"] is None:
            raise Refused("`jobs edit` needs --file; `jobs show ID --toml` prints the text to edit")
        try:
            return lifecycle.edit_draft(job, files.read_text(options["file"]), trusted=True)
        except Refused as error:
            raise Refused(f"{options['file']}: {error}") from None

    def list_jobs(self, options: dict[str, Any]) -> None:
        jobs = queries.top_level(options["status"], options["definition"], options["search"])
        if (options["limit"] or 0) < 0:
            raise Refused("--limit cannot be negative")
        limit = options["limit"] or (None if self.as_json else 50)
        shown = jobs.defer("snapshot", "toml")[:limit].iterator()
        rows = (
            j.as_json() | ({} if self.as_json else {"result": j.error or j.tally()}) for j in shown
        )
        self.show_table(rows, ["id", "definition_id", "status", "created_at", "result"], "No jobs.")

    def show_tree(self, job: Job, options: dict[str, Any]) -> None:
        if options["toml"]:
            job = queries.get_top_job(job.pk)
            self.show({"id": job.pk, "toml": job.toml}, job.toml)
            return
        steps, counts = list(job.children.order_by("pk")), logs.counts(job)
        lines = [job.summary(), *job.progress.get("notes", [])]
        lines += [f"  {step.name}: {step.status}  {step.error or step.tally()}" for step in steps]
        lines.append("Log: " + ", ".join(f"{n} {level}" for level, n in counts.items()))
        tree = {"children": [step.as_json() for step in steps], "log_counts": counts}
        self.show(job.as_json() | tree, "\n".join(lines))

    def show_logs(self, job: Job, options: dict[str, Any]) -> None:
        for entry in logs.of_tree(job, options["level"]).iterator():
            self.show(entry.as_json(), entry.as_line())

    def show_urls(self, job: Job, options: dict[str, Any]) -> None:
        if options["url"] and not (found := record.look_up(job, options["url"])):
            raise Refused(f"No page that job {job.pk} read links to {options['url']}")
        rows = [found] if options["url"] else record.urls_of(job, options["outcome"]).iterator()
        for row in record.explained(job, filter(None, rows)):
            source = f"  (from {row.found_on})" if options["url"] and row.found_on else ""
            self.show(row.as_json(), f"{row.outcome:9} {row.url}  {row.reason}{source}".rstrip())

from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.paginator import Paginator

from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from jobs.models import DeadEvent, Priority, Source
from jobs.outbound.errors import RequestFailed
from jobs.sources import controls, editing, fields, inbox, queries, reconcile, reports, wiring

LISTS = {
    "--include": ("include_patterns", "RE", "crawl only URLs that match"),
    "--exclude": ("exclude_patterns", "RE", "never fetch URLs that match"),
    "--exclude-selector": ("exclude_selectors", "CSS", "parts of a page to leave out"),
    "--tag": ("tags", "T", "copied to every document"),
}


class Command(BaseCommand):
    help = "Manages sources: sites that `serve` or `workers` crawls for as long as they exist."
    verbs = {
        "list": "List the sources with their health and next run",
        "add URL": "Add a source",
        "show SOURCE": "Show a source, named by its id, name or URL",
        "update SOURCE": "Change the fields that the options give",
        "enable SOURCE": "Enable a source, which makes it due now",
        "disable SOURCE": "Disable a source and pause its crawl",
        "pause SOURCE": "Pause a source, whatever a source manager says",
        "resume SOURCE": "End a source's pause",
        "run SOURCE": "Queue a crawl now",
        "delete SOURCE": "Delete a source and cancel its crawl. Its documents stay",
        "dead": "List the events that could not be applied",
        "replay [ID]": "Apply a dead event again, or all of them",
        "discard ID": "Drop a dead event",
        "reconcile": "Compare with the source manager now",
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verbs(parser)
        parser.add_argument(
            "target",
            nargs="?",
            help="add: a URL; replay, discard: a dead event's id; else a source's id, name or URL",
        )
        parser.add_argument("--search", default="", help="list: part of a name or URL")
        parser.add_argument("--url", help="update: the new URL")

        def field(flag: str, text: str, **options: Any) -> None:
            parser.add_argument(flag, help=f"add, update: {text}", **options)

        field("--name", "by default it comes from the URL")
        field("--priority", "sets the interval", choices=Priority.values)
        field("--rate-limit", "requests a second, or a delay such as 2s", type=fields.typed_rate)
        field("--max-depth", "2 by default; -1 is no limit", type=int)
        field("--max-pages", "10000 by default; 0 is no limit", type=int)
        field("--content-selector", "the main content", metavar="CSS")
        for flag, (name, metavar, text) in LISTS.items():
            text += "; repeat it, or give '' for none"
            field(flag, text, dest=name, action="append", metavar=metavar)
        field("--auth", "such as 'bearer={wiki_token}'", action="append", metavar="KEY=VALUE")
        field("--schedule", "in place of the computed interval", metavar="CRON")
        field("--timezone", "of the schedule")
        field("--max-retries", "of a failed run; 3 by default", type=int)
        field("--retry-backoff-seconds", "before the first retry; 60 by default", type=int)
        field("--disabled", "do not crawl it", dest="enabled", action="store_false", default=None)

    def handle(self, *args: Any, **options: Any) -> None:
        verb, target = options["verb"], options["target"]
        if verb == "list":
            columns = ["id", "name", "health", "interval_minutes", "next_run_at"]
            empty = "No sources. `quaero sources add URL` adds one."
            self.show_table(_rows(options["search"]), columns, empty)
        elif verb == "dead":
            rows = (dead.as_json() for dead in DeadEvent.objects.order_by("pk").iterator())
            self.show_table(rows, ["id", "failed_at", "error"], "No dead events.")
        elif verb == "replay":
            self.replay(target)
        elif verb == "reconcile":
            self.reconcile()
        elif target is None:
            raise Refused(f"`sources {verb}` needs {'a URL' if verb == 'add' else 'an id'}")
        elif verb == "discard":
            inbox.get_dead(target).delete()
            self.show({"id": int(target), "discarded": True}, f"Discarded event {target}")
        elif verb == "add":
            self.show_source(editing.create(_given(options) | {"url": target}, trusted=True))
        else:
            self.act(verb, queries.find(target), _given(options))

    def act(self, verb: str, source: Source, given: dict[str, Any]) -> None:
        if verb == "delete":
            editing.delete(source)
            self.show({"id": source.pk, "deleted": True}, f"Deleted {source}. Its documents stay.")
            return
        if verb == "update":
            if not given:
                raise Refused("`sources update` needs an option to change; --help lists them")
            editing.update(source, given, trusted=True)
        elif verb in controls.VERBS:
            controls.VERBS[verb](source)
        self.show_source(queries.get(source.pk))

    def show_source(self, source: Source) -> None:
        report = reports.of(source)
        due = f"{report.next_run_at:%Y-%m-%d %H:%M:%S}Z" if report.next_run_at else "none"
        facts = {
            "id": source.pk,
            "url": source.url,
            "definition": source.definition_id or "none",
            "health": report.health,
            "last run": report.last_job.summary() if report.last_job else "none",
            "next run": report.active_job.summary() if report.active_job else due,
            "interval": "; ".join(report.reasons),
        }
        lines = [str(source), *(f"  {name:12}{value}" for name, value in facts.items())]
        self.show(report.as_source(), "\n".join(lines))

    def replay(self, event_id: str | None) -> None:
        everything = DeadEvent.objects.order_by("pk").defer("body")
        failures = []
        for dead in [inbox.get_dead(event_id)] if event_id else everything:
            try:
                inbox.replay(dead)
                self.show({"id": dead.pk, "replayed": True}, f"Replayed event {dead.pk}")
            except Refused as error:
                failures.append(str(error))
        if failures:
            raise Refused("\n".join(failures))

    def reconcile(self) -> None:
        if not settings.QUAERO.source_manager_url:
            raise Refused("`sources reconcile` needs SOURCE_MANAGER_URL")
        wiring.check_settings()
        try:
            problems = reconcile.reconcile()
        except RequestFailed as error:
            problems = [str(error)]
        if problems:
            raise Refused("\n".join(problems))
        count = Source.objects.filter(external=True).count()
        self.show({"sources": count}, f"Sources in line with the source manager: {count}")


def _rows(search: str) -> Iterator[dict[str, Any]]:
    for page in Paginator(queries.matching(search), 500):
        yield from (report.as_source() for report in reports.of_many(page))


def _given(options: dict[str, Any]) -> dict[str, Any]:
    given = {name: options[name] for name in fields.NAMES if options[name] is not None}
    given |= {name: list(filter(None, v)) for name, v in given.items() if isinstance(v, list)}
    if "auth" in given:
        given["auth"] = fields.typed_auth(given["auth"])
    return given

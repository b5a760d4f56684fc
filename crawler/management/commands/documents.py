from argparse import ArgumentParser
from typing import Any

from django.db.models import QuerySet

from crawler.documents import diffs, queries, removals
from crawler.management import filters
from crawler.models import Document
from crawler.search.filters import Filters
from jobs.db import batches
from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from jobs.queries import get_job

LISTS = {"list": "current", "removed": "removed", "held": "held"}
CHANGES = ("delete", "restore", "confirm", "dismiss")


class Command(BaseCommand):
    help = "Shows, deletes and restores documents, and confirms or dismisses those that are held."
    verbs = {
        "list [ID...]": "List the current documents",
        "removed [ID...]": "List the documents that were removed or deleted",
        "held [ID...]": "List the documents that are held for confirmation",
        "show ID...": "Print a document's Markdown. An ID may also be a URL",
        "versions ID...": "List a document's earlier versions",
        "diff [ID...]": "Show what changed in a document, or in a job",
        "delete [ID...]": "Delete these documents, or those that the options choose",
        "restore [ID...]": "Bring removed documents back",
        "confirm [ID...]": "Accept what a run found for held documents",
        "dismiss [ID...]": "Keep held documents as they are",
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verbs(parser)
        parser.add_argument("ids", nargs="*", metavar="ID", help="a document's id or URL")
        filters.add_arguments(parser)
        parser.add_argument("--limit", type=int, help="list, removed, held: at most this many")
        parser.add_argument("--job", help="diff: everything that this job changed")

    def handle(self, *args: Any, **options: Any) -> None:
        verb, chosen = options["verb"], filters.read(options)
        documents = [queries.look_up(name, chosen.definition_id) for name in options["ids"]]
        if options["job"] and verb != "diff":
            raise Refused("Only `documents diff` takes --job")
        if verb in LISTS:
            if (options["limit"] or 0) < 0:
                raise Refused("--limit cannot be negative")
            listed = _select(documents, chosen, LISTS[verb]).order_by("pk")
            self.list_documents(LISTS[verb], listed[: options["limit"] or None])
        elif verb in CHANGES and not documents and chosen == Filters():
            raise Refused(f"`documents {verb}` needs ids, or --definition, --tag or --since")
        elif verb == "confirm":
            done = removals.confirm(_select(documents, chosen, "held"))
            said = f"Confirmed {done.total():,} held documents"
            details = "".join(f", {count:,} {what}" for what, count in done.items())
            self.show({"confirmed": done.total()}, said + details.replace(",", ":", 1))
        elif verb == "dismiss":
            count = removals.dismiss(_select(documents, chosen, "held"))
            self.report("dismissed", count, "held documents, which keep their text")
        elif verb == "delete":
            self.report("deleted", removals.delete(_select(documents, chosen, "current")))
        elif verb == "restore":
            self.report("restored", removals.restore(_select(documents, chosen, "removed")))
        elif verb == "diff" and options["job"]:
            self.show_job(get_job(options["job"]).root_id)
        elif not documents:
            raise Refused(f"`documents {verb}` needs a document's id or URL")
        else:
            views = {"show": self.show_text, "versions": self.show_versions, "diff": self.show_diff}
            for document in documents:
                views[verb](document)

    def report(self, done: str, count: int, things: str = "documents") -> None:
        self.show({done: count}, f"{done.capitalize()} {count:,} {things}")

    def list_documents(self, state: str, documents: QuerySet[Document]) -> None:
        rows = (d.as_json(content=False) for d in documents.iterator())
        columns = [
            "id",
            "definition_id",
            "url",
            "title" if state == "current" else "removal_reason",
        ]
        self.show_table(rows, columns, f"No {state} documents.")

    def show_text(self, document: Document) -> None:
        if document.removed_at:
            self.say(f"Removed on {document.removed_at:%Y-%m-%d}: {document.removal_reason}")
        elif document.held:
            self.say(f"Held, and perhaps out of date: {document.removal_reason}")
        self.show(document.as_json(), document.content_markdown)

    def show_versions(self, document: Document) -> None:
        rows = (revision.as_json() for revision in diffs.of_document(document))
        columns = ["id", "changed_at", "replaced_at", "replaced_by_job", "title"]
        self.show_table(rows, columns, "It has no earlier versions.")

    def show_diff(self, document: Document) -> None:
        revisions = diffs.of_document(document)
        for revision in revisions:
            heading = f"=== {revision.at:%Y-%m-%d %H:%M:%S}Z, job {revision.job_id}"
            self.show(revision.as_json(), f"{heading}\n{revision.diff.as_text()}")
        if not revisions:
            self.say("It has no earlier versions.")

    def show_job(self, job_id: int) -> None:
        changes = diffs.changes_of_job(job_id)
        for batch in batches.by_id(changes, 50):
            for entry in diffs.explain(batch):
                row = entry.as_json()
                self.show(row, f"=== {row['kind']} {row['url']}\n{row['diff'] or ''}".rstrip())
        if not changes.exists():
            self.say(f"Job {job_id} changed nothing.")


def _select(named: list[Document], chosen: Filters, state: str) -> QuerySet[Document]:
    documents = chosen.apply(queries.in_state(state))
    return documents.filter(pk__in=[document.pk for document in named]) if named else documents

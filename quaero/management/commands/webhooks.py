import sys
from argparse import ArgumentParser
from typing import Any

from jobs.errors import Refused
from jobs.management.base import Command as BaseCommand
from jobs.utils.values import split_commas
from quaero.models import Event, Webhook
from quaero.models.webhooks import DEFAULT_EVENTS
from quaero.webhooks import outbox, sending, store


class Command(BaseCommand):
    help = "Manages webhooks. `add` and `rotate` print the signing secret, once."
    verbs = {
        "add NAME URL": "Add a webhook and print its signing secret, once",
        "list": "List the webhooks",
        "edit NAME [URL]": "Change a webhook's URL, events, definition, query or tag",
        "enable NAME": "Send to a webhook again",
        "disable NAME": "Stop sending to a webhook",
        "test NAME": "Send a test notice now",
        "log NAME": "List a webhook's notices and how each fared",
        "retry NAME": "Queue the notices that failed again",
        "rotate NAME": "Make a new signing secret and print it, once",
        "delete NAME": "Delete a webhook",
    }

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verbs(parser)
        parser.add_argument("name", nargs="?")
        parser.add_argument("url", nargs="?", help="add, edit: where to post")
        events = f"add, edit: any of {', '.join(Event.values)}; all but the last by default"
        parser.add_argument("--event", action="append", help=events)
        parser.add_argument("--definition", help="add, edit: only this definition's events")
        watch = "add, edit: for document.changed,"
        parser.add_argument("--matching", metavar="QUERY", help=f"{watch} words in changed lines")
        parser.add_argument("--tag", action="append", help=f"{watch} a tag of the document")

    def handle(self, *args: Any, **options: Any) -> None:
        verb, name, url = options["verb"], options["name"], options["url"]
        events = options["event"] and split_commas(",".join(options["event"]))
        tag = options["tag"] and ",".join(split_commas(",".join(options["tag"])))
        scope = {
            "definition_id": options["definition"],
            "matching": options["matching"],
            "tag": tag,
        }
        if verb == "list":
            self.list_webhooks()
        elif not name or (verb == "add" and not url):
            raise Refused(f"`webhooks {verb}` needs a name{' and a URL' if verb == 'add' else ''}")
        elif verb == "add":
            given = {key: value or "" for key, value in scope.items()}
            self.show_secret(store.create(name, url, events or (), **given, trusted=True))
        elif verb in ("edit", "enable", "disable"):
            changes = {"url": url, "events": events} | scope
            enabled = None if verb == "edit" else verb == "enable"
            webhook = store.edit(name, trusted=True, enabled=enabled, **changes)
            state = "enabled" if webhook.enabled else "disabled"
            self.show(webhook.as_json(), f"Webhook {name} is saved and {state}")
        else:
            getattr(self, verb)(store.get(name))

    def list_webhooks(self) -> None:
        rows = [webhook.as_json() for webhook in Webhook.objects.order_by("name")]
        for row in [] if self.as_json else rows:
            row["events"] = (
                "default" if row["events"] == DEFAULT_EVENTS else ",".join(row["events"])
            )
        columns = ["name", "url", "events", "definition_id", "matching", "enabled", "last_error"]
        self.show_table(rows, columns, "No webhooks.")

    def show_secret(self, webhook: Webhook) -> None:
        self.say(f"The signing secret of {webhook.name}, which is not shown again:")
        self.show(webhook.as_json() | {"secret": webhook.secret}, webhook.secret)

    def test(self, webhook: Webhook) -> None:
        error = sending.post(outbox.compose_test(webhook)).error
        self.show({"delivered": not error, "error": error}, error or "Delivered")
        if error:
            sys.exit(1)

    def log(self, webhook: Webhook) -> None:
        notices = webhook.notices.defer("body").order_by("-pk")[: None if self.as_json else 50]
        columns = ["created_at", "event", "status", "attempts", "next_attempt_at", "error"]
        self.show_table((n.as_json() for n in notices.iterator()), columns, "Nothing sent yet.")

    def retry(self, webhook: Webhook) -> None:
        count = outbox.retry(webhook)
        self.show({"name": webhook.name, "queued": count}, f"Notices queued again: {count}")

    def rotate(self, webhook: Webhook) -> None:
        self.show_secret(store.rotate(webhook.name))

    def delete(self, webhook: Webhook) -> None:
        store.delete(webhook.name)
        self.show({"name": webhook.name, "deleted": True}, f"Webhook {webhook.name} deleted")

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from jobs.models import DeadEvent, Source
from jobs.sources import editing, fields, inbox
from jobs.sources.controls import VERBS
from quaero import controls
from quaero.admin.base import Window, as_code
from quaero.dashboard.source_form import SourceForm


def _action(verb: str, done: str) -> Any:
    def act(modeladmin: Window, request: HttpRequest, rows: QuerySet[Source]) -> None:
        controls.apply_to_each(request, rows, VERBS[verb], done, "source")

    act.__name__ = verb
    description = f"{verb.capitalize()} selected sources"
    return admin.action(act, description=description, permissions=["change"])


@admin.register(Source)
class SourceAdmin(Window):
    form = SourceForm
    list_display = ["__str__", "url", "enabled", "priority", "failure_count", "last_run_ended_at"]
    list_filter = ["enabled", "priority", "external"]
    search_fields = ["name", "url"]
    ordering = ["name"]
    readonly_fields = ["definition", "external", "paused", "failure_count", "backoff_until"]
    actions = [
        _action("run", "Started"),
        _action("enable", "Enabled"),
        _action("disable", "Disabled"),
        _action("pause", "Paused"),
        _action("resume", "Resumed"),
    ]

    def get_fields(self, request: HttpRequest, obj: Source | None = None) -> list[Any]:
        return [*fields.NAMES, *(self.readonly_fields if obj else [])]

    def view_on_site(self, obj: Source) -> str:
        return reverse("source", args=[obj.pk])

    def buttons(self, row: Source) -> list[str]:
        return ["resume" if row.paused else "run", "disable"] if row.enabled else ["enable"]

    def save_model(self, request: HttpRequest, obj: Source, form: Any, change: bool) -> None:
        obj.pk = form.apply(request.user).pk
        obj.refresh_from_db()

    def delete_model(self, request: HttpRequest, obj: Source) -> None:
        editing.delete(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Source]) -> None:
        for source in queryset:
            editing.delete(source)


@admin.register(DeadEvent)
class DeadEventAdmin(Window):
    list_display = ["__str__", "error", "failed_at"]
    exclude = ["digest", "body"]
    readonly_fields = ["entry_id", "failed_at", "error", "text"]
    ordering = ["-pk"]
    actions = ["replay"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    @admin.display(description="Body")
    def text(self, dead: DeadEvent) -> str:
        return as_code(dead.body)

    # Only on the list: a row's page is one transaction, and a replay may call the source manager.
    @admin.action(description="Replay selected events", permissions=["change"])
    def replay(self, request: HttpRequest, rows: QuerySet[DeadEvent]) -> None:
        controls.apply_to_each(request, rows, inbox.replay, "Replayed", "event")

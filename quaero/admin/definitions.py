from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from jobs import lifecycle
from jobs.definitions import store
from jobs.errors import Refused
from jobs.models import JobDefinition
from quaero import controls, editing
from quaero.admin.base import Window, as_code
from quaero.dashboard import editor

Definitions = QuerySet[JobDefinition]


class DefinitionForm(forms.ModelForm):
    toml = forms.CharField(label="TOML", strip=False, widget=forms.Textarea({"class": "source"}))
    shown = forms.CharField(required=False, widget=forms.HiddenInput)

    class Meta:
        model = JobDefinition
        fields = ["toml"]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.initial["shown"] = editing.digest(self.instance.toml)

    @property
    def is_edited(self) -> bool:
        shown: str = self.data.get("shown") or self.initial["shown"]
        return editing.digest(self.data.get("toml", "")) != shown

    def clean_toml(self) -> str:
        stored, shown = self.instance, self.data.get("shown", "")
        if stored.pk and self.is_edited and editing.is_stale(stored, shown, self.data["toml"]):
            self.data = dict(self.data.items()) | {"shown": self.initial["shown"]}
            problem = "It was changed elsewhere. Save again to replace this text with yours:"
            raise forms.ValidationError(format_html("{}{}", problem, as_code(stored.toml)))
        try:
            self.parsed = editing.check(self.cleaned_data["toml"], self.instance.pk or "")
        except Refused as error:
            raise forms.ValidationError(str(error)) from None
        return self.parsed.toml


@admin.register(JobDefinition)
class DefinitionAdmin(Window):
    form = DefinitionForm
    list_display = ["name", "id", "enabled", "schedule", "next_run_at", "origin"]
    list_filter = ["enabled", "origin", "system"]
    search_fields = ["id", "name"]
    ordering = ["name"]
    actions = ["run", "enable", "disable", "duplicate"]
    readonly_fields = ["text", "enabled", "next_run_at", "origin", "file_path", "trusted_origins"]

    def get_fields(self, request: HttpRequest, obj: JobDefinition | None = None) -> list[Any]:
        if obj is None:
            return ["toml"]
        text, *facts = self.readonly_fields
        return [
            *(["toml", "shown"] if self.has_change_permission(request, obj) else [text]),
            *facts,
        ]

    def has_change_permission(self, request: HttpRequest, obj: JobDefinition | None = None) -> bool:
        return super().has_change_permission(request) and not (obj and editing.why_locked(obj))

    def has_delete_permission(self, request: HttpRequest, obj: JobDefinition | None = None) -> bool:
        return super().has_delete_permission(request) and not (obj and editing.why_locked(obj))

    def view_on_site(self, obj: JobDefinition) -> str:
        return reverse("definition", args=[obj.pk])

    def buttons(self, row: JobDefinition) -> list[str]:
        return ["run", "disable", "duplicate"] if row.enabled else ["enable", "duplicate"]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **options: Any) -> Any:
        is_gone = "toml" in request.POST and not self.get_object(request, unquote(object_id))
        if is_gone:  # The admin would drop the text that was typed.
            return editor.show(request, request.POST["toml"], None, editor.DELETED)
        return super().change_view(request, object_id, *args, **options)

    def save_model(self, request: HttpRequest, obj: JobDefinition, form: Any, change: bool) -> None:
        if form.is_edited:
            obj.pk = editing.save(request.user, form.parsed.toml, obj.pk or "").pk
            obj.refresh_from_db()
        for warning in form.parsed.warnings[:5]:
            messages.warning(request, warning)

    def delete_model(self, request: HttpRequest, obj: JobDefinition) -> None:
        store.delete(obj.pk, editing.BROWSER)

    def delete_queryset(self, request: HttpRequest, queryset: Definitions) -> None:
        if reason := next(filter(None, map(editing.why_locked, queryset)), None):
            raise Refused(reason)
        for definition in queryset:
            self.delete_model(request, definition)

    @admin.display(description="TOML")
    def text(self, definition: JobDefinition) -> str:
        return as_code(definition.toml)

    @admin.action(description="Run selected definitions", permissions=["change"])
    def run(self, request: HttpRequest, rows: Definitions) -> None:
        controls.apply_to_each(request, rows, lifecycle.start, "Started", "job")

    @admin.action(description="Enable selected definitions", permissions=["change"])
    def enable(self, request: HttpRequest, rows: Definitions) -> None:
        controls.apply_to_each(
            request, rows, lambda row: store.set_enabled(row.pk, True), "Enabled", "definition"
        )

    @admin.action(description="Disable selected definitions", permissions=["change"])
    def disable(self, request: HttpRequest, rows: Definitions) -> None:
        controls.apply_to_each(
            request, rows, lambda row: store.set_enabled(row.pk, False), "Disabled", "definition"
        )

    @admin.action(description="Duplicate selected definitions", permissions=["add"])
    def duplicate(self, request: HttpRequest, rows: Definitions) -> None:
        controls.apply_to_each(
            request, rows, partial(editing.duplicate, request.user), "Duplicated", "definition"
        )

from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html

from jobs import lifecycle, logs, queries
from jobs.definitions.parsing import parse
from jobs.errors import Refused
from jobs.models import Job, Status
from jobs.verbs import VERBS
from quaero import access, controls
from quaero.admin.base import Window, as_code

LOG_LINES = 100


def _action(name: str) -> Callable[..., HttpResponse | None]:
    verb = VERBS[name]

    def act(_: Any, request: HttpRequest, rows: QuerySet[Job]) -> HttpResponse | None:
        jobs = controls.apply_to_each(request, rows, verb.apply, verb.done, "job")
        made_one = name in ("copy", "rerun") and len(jobs) == 1
        return redirect("admin:jobs_job_change", jobs[0].pk) if made_one else None

    act.__name__ = name
    return admin.action(act, description=f"{verb.label} selected jobs", permissions=["change"])


class JobForm(forms.ModelForm):
    class Meta:
        model = Job
        fields = ["name", "description", "toml"]
        widgets = {
            "description": forms.Textarea({"rows": "2"}),
            "toml": forms.Textarea({"class": "source"}),
        }

    def clean_toml(self) -> str:
        try:
            return parse(self.cleaned_data["toml"], self.instance.definition_id).toml
        except Refused as error:
            raise forms.ValidationError(str(error)) from None


@admin.register(Job)
class JobAdmin(Window):
    form = JobForm
    list_display = ["id", "name", "definition_id", "status", "trigger", "created_at"]
    list_display_links = ["id", "name"]
    list_filter = ["status"]
    search_fields = ["name", "definition_id"]
    actions = [_action(name) for name in VERBS if name != "delete"]
    readonly_fields = [
        "text",
        "status",
        "error",
        "definition_id",
        "created_at",
        "started_at",
        "finished_at",
        "steps",
        "log",
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        return queries.top_level()

    def get_fields(self, request: HttpRequest, obj: Job | None = None) -> list[Any]:
        text, *facts = self.readonly_fields
        if obj and obj.status == Status.DRAFT:
            return ["name", "description", "status", "toml"]
        return ["name", "description", *facts, text]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def view_on_site(self, obj: Job) -> str:
        return reverse("job", args=[obj.pk])

    def buttons(self, row: Job) -> list[str]:
        return [*controls.offered(row), "copy"]

    def label(self, row: Job, name: str, description: str) -> str:
        return controls.offered(row).get(name, VERBS[name]).label

    def name_for_deletion(self, row: Job) -> str:
        return f"{row}, which is {row.status} and will be cancelled" if row.is_active else str(row)

    def save_model(self, request: HttpRequest, obj: Job, form: Any, change: bool) -> None:
        """Never the whole row, which a worker may have moved on."""
        lifecycle.rename(obj, obj.name, obj.description)
        if "toml" in form.cleaned_data:
            lifecycle.edit_draft(obj, obj.toml, trusted=access.is_trusted(request.user))

    def delete_model(self, request: HttpRequest, obj: Job) -> None:
        # Outside the admin's transaction, so that a large job goes in batches.
        transaction.on_commit(partial(lifecycle.delete, obj))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Job]) -> None:
        for job in queryset:
            self.delete_model(request, job)

    @admin.display(description="Definition")
    def text(self, job: Job) -> str:
        return as_code(job.toml)

    @admin.display(description="Steps")
    def steps(self, job: Job) -> str:
        steps = job.children.order_by("pk")
        return as_code("\n".join(f"{s.name}: {s.status}  {s.error or s.tally()}" for s in steps))

    @admin.display(description="Log")
    def log(self, job: Job) -> str:
        newest = list(logs.of_tree(job).reverse()[:LOG_LINES])
        lines = as_code("\n".join(entry.as_line() for entry in reversed(newest)))
        link = reverse("job-log", args=[job.pk])
        return format_html('{}<a href="{}">Download the whole log</a>', lines, link)

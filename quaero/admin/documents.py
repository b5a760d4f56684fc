from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

from crawler.models import Document
from quaero.admin.base import Window


@admin.register(Document)
class DocumentAdmin(Window):
    """Read-only: the dashboard deletes and restores, through the store."""

    list_display = ["__str__", "url", "definition_id", "changed_at", "removed_at"]
    search_fields = ["url", "title"]
    fields = [
        "title",
        "url",
        "definition_id",
        "source_type",
        "tags",
        "metadata",
        "annotations",
        "changed_at",
        "checked_at",
        "removed_at",
        "removal_reason",
    ]

    def has_add_permission(self, request: HttpRequest, obj: Document | None = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    def view_on_site(self, obj: Document) -> str:
        return reverse("document", args=[obj.pk])

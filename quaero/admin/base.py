"""What the admin's screens share."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html

from jobs.errors import Refused
from quaero import access

MOST_SELECTED = 500


class Window(admin.ModelAdmin):
    """No page of it reads a whole table, and its actions are buttons on a row's own page too."""

    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    change_form_template = "admin/window_form.html"

    def buttons(self, row: Any) -> list[str]:
        """The names of the actions that suit this row."""
        return []

    def label(self, row: Any, name: str, description: str) -> str:
        return description.partition(" selected")[0]

    def name_for_deletion(self, row: Any) -> str:
        """The row as the page that confirms a deletion lists it, with what else would happen."""
        return str(row)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django lets a list be filtered by any column, which would spell a secret out."""
        offered = lookup.partition("__")[0] in self.list_filter
        return offered and super().lookup_allowed(lookup, value, request)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        allowed, row = dict(self.get_action_choices(request, [])), kwargs.get("obj")
        names = [name for name in (self.buttons(row) if row else []) if name in allowed]
        context["buttons"] = {name: self.label(row, name, allowed[name]) for name in names}
        context["warning"] = access.trust_warning(request.user, row)
        return super().render_change_form(request, context, *args, **kwargs)

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        """A button saves the form, then acts."""
        if action := self.get_actions(request).get(request.POST.get("_button", "")):
            rows = self.get_queryset(request).filter(pk=obj.pk)
            response: Any = action[0](self, request, rows)
            return response or redirect(request.path)
        return super().response_change(request, obj)

    def response_action(self, request: HttpRequest, queryset: QuerySet[Any]) -> HttpResponse | None:
        if request.POST.get("select_across") == "1" and queryset.count() > MOST_SELECTED:
            raise Refused(f"Select at most {MOST_SELECTED} rows at a time")
        return super().response_action(request, queryset)

    def get_deleted_objects(
        self, objs: Iterable[Any], request: HttpRequest
    ) -> tuple[list[str], dict[str, int], set[str], list[str]]:
        """Names the rows alone. Django would load and list every log entry and URL under them."""
        names = [self.name_for_deletion(row) for row in islice(objs, MOST_SELECTED)]
        return names, {str(self.opts.verbose_name_plural): len(names)}, set(), []


def as_code(text: str) -> str:
    return format_html('<pre class="source">{}</pre>', text)

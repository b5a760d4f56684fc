"""Documents that were removed or are held: deleting, restoring and confirming."""

from typing import Any

from django.contrib import messages
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST, require_safe

from crawler.documents import queries, removals
from crawler.models import Document
from jobs.errors import Refused
from jobs.models import JobDefinition
from quaero.dashboard.documents import filters_of
from quaero.dashboard.pages import go_back, paginate, ticked


def held_counts(definition_id: str = "") -> list[dict[str, Any]]:
    grouped = removals.held(definition_id).values("definition_id").order_by("definition_id")
    rows = list(grouped.annotate(count=Count("pk")))
    definitions = JobDefinition.objects.filter(pk__in=[row["definition_id"] for row in rows])
    names = dict(definitions.values_list("pk", "name"))
    return [{**row, "name": names.get(row["definition_id"], row["definition_id"])} for row in rows]


@require_safe
def removed(request: HttpRequest) -> HttpResponse:
    rows = filters_of(request).apply(queries.in_state("removed"))
    page = paginate(request, rows.order_by("-removed_at", "-pk"))
    return render(request, "dashboard/documents_removed.html", {"page": page})


@require_safe
def held(request: HttpRequest) -> HttpResponse:
    definition_id = request.GET.get("definition", "")
    page = paginate(request, removals.held(definition_id).order_by("definition_id", "pk"))
    context = {"page": page, "groups": held_counts(definition_id)}
    return render(request, "dashboard/documents_held.html", context)


@require_POST
def control(request: HttpRequest) -> HttpResponse:
    match request.POST.get("verb"):
        case "delete":
            done = {"deleted": removals.delete(_chosen(request))}
        case "restore":
            done = {"restored": removals.restore(_chosen(request))}
        case "confirm":
            done = dict(removals.confirm(_chosen(request))) or {"confirmed": 0}
        case "keep":
            done = {"kept": removals.dismiss(_chosen(request))}
        case _:
            raise Refused("Choose delete, restore, confirm or keep")
    for what, count in done.items():
        verb, _, rest = what.capitalize().partition(" ")
        messages.success(
            request, f"{verb} {count:,} document{pluralize(count)} {rest}".strip() + "."
        )
    return go_back(request, "documents")


def _chosen(request: HttpRequest) -> QuerySet[Document]:
    """The ticked documents, a definition's held ones, or with `?all` all that match the filters."""
    if definition_id := request.POST.get("definition"):
        return removals.held(definition_id)
    if "all" not in request.GET:
        return Document.objects.filter(pk__in=ticked(request))
    return filters_of(request).apply(Document.objects.all())

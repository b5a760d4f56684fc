"""Documents that were removed or wait to be: deleting, restoring and confirming."""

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
    definition_id = request.POST.get("definition", "")
    match request.POST.get("verb"):
        case "delete":
            done, count = "Deleted", removals.delete(_chosen(request))
        case "restore":
            done, count = "Restored", removals.restore(_chosen(request))
        case "confirm" if definition_id:
            done, count = "Removed", removals.confirm(definition_id)
        case "keep" if definition_id:
            done, count = "Kept", removals.dismiss(definition_id)
        case _:
            raise Refused("Choose delete or restore, or confirm or keep with a definition")
    messages.success(request, f"{done} {count:,} document{pluralize(count)}.")
    return go_back(request, "documents")


def _chosen(request: HttpRequest) -> QuerySet[Document]:
    """The ticked documents, or with `?all` those that match the filters."""
    if "all" not in request.GET:
        return Document.objects.filter(pk__in=ticked(request))
    return filters_of(request).apply(Document.objects.all())

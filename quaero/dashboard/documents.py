"""Searching, listing and exporting documents."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from crawler.documents.export import Export
from crawler.models import Document
from crawler.search.filters import Filters
from crawler.search.results import Results, search
from jobs.errors import Refused
from jobs.models import JobDefinition
from jobs.utils.text import number
from quaero.dashboard.pages import download, paginate

HITS_A_PAGE = 20
MOST_CHOICES = 300


def filters_of(request: HttpRequest) -> Filters:
    return Filters(request.GET.get("definition", ""), request.GET.get("tag", ""))


@require_safe
@vary_on_headers("HX-Target")
def document_list(request: HttpRequest) -> HttpResponse:
    if query := request.GET.get("q", "").lstrip():
        context = _search(request, query)
    else:
        # A batch shares one time, and PostgreSQL may order a tie differently on each page.
        newest = filters_of(request).current().order_by("-changed_at", "-pk")
        context = {"page": paginate(request, newest.defer("metadata", "annotations"))}
    if request.headers.get("HX-Target") == "results":
        return render(request, "dashboard/_results.html", context)
    return render(request, "dashboard/documents.html", context | filter_choices())


@require_safe
def export(request: HttpRequest) -> HttpResponseBase:
    chosen = Export(filters_of(request), request.GET.get("format", "jsonl"))
    return download(chosen, chosen.file_name, chosen.content_type)


def _search(request: HttpRequest, query: str) -> dict[str, Any]:
    def find(page: int) -> Results:
        # The same while typing and after a reload, so that a link shows what its sender saw.
        offset = (page - 1) * HITS_A_PAGE
        return search(query, filters_of(request), limit=HITS_A_PAGE, offset=offset, typing=True)

    try:
        results = find(max(number(request.GET.get("page")), 1))
    except Refused as error:
        return {"query": query, "error": error}
    page = paginate(request, range(results.total), HITS_A_PAGE)
    if results.total and not results.hits:  # Past the last page, which the paginator then gives.
        results = find(page.number)
    return {"query": query, "results": results, "page": page}


def filter_choices() -> dict[str, Any]:
    """Documents outlive their definition, so the ids come from the documents."""
    ids = Document.objects.order_by("definition_id").values_list("definition_id", flat=True)
    names = {pk: pk for pk in ids.distinct()[:MOST_CHOICES]}
    tags: set[str] = set()
    for pk, name, spec in JobDefinition.objects.filter(pk__in=names).values_list(
        "pk", "name", "spec"
    ):
        names[pk] = name
        tags.update(spec["tags"], *(step["config"].get("tags", []) for step in spec["steps"]))
    definitions = [{"id": pk, "name": name} for pk, name in names.items()]
    return {"definitions": sorted(definitions, key=lambda row: row["name"]), "tags": sorted(tags)}

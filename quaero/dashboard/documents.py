"""Searching, listing and exporting documents."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from crawler.documents.export import Export
from crawler.models import Document
from crawler.search.filters import Filters
from crawler.search.results import Results, match_of, search
from jobs.errors import Refused
from jobs.models import Job, JobDefinition
from jobs.utils.text import number
from jobs.utils.values import split_commas
from quaero.dashboard.pages import download, kept_if_slow, paginate

HITS_A_PAGE = 20
MOST_CHOICES = 300


def filters_of(request: HttpRequest) -> Filters:
    tags = ",".join(split_commas(request.GET.get("tag", "")))
    return Filters(",".join(filter(None, request.GET.getlist("definition"))), tags)


@require_safe
@vary_on_headers("HX-Target")
def document_list(request: HttpRequest) -> HttpResponse:
    if query := request.GET.get("q", "").lstrip():
        context = _search(request, query)
    else:
        # A batch shares one time, and PostgreSQL may order a tie differently on each page.
        newest = filters_of(request).current().order_by("-changed_at", "-pk")
        context = {"page": paginate(request, newest.defer("metadata", "annotations"))}
    context["is_filtered"] = filters_of(request) != Filters()
    if request.headers.get("HX-Target") == "results":
        return render(request, "dashboard/_results.html", context)
    return render(request, "dashboard/documents.html", context | filter_choices())


@require_safe
def export(request: HttpRequest) -> HttpResponseBase:
    filters, ids = filters_of(request), None
    if query := request.GET.get("q", "").lstrip():
        match = match_of(query, filters, typing=True)
        ids = match.ids if match else set()
    chosen = Export(filters, request.GET.get("format", "jsonl"), ids=ids)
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
    names = definition_names(ids.distinct()[:MOST_CHOICES])
    definitions = [{"id": pk, "name": name} for pk, name in names.items()]
    definitions.sort(key=lambda row: row["name"])
    return {"definitions": definitions, "tags": kept_if_slow("document-tags", _tags)}


def definition_names(ids: Iterable[str]) -> dict[str, str]:
    """One that was deleted goes by the name of its last job, or else by its site."""
    ids = list(ids)
    names = dict(JobDefinition.objects.filter(pk__in=ids).values_list("pk", "name"))
    for pk in set(ids) - names.keys():
        jobs = Job.objects.filter(definition_id=pk, parent=None).order_by("-pk")
        urls = Document.objects.filter(definition_id=pk).values_list("url", flat=True)
        name = (
            jobs.values_list("name", flat=True).first() or urlsplit(next(iter(urls[:1]), "")).netloc
        )
        names[pk] = f"{name or pk} (deleted)"
    return names


def _tags() -> list[str]:
    lists = Document.objects.current().order_by().values_list("tags", flat=True).distinct()
    return sorted({tag for tags in lists[:MOST_CHOICES] for tag in tags})

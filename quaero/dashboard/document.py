"""One document: the reader, its versions and its file."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from crawler.documents import diffs, export
from crawler.documents.queries import get_document
from quaero.dashboard import markdown
from quaero.dashboard.pages import download, paginate

# What a summarize step notes for itself, to know which text it has worked on.
FINGERPRINTS = ("summary_of", "keywords_of")


@require_safe
def read(request: HttpRequest, pk: int) -> HttpResponse:
    document = get_document(pk)
    page = paginate(request, markdown.parts(document), 1)
    context = {
        "document": document,
        "tab": "read",
        "page": page,
        "html": markdown.to_html(page[0], document),
        "details": _details(document.metadata | document.annotations),
        "versions": document.versions.count(),
    }
    return render(request, "dashboard/document.html", context)


@require_safe
def versions(request: HttpRequest, pk: int) -> HttpResponse:
    document = get_document(pk)
    edits = diffs.of_document(document)
    context = {"document": document, "tab": "versions", "edits": edits, "versions": len(edits)}
    return render(request, "dashboard/document_versions.html", context)


@require_safe
def markdown_file(request: HttpRequest, pk: int) -> HttpResponseBase:
    document = get_document(pk)
    name = export.file_path(document).rpartition("/")[2]
    return download([export.markdown_file(document)], name, "text/markdown; charset=utf-8")


def _details(values: dict[str, Any]) -> list[tuple[str, str]]:
    def text(value: Any) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{key}: {text(item)}" for key, item in value.items())
        return ", ".join(map(text, value)) if isinstance(value, list) else str(value)

    shown = {key: value for key, value in values.items() if value and key not in FINGERPRINTS}
    return [(key, text(value)[:3000]) for key, value in shown.items()]

"""One document: the reader, its versions and its file."""

from bisect import bisect_right
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from crawler.documents import diffs, export
from crawler.documents.queries import get_document
from crawler.models import Document
from crawler.search import passages
from crawler.search.results import highlighter_for
from jobs.utils.text import number
from quaero.dashboard import markdown
from quaero.dashboard.documents import definition_names
from quaero.dashboard.markdown import Anchor
from quaero.dashboard.pages import download

# What a summarize step notes for itself, to know which text it has worked on.
FINGERPRINTS = ("summary_of", "keywords_of")
MOST_IN_OUTLINE = 1000


@require_safe
def read(request: HttpRequest, pk: int) -> HttpResponse:
    """`q` has words to mark. It opens at the `offset` of a passage, or `at` an anchor."""
    document = get_document(pk)
    parts, anchors = markdown.parts(document), markdown.anchors_of(document)
    outline = _outline(document, anchors)
    line = next((anchor.line for anchor in anchors if anchor.id == request.GET.get("at")), 0)
    if "offset" in request.GET:
        line = document.content_markdown.count("\n", 0, max(number(request.GET["offset"]), 0))
        anchors = sorted([*anchors, Anchor(line, markdown.PASSAGE)])
    first = bisect_right([part.line for part in parts], line) if line else 1
    page = Paginator(parts, 1).get_page(request.GET.get("page", first))
    highlighter = highlighter_for(query, document) if (query := request.GET.get("q")) else None
    context = {
        "document": document,
        "tab": "read",
        "page": page,
        "html": markdown.to_html(page[0], document, anchors, highlighter),
        "outline": outline,
        "name": definition_names([document.definition_id])[document.definition_id],
        "details": _details(document.metadata | document.annotations),
        "versions": document.versions.count(),
    }
    return render(request, "dashboard/document.html", context)


@require_safe
def versions(request: HttpRequest, pk: int) -> HttpResponse:
    document = get_document(pk)
    edits = diffs.of_document(document)
    context = {"document": document, "tab": "versions", "edits": edits, "versions": len(edits)}
    context["name"] = definition_names([document.definition_id])[document.definition_id]
    return render(request, "dashboard/document_versions.html", context)


@require_safe
def markdown_file(request: HttpRequest, pk: int) -> HttpResponseBase:
    document = get_document(pk)
    name = export.file_path(document).rpartition("/")[2]
    return download([export.markdown_file(document)], name, "text/markdown; charset=utf-8")


def _outline(document: Document, anchors: list[Anchor]) -> list[dict[str, Any]]:
    """Its headings, and the terms that the page gave an id."""
    text, ids = document.content_markdown, dict(reversed(anchors))
    entries: list[dict[str, Any]] = []
    line = done = 0
    above: list[int] = []
    for label in passages.outline(text, document.content.anchors):
        line, done = line + text.count("\n", done, label.start), label.start
        if label.markdown and line in ids and len(entries) < MOST_IN_OUTLINE:
            above = [level for level in above if level < label.level] + [label.level]
            name = label.text.partition("(")[0] if label.level == passages.TERM else label.text
            entries.append(
                {"id": ids[line], "text": name or label.text, "depth": min(len(above), 4)}
            )
    return entries if len(entries) > 1 else []


def _details(values: dict[str, Any]) -> list[tuple[str, str]]:
    def text(value: Any) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{key}: {text(item)}" for key, item in value.items())
        return ", ".join(map(text, value)) if isinstance(value, list) else str(value)

    shown = {key: value for key, value in values.items() if value and key not in FINGERPRINTS}
    return [(key, text(value)[:3000]) for key, value in shown.items()]

"""Full-text search over the current documents."""

from dataclasses import dataclass, replace
from typing import Any

from crawler.models import Document
from crawler.search import ranking, syntax
from crawler.search.filters import Filters
from crawler.search.snippets import Highlighter, Piece
from jobs.errors import Refused


@dataclass(frozen=True)
class Hit:
    """`title` and `snippet` are plain text in pieces: escape each, and mark the matched ones."""

    document: Document
    title: list[Piece]
    snippet: list[Piece]

    def as_json(self) -> dict[str, Any]:
        return self.document.as_json() | self.excerpt()

    def excerpt(self) -> dict[str, Any]:
        brief, highlights = "", []
        for text, matched in self.snippet:
            if matched:
                highlights.append([len(brief), len(brief) + len(text)])
            brief += text
        return {"brief": brief, "highlights": highlights}


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    total: int
    # More than `total` match, but only that many were ranked.
    capped: bool = False


def search(
    text: str,
    filters: Filters | None = None,
    *,
    limit: int = 20,
    offset: int = 0,
    typing: bool = False,
) -> Results:
    """Takes `words "a phrase" -without this OR that prefix*`. No words find nothing.

    With `typing`, the last word matches as a prefix.
    """
    if limit < 1 or offset < 0:
        raise Refused("The limit must be 1 or more, and the offset 0 or more")
    query, filters = syntax.parse(text, typing=typing), filters or Filters()
    if query.source_type:
        filters = replace(filters, source_type=query.source_type)
    within = None if filters == Filters() else filters.current()
    if not query.groups:
        if query.excluded or query.source_type:
            raise Refused("Add a word to look for: -word and type: only narrow a search")
        return Results([], 0)
    ids, capped = ranking.rank(query, within)
    page = ids[offset : offset + limit]
    found = Document.objects.current_among(page).with_content().in_bulk()
    highlighter = Highlighter([query.as_phrase, *query.terms])
    hits = [
        Hit(d, highlighter.mark(str(d)), highlighter.snippet(d.content_markdown))
        for d in (found[pk] for pk in page if pk in found)
    ]
    return Results(hits, len(ids), capped)

"""Search: from a query and filters to documents, each with its best passage."""

import re
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any
from urllib.parse import quote

from django.conf import settings

from crawler.models import Document
from crawler.search import passages, ranking, syntax
from crawler.search.filters import Filters
from crawler.search.languages import language_of
from crawler.search.lookup import Lookup
from crawler.search.matching import Match
from crawler.search.passages import Passage
from crawler.search.ranking import Place
from crawler.search.snippets import Highlighter, Piece, densest
from crawler.search.text import UNSPACED, plain_text
from crawler.search.words import unescaped
from jobs.errors import Refused

# Of a code block or table row that is too long for a passage, this much is searched for a snippet.
MOST_SCANNED = 100_000
MOST_COMPARED = 4
_OPENING_HEADINGS = re.compile(r"\A(?:#{1,6} .*\n+)+")
_QUOTING_MESSAGE = re.compile(r'^[^"“”]*\w: .*["“”]', re.DOTALL)


@dataclass(frozen=True)
class Hit:
    """`title` and `snippet` are plain text in pieces: escape each, and mark the matched ones."""

    document: Document
    title: list[Piece]
    snippet: list[Piece]
    # The document's URL, with the page's own anchor if it has one there.
    link: str
    heading_path: list[str]
    # As Markdown, and where that starts in the document's.
    passage: str
    offset: int

    def as_json(self) -> dict[str, Any]:
        return self.document.as_json() | self.excerpt()

    def excerpt(self) -> dict[str, Any]:
        brief, highlights = "", []
        for text, matched in self.snippet:
            if matched:
                highlights.append([len(brief), len(brief) + len(text)])
            brief += text
        place = {"link": self.link, "heading_path": self.heading_path, "passage": self.passage}
        return place | {"brief": brief, "highlights": highlights}


@dataclass(frozen=True)
class Results:
    hits: list[Hit]
    total: int
    # More than `total` may match, but would rank far down.
    capped: bool = False
    # Sentences for the user, such as that a typo was mended. Show them with the hits.
    notes: list[str] = field(default_factory=list)
    # From each word that no document has to the one that was searched for.
    corrections: dict[str, str] = field(default_factory=dict)


def search(
    text: str,
    filters: Filters | None = None,
    *,
    limit: int = 20,
    offset: int = 0,
    typing: bool = False,
) -> Results:
    """Takes `words +needed "a phrase" -without this OR that prefix*`. No words find nothing.

    With `typing`, the last word also matches as a prefix. Documents that the filters leave out
    have no effect on the results, their count or the notes.
    """
    if limit < 1 or offset < 0:
        raise Refused("The limit must be 1 or more, and the offset 0 or more")
    match = match_of(text, filters, typing=typing, needed=offset + limit)
    if match is None:
        return Results([], 0)
    ids = match.rough_order(max(offset + limit, ranking.MOST_READ))
    best, rest = ranking.score_first(match, ids)
    notes = match.notes
    # A model has little to say about one word, which is mostly a name.
    is_one_name = " " not in text.strip() and not UNSPACED.search(text)
    if settings.QUAERO.llm.embedding_model and best and not is_one_name:
        from crawler.search import meaning  # It imports requests, which slows the command's start.

        notes = notes + meaning.rerank(match.text, best)
    best.sort(key=lambda scored: -scored.score)
    page = best[offset : offset + limit]
    page += ranking.score(match, rest[max(offset - len(best), 0) :][: limit - len(page)])
    found = Document.objects.current_among([s.id for s in page]).with_content().in_bulk()
    highlighter = cache(partial(Highlighter, match))
    hits = [
        _hit(document, scored.best_passage, highlighter(_language(document)))
        for scored in page
        if (document := found.get(scored.id))
    ]
    return Results(hits, len(match.ids), match.capped, notes, match.corrections)


def match_of(
    text: str, filters: Filters | None, *, typing: bool = False, needed: int | None = None
) -> Match | None:
    """Which documents match, in no order. None if the query has no words."""
    query, filters = syntax.parse(text, typing=typing), filters or Filters()
    if query.source_type:
        filters = replace(filters, source_type=query.source_type)
    within = None if filters == Filters() else filters.current()
    if not query.groups and (query.excluded or query.source_type):
        raise Refused("Add a word to look for: -word and type: only narrow a search")
    if not query.groups:
        return None
    match = Match(query, lookup := Lookup(within), needed=needed)
    # An error message quotes the user's own names, which no manual has.
    if not match.ids and _QUOTING_MESSAGE.search(text):
        match = Match(
            syntax.parse(re.sub('["“”]', " ", text), typing=typing), lookup, needed=needed
        )
        match.notes.append("No document has what the message quotes, so its quotes were ignored.")
    return match


def highlighter_for(text: str, document: Document) -> Highlighter:
    """To mark a query's words anywhere in one document."""
    lookup = Lookup(Document.objects.filter(pk=document.pk))
    return Highlighter(Match(syntax.parse(text, typing=True), lookup), _language(document))


def link_to(document: Document, anchor: str) -> str:
    if not anchor or not document.url or "#" in document.url:
        return document.url
    return f"{document.url}#{quote(anchor, safe='!$&*+,/:;=?@')}"


def _language(document: Document) -> str:
    return language_of(
        document.metadata.get("language"), plain_text(document.content_markdown[:5000])
    )


def _hit(document: Document, best: tuple[Place, Place], highlighter: Highlighter) -> Hit:
    markdown = document.content_markdown
    start, end = (_offset(markdown, place) for place in best)
    # The index knows only roughly where passages are cut, so this chooses among those it meant.
    near = passages.overlapping(markdown, document.content.anchors, start, end)
    texts = {p: _shortened(markdown[p.start : p.end], highlighter) for p in near[:MOST_COMPARED]}
    passage = (
        max(texts, key=lambda p: highlighter.worth(unescaped(plain_text(texts[p]))))
        if near[1:]
        else near[0]
    )
    text = texts[passage]
    # The headings are shown above the snippet, so it repeats them only if nothing else matched.
    snippet = highlighter.snippet(_OPENING_HEADINGS.sub("", text))
    if not any(piece.matched for piece in snippet):
        snippet = highlighter.snippet(text)
    link = link_to(document, _anchor(passage, highlighter))
    title = highlighter.mark(str(document))
    return Hit(document, title, snippet, link, passage.heading_path, text, passage.start)


def _anchor(passage: Passage, highlighter: Highlighter) -> str:
    """Where several headings or terms share a text, that of the one that matched."""
    anchored = [label for label in reversed(passage.labels) if label.anchor]
    if len(anchored) < 2:
        return passage.anchor

    return max(anchored, key=lambda label: highlighter.worth(label.text.partition("(")[0])).anchor


def _offset(markdown: str, place: Place) -> int:
    rest = markdown.split("\n", place.line)[-1]
    return len(markdown) - len(rest) + int(place.along * len(rest.partition("\n")[0]))


def _shortened(markdown: str, highlighter: Highlighter) -> str:
    """A code block or table row may be longer than a passage. Then the lines that matched stay."""
    if len(markdown) <= passages.SIZE:
        return markdown
    fence = re.search(r"^[ >]*(?:[-*+] |\d+[.)] )?(`{3,20}|~{3,20})(\w{0,20})", markdown, re.M)
    room = passages.SIZE - 100
    at = densest(highlighter.spans(markdown[:MOST_SCANNED]), room // 2)
    start = max(min(at - room // 4, len(markdown) - room), 0)
    start = start and (markdown.find("\n", start, at) + 1 or start)
    end = start + room
    if end < len(markdown):
        end = max(markdown.rfind("\n", start + room * 3 // 4, end), 0) or end
    text = markdown[start:end]
    if fence and start > fence.start():
        text = f"{fence[1]}{fence[2]}\n{text}"
    return f"{text}\n{fence[1]}" if fence and end < len(markdown) else text

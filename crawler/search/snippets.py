"""The words of a text that matched a query, and the stretch that shows them best."""

import re
from itertools import islice
from typing import NamedTuple

from crawler.search.matching import Match
from crawler.search.text import Folded, composed, readable
from crawler.search.words import CAMEL_JOINT

LENGTH = 200
LEAD = 50
MOST_MATCHES = 200


class Piece(NamedTuple):
    text: str
    matched: bool


class Span(NamedTuple):
    start: int
    end: int
    # The number of the keyword that matched, and how telling that is.
    keyword: int
    weight: float


class Highlighter:
    def __init__(self, match: Match, language: str) -> None:
        self.keywords = [
            (match.lookup.reading(keyword.term, language).pattern, keyword.weight)
            for keyword in match.keywords.values()
        ]

    def mark(self, text: str) -> list[Piece]:
        text = composed(text)
        return _pieces(text, self.spans(text), 0, len(text))

    def snippet(self, markdown: str) -> list[Piece]:
        text = composed(readable(markdown))
        spans = self.spans(text)
        start = max(min(densest(spans, LENGTH - LEAD) - LEAD, len(text) - LENGTH + 1), 0)
        if start:
            start = text.find(" ", start, start + 30) + 1 or start
        end = start + LENGTH - bool(start)
        if end < len(text):
            end = max(text.rfind(" ", end - 30, end), 0) or end - 1
        before, after = [Piece("…", False)] * bool(start), [Piece("…", False)] * (end < len(text))
        return before + _pieces(text, spans, start, end) + after

    def spans(self, text: str) -> list[Span]:
        """Takes `composed` text."""
        found = self._spans(text, 0)
        for name in re.finditer(r"\w+", text) if CAMEL_JOINT.search(text) else ():
            if joints := [joint.start() for joint in CAMEL_JOINT.finditer(name[0])]:
                for start, end in zip([0, *joints], [*joints, None], strict=True):
                    found += self._spans(name[0][start:end], name.start() + start)
        return sorted(found)

    def worth(self, text: str) -> float:
        """How much of the query it has."""
        return _worth(self.spans(text))

    def _spans(self, text: str, offset: int) -> list[Span]:
        folded, found = Folded(text), []
        for number, (pattern, weight) in enumerate(self.keywords):
            for match in islice(pattern.finditer(folded.text), MOST_MATCHES):
                start, end = folded.original_span(*match.span())
                found.append(Span(start + offset, end + offset, number, weight))
        return found


def densest(spans: list[Span], length: int) -> int:
    """Where the stretch of that length starts that has the most telling matches."""

    def worth_from(at: int) -> float:
        return _worth([s for s in spans[at : at + 20] if s.end <= spans[at].start + length])

    return spans[max(range(len(spans)), key=worth_from)].start if spans else 0


def _worth(spans: list[Span]) -> float:
    return sum({span.keyword: span.weight for span in spans}.values())


def _pieces(text: str, spans: list[Span], start: int, end: int) -> list[Piece]:
    marks, last = bytearray(len(text)), None
    for span in spans:
        # Words that follow each other in the query and in the text get one mark.
        joined = last and span.keyword == last.keyword + 1 and span.start == last.end + 1
        marks[span.start - bool(joined) : span.end] = b"\1" * (span.end - span.start + bool(joined))
        last = span
    runs = re.compile(b"\0+|\1+").finditer(marks, start, end)
    return [Piece(text[run.start() : run.end()], bool(run[0][0])) for run in runs]

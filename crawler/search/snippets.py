"""The words of a text that matched a query, and the stretch that shows them best."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from crawler.search.matching import Match
from crawler.search.text import composed, readable
from crawler.search.words import Word, names_in, pairs_of, parts_of, stems_of

LENGTH = 200
LEAD = 50


class Piece(NamedTuple):
    text: str
    matched: bool


class Span(NamedTuple):
    start: int
    end: int
    # The run of terms that matched, and how telling it is.
    run: str
    weight: float


class Highlighter:
    def __init__(self, match: Match, language: str) -> None:
        self.language = language
        self.weights = {
            run: keyword.weight
            for keyword in match.keywords.values()
            for run in match.lookup.readings(keyword.term, language)
        }
        self.phrases = [run for run in self.weights if " " in run.strip()]
        self.prefixes = [run for run in self.weights if run[-1] != " " and run not in self.phrases]
        self.pairs = set(pairwise(stems_of(word, language)[0] for word in match.words))

    def mark(self, text: str) -> list[Piece]:
        text = composed(text)
        return self._pieces(text, self.spans(text), 0, len(text))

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
        return before + self._pieces(text, spans, start, end) + after

    def spans(self, text: str) -> list[Span]:
        """Takes `composed` text."""
        found, words = [], []
        for name in names_in(text):
            words += name.words
            if name.unspaced:
                found += [span for pair in pairs_of(name) for span in self._find(pair, pair.text)]
            elif whole := name.whole:
                found += self._find(Word(name.start, name.end, name.text), whole)
        for word in words:
            spans = list(self._find(word, *stems_of(word.text, self.language)))
            found += spans
            if not spans and not word.text[1:].islower():
                for part in parts_of(word.text):
                    start = word.start + word.text.index(part)
                    within = Word(start, start + len(part), part)
                    found += self._find(within, *stems_of(part, self.language))
        return sorted(found + list(self._phrases_in(words)))

    def _find(self, word: Word, *terms: str) -> Iterator[Span]:
        for term in terms:
            run = f" {term} "
            for known in [run] if run in self.weights else filter(run.startswith, self.prefixes):
                yield Span(word.start, word.end, known, self.weights[known])

    def _phrases_in(self, words: list[Word]) -> Iterator[Span]:
        """Phrases, and words that stand side by side as they do in the query."""
        stems = [stems_of(word.text, self.language)[0] for word in words]
        for at, pair in enumerate(pairwise(stems)):
            if pair in self.pairs and all(f" {stem} " in self.weights for stem in pair):
                yield Span(words[at].start, words[at + 1].end, " ".join(pair), 0.1)
        for run in self.phrases:
            size, first = len(run.split()), run.split()[0]
            for at, stem in enumerate(stems):
                if stem == first and f" {' '.join(stems[at : at + size])} ".startswith(run):
                    yield Span(words[at].start, words[at + size - 1].end, run, self.weights[run])

    def _pieces(self, text: str, spans: list[Span], start: int, end: int) -> list[Piece]:
        marks = bytearray(len(text))
        for span in spans:
            marks[span.start : span.end] = b"\1" * (span.end - span.start)
        runs = re.compile(b"\0+|\1+").finditer(marks, start, end)
        return [Piece(text[run.start() : run.end()], bool(run[0][0])) for run in runs]


def densest(spans: list[Span], length: int) -> int:
    """Where the stretch of that length starts that has the most telling matches."""

    def worth(at: int) -> float:
        near = (span for span in spans[at : at + 30] if span.end <= spans[at].start + length)
        return sum({span.run: span.weight for span in near}.values())

    return spans[max(range(len(spans)), key=worth)].start if spans else 0

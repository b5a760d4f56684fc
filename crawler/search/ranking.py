"""Puts matching documents in order, and finds each one's best passage.

The index's levels give a rough order for any number of documents. The first of those are then read,
and scored by BM25, passage by passage and as a whole.
"""

import heapq
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate, count, pairwise, repeat
from operator import add

from crawler.models import Document
from crawler.search import index
from crawler.search.entries import ABOVE, BODY, FIELDS, LABELS, Entry, Level, entry_of
from crawler.search.matching import Match
from crawler.search.words import stems_of

MOST_READ = 50
# What BM25 would give a term at each level, roughly.
LEVEL_SCORES = dict(zip(Level, (0.4, 0.7, 1.0, 1.3, 1.6), strict=True))
# BM25's constants, and the usual lengths in characters of terms.
K1, B = 1.2, 0.75
USUAL_PASSAGE, USUAL_DOCUMENT, USUAL_LABEL = 500, 8000, 25
# As how many mentions a term counts in the title, in the headings above, and in a passage's own.
TITLE_WEIGHT, ABOVE_WEIGHT, LABEL_WEIGHT = 2, 1, 4
# The shares of a document's score, beside its best passage.
NEXT_PASSAGES, WHOLE_DOCUMENT = 0.15, 0.5
# Shares of a term's weight: for a heading that is about it, and for standing by its neighbour.
DEFINED, ADJACENT = 0.5, 0.3


@dataclass
class Scored:
    id: int
    whole: float
    # By position in the document, for those that have a keyword.
    passages: dict[int, float]

    @property
    def score(self) -> float:
        best, *others = heapq.nlargest(3, self.passages.values()) or [0]
        return best + NEXT_PASSAGES * sum(others) + WHOLE_DOCUMENT * self.whole

    @property
    def best_passage(self) -> int:
        return max(sorted(self.passages), key=self.passages.__getitem__, default=0)


def rough_order(match: Match, limit: int) -> list[int]:
    scores = dict.fromkeys(sorted(match.ids), 0.0)
    for keyword in match.keywords.values():
        worth = {level: keyword.weight * score for level, score in LEVEL_SCORES.items()}
        for pk, level in keyword.documents.items():
            if pk in scores:
                scores[pk] += worth[level]
    return heapq.nlargest(limit, scores, key=scores.__getitem__)


def score(match: Match, ids: Collection[int]) -> list[Scored]:
    """In the order of `ids`, less any that were removed a moment ago."""
    entries = index.read(ids)
    if missing := [pk for pk in ids if pk not in entries]:  # Still in the old index.
        entries |= {
            d.pk: entry_of(d) for d in Document.objects.current_among(missing).with_content()
        }
    scorers = {code: _Scorer(match, code) for code in {e.language for e in entries.values()}}
    return [scorers[entries[pk].language].score(pk, entries[pk]) for pk in ids if pk in entries]


class _Scorer:
    def __init__(self, match: Match, language: str) -> None:
        self.keywords = [
            (keyword, match.lookup.readings(keyword.term, language))
            for keyword in match.keywords.values()
        ]
        weights = {runs[0].strip(): keyword.weight for keyword, runs in self.keywords}
        stems = [stems_of(word, language)[0] for word in match.words]
        self.pairs = {
            f" {first} {second} ": ADJACENT * weight
            for first, second in pairwise(stems)
            if (weight := (weights.get(first, 0) + weights.get(second, 0)) / 2)
        }

    def score(self, pk: int, entry: Entry) -> Scored:
        terms, extras = _Fields(entry.terms), _Fields(entry.extras)
        lengths = list(map(len, terms.texts))
        whole, in_title_only = 0.0, 0.0
        passages: defaultdict[int, float] = defaultdict(float)
        for keyword, runs in self.keywords:
            if pk not in keyword.documents:
                continue
            counts: Counter[int] = Counter()
            for run in runs:
                terms.count(run, counts)
                if " " not in run.strip():
                    extras.count(run, counts)
            in_title = TITLE_WEIGHT * counts.pop(0, 0)
            total = in_title
            mentions: defaultdict[int, float] = defaultdict(float)
            for field, times in counts.items():
                position, kind = divmod(field - 1, FIELDS)
                if kind == BODY:
                    total += times
                    mentions[position] += times / (1 - B + B * lengths[field] / USUAL_PASSAGE)
                elif kind == LABELS:
                    mentions[position] += LABEL_WEIGHT
                    brevity = USUAL_LABEL / (USUAL_LABEL + lengths[field]) * 2
                    passages[position] += DEFINED * keyword.weight * brevity
                elif kind == ABOVE:
                    mentions[position] += ABOVE_WEIGHT
            base = _saturated(in_title)
            in_title_only += keyword.weight * base
            for position, weighted in mentions.items():
                passages[position] += keyword.weight * (_saturated(weighted + in_title) - base)
            length = 1 - B + B * len(entry.terms) / USUAL_DOCUMENT
            whole += keyword.weight * _saturated(in_title + (total - in_title) / length)
        best = heapq.nlargest(10, passages, key=passages.__getitem__) or [0]
        return Scored(
            pk, whole, {at: passages[at] + in_title_only + self._adjacent(terms, at) for at in best}
        )

    def _adjacent(self, terms: "_Fields", position: int) -> float:
        field = 1 + position * FIELDS + BODY
        text = terms.texts[field] if field < len(terms.texts) else ""
        return sum(weight for pair, weight in self.pairs.items() if pair in text)


class _Fields:
    """An entry's terms. Its loops are spelled so as to run in C, as a document may be huge."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.texts = text.split("\n")
        self.ends = list(map(add, accumulate(map(len, self.texts)), count(1)))

    def count(self, run: str, counts: Counter[int]) -> None:
        """Adds how often it is in each field."""
        *before, _ = self.text.split(run)
        if before:
            starts = map(add, accumulate(map(len, before)), count(0, len(run)))
            counts.update(map(bisect_right, repeat(self.ends), starts))


def _saturated(mentions: float) -> float:
    return mentions * (K1 + 1) / (mentions + K1)

"""Puts matching documents in order, and finds each one's best passage.

The index's levels give a rough order for any number of documents. The first of those are then read,
and scored by BM25, passage by passage and as a whole.
"""

import heapq
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, repeat
from operator import add

from crawler.models import Document
from crawler.search import index
from crawler.search.entries import ABOVE, BODY, FIELDS, LABELS, Entry, Level, entry_of
from crawler.search.matching import Match
from crawler.search.words import stems_of

# Documents are read in batches, until there are so many of them or so many characters of terms.
BATCH, MOST_READ, MOST_CHARACTERS = 10, 40, 1_500_000
PASSAGES_KEPT = 8
# What BM25 would give a term at each level, roughly.
LEVEL_SCORES = dict(zip(Level, (0.4, 0.7, 1.0, 1.3, 1.6), strict=True))

# BM25's constants. A whole document has room for more mentions before they stop counting.
PASSAGE_K1, DOCUMENT_K1, B = 1.2, 3.0, 0.75
# The usual lengths, in characters of terms.
USUAL_PASSAGE, USUAL_DOCUMENT, USUAL_LABEL = 500, 8000, 25
# As how many mentions a term counts in the headings above a passage, and in its own.
MENTIONS = {ABOVE: 1, LABELS: 2}
# What these add to a document's best passage, as shares of their own scores.
NEXT_PASSAGES, WHOLE_DOCUMENT, TITLE = 0.2, 0.5, 0.75
# What two terms add by standing side by side, as a share of their mean weight.
ADJACENT = 0.5


@dataclass
class Scored:
    id: int
    # For its title and its text as a whole.
    whole: float
    # Its best, by position in the document.
    passages: dict[int, float]

    @property
    def score(self) -> float:
        best, *others = heapq.nlargest(3, self.passages.values()) or [0]
        return best + NEXT_PASSAGES * sum(others) + self.whole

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


def score_first(match: Match, ids: list[int]) -> tuple[list[Scored], list[int]]:
    """Scores as many as there is time for, and returns those and the ids of the rest."""
    entries: dict[int, Entry] = {}
    done = 0
    while done < MOST_READ and sum(len(e.terms) for e in entries.values()) < MOST_CHARACTERS:
        entries |= _read(ids[done : done + BATCH])
        done += BATCH
    return _score(match, entries), ids[done:]


def score(match: Match, ids: Collection[int]) -> list[Scored]:
    return _score(match, _read(ids))


def _read(ids: Collection[int]) -> dict[int, Entry]:
    """In the order of `ids`, less any that were removed a moment ago."""
    entries = index.read(ids)
    if missing := [pk for pk in ids if pk not in entries]:  # Still in the old index.
        documents = Document.objects.current_among(missing).with_content()
        entries |= {document.pk: entry_of(document) for document in documents}
    return {pk: entries[pk] for pk in ids if pk in entries}


def _score(match: Match, entries: dict[int, Entry]) -> list[Scored]:
    scorers = {code: _Scorer(match, code) for code in {e.language for e in entries.values()}}
    return [scorers[entry.language].score(pk, entry) for pk, entry in entries.items()]


class _Scorer:
    def __init__(self, match: Match, language: str) -> None:
        self.keywords = [
            (keyword, match.lookup.readings(keyword.term, language))
            for keyword in match.keywords.values()
        ]
        self.total_weight = sum(keyword.weight for keyword in match.keywords.values())
        weights = {runs[0].strip(): keyword.weight for keyword, runs in self.keywords}
        stems = [stems_of(word, language)[0] for word in match.words]
        self.pairs = {
            f" {first} {second} ": ADJACENT * weight
            for first, second in pairwise(stems)
            if (weight := (weights.get(first, 0) + weights.get(second, 0)) / 2)
        }

    def score(self, pk: int, entry: Entry) -> Scored:
        fields = _Fields(entry)
        lengths, whole = fields.lengths, 0.0
        passages: defaultdict[int, float] = defaultdict(float)
        labelled: defaultdict[int, float] = defaultdict(float)
        for keyword, runs in self.keywords:
            if pk not in keyword.documents:
                continue
            counts, weight = fields.count(runs), keyword.weight
            if counts.pop(0, 0):
                whole += TITLE * weight * _brevity(lengths[0])
            total, mentions = 0, dict[int, float]()
            for field, times in counts.items():
                position, kind = divmod(field - 1, FIELDS)
                if kind == BODY:
                    total += times
                    more = times / (1 - B + B / USUAL_PASSAGE * lengths[field])
                else:
                    more = MENTIONS[kind]
                    if kind == LABELS:
                        labelled[position] += weight
                mentions[position] = mentions.get(position, 0) + more
            most = weight * (PASSAGE_K1 + 1)
            for position, more in mentions.items():
                passages[position] += most * more / (more + PASSAGE_K1)
            more = total / (1 - B + B / USUAL_DOCUMENT * len(entry.terms))
            whole += WHOLE_DOCUMENT * weight * (DOCUMENT_K1 + 1) * more / (more + DOCUMENT_K1)
        # A passage defines what is asked for if its label is most of the query, and little else.
        for position, weight in labelled.items():
            brevity = _brevity(lengths[_field(position, LABELS)])
            passages[position] += weight * weight / self.total_weight * brevity
        scores = {}
        for position in heapq.nlargest(PASSAGES_KEPT, passages, key=passages.__getitem__):
            body = fields.texts[_field(position, BODY)]
            adjacent = sum(weight for pair, weight in self.pairs.items() if pair in body)
            scores[position] = passages[position] + adjacent
        return Scored(pk, whole, scores)


class _Fields:
    """An entry's terms. Its loops are spelled so as to run in C, as a document may be huge."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.texts = entry.terms.split("\n")
        self.lengths = list(map(len, self.texts))
        self.ends = _ends(self.lengths, 1)

    @cached_property
    def ends_of_extras(self) -> list[int]:
        return _ends(map(len, self.entry.extras.split("\n")), 1)

    def count(self, runs: list[str]) -> Counter[int]:
        """How often any of them is in each field."""
        counts: Counter[int] = Counter()
        for run in runs:
            counts.update(map(bisect_left, repeat(self.ends), _places(self.entry.terms, run)))
            if " " not in run.strip() and (places := _places(self.entry.extras, run)):
                counts.update(map(bisect_left, repeat(self.ends_of_extras), places))
        return counts


def _places(text: str, run: str) -> list[int]:
    """Where each occurrence ends."""
    return _ends(map(len, text.split(run)), len(run))[:-1]


def _ends(lengths: Iterable[int], gap: int) -> list[int]:
    return list(accumulate(map(add, lengths, repeat(gap))))


def _field(position: int, kind: int) -> int:
    return 1 + position * FIELDS + kind


def _brevity(length: int) -> float:
    """Of a title or label: 1 at the usual length, and up to 2 for a shorter one."""
    return 2 * USUAL_LABEL / (USUAL_LABEL + length)

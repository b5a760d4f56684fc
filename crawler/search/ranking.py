"""Scores the first documents of a match by BM25, passage by passage and as a whole."""

import heapq
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate, pairwise, repeat
from typing import NamedTuple

from crawler.models import Document
from crawler.search import index
from crawler.search.entries import Entry, entry_of
from crawler.search.forms import Reading
from crawler.search.languages import stems_of
from crawler.search.matching import Match
from crawler.search.words import shared_start, spelling

# Documents are read in batches, until there are so many of them or so many characters.
BATCH, MOST_READ, MOST_CHARACTERS = 10, 40, 1_500_000
PASSAGES_KEPT = 8

# BM25's constants. A whole document has room for more mentions before they stop counting.
PASSAGE_K1, DOCUMENT_K1, B = 1.2, 3.0, 0.75
# In characters of an entry.
USUAL_PASSAGE, LONGEST_PASSAGE, USUAL_DOCUMENT, USUAL_LABEL = 600, 1500, 10_000, 30
# As how many more mentions a term counts in a section's own heading or term.
LABEL_MENTIONS = 2
# What these add to a document's best passage, as shares of their own scores.
NEXT_PASSAGES, WHOLE_DOCUMENT, TITLE = 0.2, 0.5, 0.75
# What a section's label adds if it has the whole query, as a share of the query's weight.
DEFINITION = 2.0
# What two terms add by standing side by side, as a share of their mean weight.
ADJACENT = 0.5


class Place(NamedTuple):
    """In a document's Markdown: a line, counted from 0, and how far along it, from 0 to 1."""

    line: int
    along: float


@dataclass
class Scored:
    id: int
    text: str
    # For its title and its text as a whole.
    whole: float
    # Its best, by where each starts and ends in `text`.
    passages: dict[tuple[int, int], float]

    @property
    def score(self) -> float:
        best, *others = heapq.nlargest(3, self.passages.values()) or [0]
        return best + NEXT_PASSAGES * sum(others) + self.whole

    @property
    def best_passage(self) -> tuple[Place, Place]:
        start, end = max(sorted(self.passages), key=self.passages.__getitem__, default=(0, 1))
        return self.place(start), self.place(end - 1)

    def place(self, offset: int) -> Place:
        line = self.text.count("\n", 0, offset) - 1  # The title has the first.
        start, end = self.text.rfind("\n", 0, offset) + 1, self.text.find("\n", offset)
        length = (end if end >= 0 else len(self.text)) - start
        return Place(line, (offset - start) / max(length, 1)) if line >= 0 else Place(0, 0)


def score_first(match: Match, ids: list[int]) -> tuple[list[Scored], list[int]]:
    """Scores as many as there is time for, and returns those and the ids of the rest."""
    entries: dict[int, Entry] = {}
    done = 0
    while done < MOST_READ and sum(len(e.text) for e in entries.values()) < MOST_CHARACTERS:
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
            (keyword, match.lookup.reading(keyword.term, language))
            for keyword in match.keywords.values()
        ]
        self.total_weight = sum(keyword.weight for keyword in match.keywords.values())
        weights = {keyword.term.text: keyword.weight for keyword in match.keywords.values()}
        roots = [_root(word, language) for word in match.words]
        self.pairs = {
            re.compile(rf"{first}\w{{0,6}}[\W_]{{1,4}}{second}"): ADJACENT * weight
            for (first, second), words in zip(pairwise(roots), pairwise(match.words), strict=True)
            if (weight := sum(weights.get(word, 0) for word in words) / 2)
        }

    def score(self, pk: int, entry: Entry) -> Scored:
        text, labels = entry.text.lower(), entry.labels.split("\n")
        sections = list(map(int, entry.starts.split()))
        starts = _passage_starts(sections, len(text))
        whole = 0.0
        passages: defaultdict[int, float] = defaultdict(float)
        labelled: defaultdict[int, float] = defaultdict(float)
        label_starts = [0, *accumulate(len(label) + 1 for label in labels)]
        for keyword, reading in self.keywords:
            if pk not in keyword.documents and not keyword.is_partial:
                continue
            weight = keyword.weight
            counts = _counts(reading.pattern, text, starts)
            if not counts and pk in keyword.documents:
                counts = _as_a_part(reading, entry, starts)
            counts.pop(0, 0)
            mentions = {
                at: times / (1 - B + B / USUAL_PASSAGE * (starts[at + 1] - starts[at]))
                for at, times in counts.items()
            }
            for line in _counts(reading.pattern, entry.labels, label_starts):
                if line:
                    at = bisect_left(starts, sections[line])
                    mentions[at] = mentions.get(at, 0) + LABEL_MENTIONS
                    labelled[line] += weight
                else:
                    whole += TITLE * weight * _brevity(labels[0])
            most = weight * (PASSAGE_K1 + 1)
            for at, times in mentions.items():
                passages[at] += most * times / (times + PASSAGE_K1)
            times = counts.total() / (1 - B + B / USUAL_DOCUMENT * len(text))
            whole += WHOLE_DOCUMENT * weight * (DOCUMENT_K1 + 1) * times / (times + DOCUMENT_K1)
        # A section defines what is asked for if its label is most of the query, and little else.
        for line, weight in labelled.items():
            at = bisect_left(starts, sections[line])
            share = weight / self.total_weight
            passages[at] += DEFINITION * weight * share**2 * _brevity(labels[line])
        best = {}
        for at in heapq.nlargest(PASSAGES_KEPT, passages, key=passages.__getitem__):
            body = text[starts[at] : starts[at + 1]]
            adjacent = sum(weight for pair, weight in self.pairs.items() if pair.search(body))
            best[starts[at], starts[at + 1]] = passages[at] + adjacent
        return Scored(pk, text, whole, best)


def _passage_starts(sections: list[int], length: int) -> list[int]:
    """With long sections in even parts, and the end of the text last. The title stays whole."""
    starts = [0]
    for start, end in pairwise([*sections[1:], length]):
        if end - start <= LONGEST_PASSAGE:
            starts.append(start)
        else:
            parts = (end - start) // LONGEST_PASSAGE + 1
            starts += range(start, end, (end - start) // parts + 1)
    return [*starts, length + 1]


def _counts(pattern: re.Pattern[str], text: str, starts: list[int]) -> Counter[int]:
    """How often it is found after each of the starts. The loop is spelled so as to run in C."""
    places = map(re.Match.start, pattern.finditer(text))
    return Counter(map(bisect_right, repeat(starts[1:]), places))


def _as_a_part(reading: Reading, entry: Entry, starts: list[int]) -> Counter[int]:
    """For a word that the text has only within names such as `HttpResponse`."""
    word = shared_start(reading.keys[0]).rstrip("*")
    if not word.isalpha():
        return Counter()
    return _counts(
        re.compile(f"{word.capitalize()}|{word.upper()}|{word}[A-Z]"), entry.text, starts
    )


def _root(word: str, language: str) -> str:
    """What its forms start with."""
    plain = spelling(word)
    return re.escape(shared_start([plain, *stems_of([plain], language)]) or plain)


def _brevity(label: str) -> float:
    """1 at the usual length, and up to 2 for a shorter one."""
    return 2 * USUAL_LABEL / (USUAL_LABEL + len(label))

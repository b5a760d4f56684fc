"""Finds the documents that have a term, among those that a search may see."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import repeat

from django.db.models import QuerySet

from crawler.models import Document
from crawler.search import index, upgrade, vocabulary
from crawler.search.entries import Level, key_prefix
from crawler.search.forms import Reading, reading_of
from crawler.search.languages import DEFAULT
from crawler.search.syntax import Group, Query, Term
from jobs.db import batches

BATCH = 100
# Past so many documents, those that have less to do with a word are not listed for ranking.
MOST_LISTED = 2500
# The levels in the order in which they are listed, and about how many times as many documents
# have the word at all as have been listed by then.
_STEPS = [
    ((Level.FREQUENT, Level.HEADING, Level.TITLE), 3.0),
    ((Level.REPEATED,), 1.5),
    ((Level.MENTIONED,), 1.0),
]

# From a document's id to how much it has to do with a term.
Levels = dict[int, Level]


class Lookup:
    """Everything that it tells is about the documents `within`, down to how rare a term is."""

    def __init__(self, within: QuerySet[Document] | None) -> None:
        self.visible = None if within is None else set(within.values_list("pk", flat=True))
        self.count = Document.objects.count_current() if self.visible is None else len(self.visible)
        self.languages = vocabulary.languages()
        self.is_upgrading = bool(upgrade.waiting(1))
        self._candidates: dict[Term, Levels] = {}
        self._readings: dict[tuple[Term, str], Reading] = {}
        self._vocabulary = cache(vocabulary.starting_with)

    def matching(self, query: Query) -> set[int]:
        """The documents that have every group, required or not, and nothing excluded."""
        ids = self.having_all(query.groups, self.candidates_for(query.groups))
        return ids - self.having_any(query.excluded, ids)

    def candidates_for(self, groups: Iterable[Group]) -> set[int]:
        each = [set().union(*map(self.candidates, group.terms)) for group in groups]
        return set.intersection(*each) if each else set()

    def having_all(self, groups: Iterable[Group], among: set[int]) -> set[int]:
        for group in groups:
            among = self.having_any(group.terms, among)
        return among

    def having_any(self, terms: Iterable[Term], among: set[int]) -> set[int]:
        return set().union(*(self._having(term, among) for term in terms))

    def is_phrase(self, term: Term) -> bool:
        return len(self.reading(term, DEFAULT).keys) > 1

    def candidates(self, term: Term) -> Levels:
        """The documents that have all of its words, though perhaps not side by side."""
        if term not in self._candidates:
            found: Levels = {}
            if self.is_upgrading and not term.whole:
                found = self._seen(dict.fromkeys(upgrade.documents_with(term), Level.REPEATED))
            for language in self.languages:
                found |= self._find(self.reading(term, language), language)
            self._candidates[term] = found
        return self._candidates[term]

    def every(self, term: Term) -> tuple[Levels, int]:
        return self.candidates(term), len(self.candidates(term))

    def leading(self, term: Term) -> tuple[Levels, int]:
        """Like `every`, but quick for a common word, whose count is then an estimate."""
        is_small = self.count <= MOST_LISTED
        if is_small or self.is_upgrading or self.is_phrase(term) or term in self._candidates:
            return self.every(term)
        readings = {language: self.reading(term, language) for language in self.languages}
        found: Levels = {}
        for levels, times in _STEPS:
            for language, reading in readings.items():
                higher, found = found, self._listed(reading.keys[0], language, levels)
                found |= higher
            if len(found) > MOST_LISTED:
                return found, int(len(found) * times)
        return found, len(found)

    def spelled(self, key: str) -> set[int]:
        """The documents that have this very word, and not only another form of it."""
        return set().union(*(self._listed([key], language) for language in self.languages))

    def reading(self, term: Term, language: str) -> Reading:
        if (term, language) not in self._readings:
            self._readings[term, language] = reading_of(term, language, self._vocabulary)
        return self._readings[term, language]

    def rarity(self, documents: int) -> float:
        """BM25's inverse document frequency, plus one.

        A word in most of a manual's pages is still in few of its passages, so it must count.
        """
        return 1 + math.log(1 + (max(self.count - documents, 0) + 0.5) / (documents + 0.5))

    def _find(self, reading: Reading, language: str) -> Levels:
        first, *others = dict.fromkeys(map(tuple, reading.keys))
        found = self._listed(first, language)
        for keys in others:
            other = self._listed(keys, language) if found else {}
            found = {pk: min(found[pk], other[pk]) for pk in found.keys() & other.keys()}
        return found

    def _having(self, term: Term, among: set[int]) -> set[int]:
        """The index does not know where a word stands, so a phrase is looked for in the text."""
        candidates = self.candidates(term)
        found = set(filter(candidates.__contains__, among))
        for batch in batches.batched(sorted(found) if self.is_phrase(term) else (), BATCH):
            for pk, entry in index.read(batch).items():
                if not self.reading(term, entry.language).pattern.search(entry.text.lower()):
                    found.remove(pk)
                    del candidates[pk]
        return found

    def _listed(
        self, words: Iterable[str], language: str, levels: Iterable[Level] = Level
    ) -> Levels:
        keys = [[key_prefix(level, language) + word for word in words] for level in levels]
        found: Levels = {}
        for level, ids in zip(levels, index.listed_under(keys), strict=True):
            found.update(zip(ids, repeat(level)))
        return self._seen(found)

    def _seen(self, found: Levels) -> Levels:
        if self.visible is None:
            return found
        return {pk: found[pk] for pk in self.visible & found.keys()}

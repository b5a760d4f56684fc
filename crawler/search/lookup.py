"""Finds the documents that have a term, among those that a search may see."""

import math
from collections.abc import Iterable

from django.db.models import QuerySet

from crawler.models import Document
from crawler.search import index, upgrade, vocabulary
from crawler.search.entries import Level, key_prefix
from crawler.search.syntax import Group, Query, Term
from crawler.search.words import spelling, stems_of

# From a document's id to how much it has to do with a term.
Levels = dict[int, Level]


class Lookup:
    """Everything that it tells is about the documents `within`, down to how rare a term is."""

    def __init__(self, within: QuerySet[Document] | None) -> None:
        self.visible = None if within is None else set(within.values_list("pk", flat=True))
        self.count = (
            Document.objects.current().count() if within is None else len(self.visible or ())
        )
        self.languages = vocabulary.languages()
        self.is_upgrading = bool(upgrade.waiting(1))
        self._documents: dict[Term, Levels] = {}
        self._endings: dict[Term, list[str]] = {}

    def matching(self, query: Query) -> set[int]:
        """The documents that have every group, required or not, and nothing excluded."""
        return self.having_all(query.groups) - self.having_any(query.excluded)

    def having_all(self, groups: Iterable[Group]) -> set[int]:
        each = [self.having_any(group.terms) for group in groups]
        return set.intersection(*each) if each else set()

    def having_any(self, terms: Iterable[Term]) -> set[int]:
        return set().union(*map(self.documents, terms))

    def documents(self, term: Term) -> Levels:
        if term not in self._documents:
            found: Levels = {}
            if self.is_upgrading and not term.whole:
                found = self._seen(dict.fromkeys(upgrade.documents_with(term), Level.REPEATED))
            for language in self.languages:
                readings = self.readings(term, language)
                single = [run for run in readings if " " not in run.strip()]
                found |= self._listed(single, language)
                for run in readings:
                    if run not in single:
                        found |= self._phrase(run, language)
            self._documents[term] = found
        return self._documents[term]

    def rarity(self, documents: int) -> float:
        """BM25's inverse document frequency, plus one.

        A word in most of a manual's pages is still in few of its passages, so it must count.
        """
        return 1 + math.log(1 + (max(self.count - documents, 0) + 0.5) / (documents + 0.5))

    def readings(self, term: Term, language: str) -> list[str]:
        """The index holds stems, and "runnin" does not start "run". So words are finished too."""
        runs = term.readings(language)
        if term.prefix and len(runs) > 1:
            before, _, start = runs[-1].rpartition(" ")
            if term not in self._endings:
                self._endings[term] = vocabulary.starting_with(spelling(term.words[-1]))
            stems = {stems_of(word, language)[0] for word in self._endings[term]}
            runs += [f"{before} {stem} " for stem in sorted(stems) if not stem.startswith(start)]
            # What the prefix covers would be counted twice.
            runs = [
                run for run in runs if run[-1] != " " or not run.startswith(f"{before} {start}")
            ]
        return list(dict.fromkeys(runs))

    def _listed(self, runs: list[str], language: str) -> Levels:
        endings = [run.strip() + "*" * (run[-1] != " ") for run in runs]
        asked = [(level, key_prefix(level, language) + end) for level in Level for end in endings]
        found: Levels = {}
        lists = index.listed_under([key for _, key in asked]) if asked else []
        for (level, _), ids in zip(asked, lists, strict=True):
            found.update(dict.fromkeys(ids, level))
        return self._seen(found)

    def _phrase(self, run: str, language: str) -> Levels:
        *first, last = (f" {stem} " for stem in run.split())
        found = self._listed([last if run[-1] == " " else last[:-1]], language)
        for stem in dict.fromkeys(first):
            other = self._listed([stem], language) if found else {}
            found = {pk: min(found[pk], other[pk]) for pk in found.keys() & other.keys()}
        return {pk: found[pk] for pk in index.holding(run, found)}

    def _seen(self, found: Levels) -> Levels:
        return (
            found if self.visible is None else {pk: found[pk] for pk in self.visible & found.keys()}
        )

"""Decides what a query looks for, and which documents match it."""

import heapq
from dataclasses import dataclass
from functools import cache
from itertools import compress, repeat
from operator import add, ge

from crawler.search import vocabulary
from crawler.search.entries import Level
from crawler.search.languages import stop_words_among
from crawler.search.lookup import BATCH, Levels, Lookup
from crawler.search.syntax import Group, Query, Term
from crawler.search.words import Name, pairs_of, parts_of, spelling
from jobs.db.batches import batched

# For what may not be meant: a word of an identifier, or a longer word that a prefix starts.
LESSER = 0.5
MOST_CORRECTIONS = 5
ENOUGH_WITH_PHRASE = 200
# What BM25 would give a term at each level, roughly.
LEVEL_SCORES = dict(zip(Level, (0.4, 0.7, 1.0, 1.3, 1.6), strict=True))


@dataclass(frozen=True)
class Keyword:
    term: Term
    documents: Levels
    weight: float
    # Its word is so common that `documents` are only those that use it most.
    is_partial: bool = False


class Match:
    """The documents that have all that a query requires, or else any of its words."""

    def __init__(self, query: Query, lookup: Lookup, *, needed: int | None = 0) -> None:
        """It may leave out documents that would rank far below the first `needed`, unless None."""
        self.lookup = lookup
        self._documents = lookup.every if needed is None else cache(lookup.leading)
        self.keywords: dict[Term, Keyword] = {}
        self.corrections: dict[str, str] = {}
        self._tries = MOST_CORRECTIONS
        terms = [term for group in query.groups for term in group.terms]
        self._stop_words = _stop_words(terms, lookup.languages)
        for group in query.groups:
            for term in group.terms:
                self._add_term(term, group.required)
        # Its words in their order, as corrected. Text that has them side by side ranks higher.
        names = (self.corrections.get(name.text, name.text) for t in terms for name in t.names)
        self.text = " ".join(names)
        self.words = Term(self.text).words

        self.notes = [
            f'Searched for "{new}" in place of "{old}".' for old, new in self.corrections.items()
        ]
        if required := [group for group in query.groups if group.required]:
            self.ids, self.capped = lookup.candidates_for(required), False
            # An exclusion says how many documents it left out, so all must be known.
            self._require(required, None if query.excluded else needed)
        else:
            self.ids = set().union(*(keyword.documents for keyword in self.keywords.values()))
            self.capped = any(keyword.is_partial for keyword in self.keywords.values())
        for term in query.excluded:
            self._exclude(term)

    def rough_order(self, limit: int) -> list[int]:
        """The first ids, by the index's levels alone. The loops are spelled so as to run in C."""
        scores: dict[int, float] = {}
        for keyword in self.keywords.values():
            worth = {level: keyword.weight * score for level, score in LEVEL_SCORES.items()}
            ids, gains = keyword.documents, map(worth.get, keyword.documents.values())
            scores.update(zip(ids, map(add, map(scores.get, ids, repeat(0)), gains), strict=True))
        totals = list(map(scores.get, self.ids, repeat(0)))
        least = min(heapq.nlargest(limit, totals), default=0)
        best = compress(self.ids, map(ge, totals, repeat(least)))
        return sorted(sorted(best), key=lambda pk: -scores.get(pk, 0))[:limit]

    def _require(self, groups: list[Group], needed: int | None) -> None:
        """Phrases are looked for in the likeliest documents first, until enough have them."""
        if not any(self.lookup.is_phrase(term) for group in groups for term in group.terms):
            return
        unread, self.ids = self.rough_order(len(self.ids)), set()
        for batch in batched(unread, BATCH):
            if needed is not None and len(self.ids) > max(needed, ENOUGH_WITH_PHRASE):
                self.capped = True
                break
            self.ids |= self.lookup.having_all(groups, set(batch))

    def _exclude(self, term: Term) -> None:
        if unwanted := self.lookup.having_any([term], self.ids):
            self.ids -= unwanted
            documents = f"{len(unwanted):,} document{'s' * (len(unwanted) != 1)}"
            self.notes.append(
                f'Left out {documents} with "{term.text}". '
                "To search for a word with its dash, put it in quotes."
            )

    def _add_term(self, term: Term, required: bool) -> None:
        if required:
            self._add(term)
        names = list(term.names)
        if term.prefix and not names[-1].unspaced:
            last = names[-1]
            if self._add(Term(last.text, prefix=True, whole=bool(last.whole)), LESSER):
                self._add_name(names.pop(), forgiving=False)
        for name in names:
            self._add_name(name, forgiving=not required)

    def _add_name(self, name: Name, *, forgiving: bool) -> None:
        if name.text in self._stop_words:
            return
        if name.unspaced:
            for text in pairs_of(name) or [name.text]:
                self._add(Term(text))
            return
        found = self._add(Term(name.text, whole=bool(name.whole)))
        words = name.words if name.whole else []
        # `max-age` is as good as "max age", but `__init__` is not "init", nor `-m` "m".
        if len(words) > 1 or (words and name.text.startswith("--")):
            found |= self._add_together(words)
        if not found and forgiving and not self._correct(name):
            for word in words or parts_of(name.text):
                if word not in self._stop_words:
                    self._add(Term(word), LESSER)

    def _add(self, term: Term, share: float = 1, among: set[int] | None = None) -> bool:
        documents, count = self._documents(term)
        weight = share * self.lookup.rarity(count)
        is_partial = among is None and count > len(documents)
        if among is not None:
            documents = {pk: documents.get(pk, Level.MENTIONED) for pk in among}
        if documents and (term not in self.keywords or weight > self.keywords[term].weight):
            self.keywords[term] = Keyword(term, documents, weight, is_partial)
        return bool(documents)

    def _add_together(self, words: list[str]) -> bool:
        """The words of one name count only in a document that has them all."""
        terms = [Term(word) for word in words]
        # Listing every document with the "in" of "built-in" would be slow, and rule few out.
        common = stop_words_among([word.lower() for word in words], self.lookup.languages)
        telling = [term for term in terms if term.text.lower() not in common] or terms
        among = set.intersection(*(set(self.lookup.candidates(term)) for term in telling))
        for term in terms:
            self._add(term, LESSER, among)
        return bool(among)

    def _correct(self, name: Name) -> bool:
        """Takes the closest word that a document has, and of those the commonest."""
        word = spelling(name.text)
        is_word = sum(map(str.isalpha, word)) >= vocabulary.SHORTEST and not word[0].isdigit()
        if not is_word or not self._tries:
            return False
        self._tries -= 1
        choices: list[tuple[int, int, str]] = []
        for other, slips in vocabulary.close_to(word):
            if choices and slips > choices[0][0]:
                break
            if documents := self.lookup.spelled(other):
                choices.append((slips, -len(documents), other))
        if choices:
            self.corrections[name.text] = best = min(choices)[2]
            for corrected in Term(best).names:
                self._add_name(corrected, forgiving=False)
        return bool(choices)


def _stop_words(terms: list[Term], languages: list[str]) -> set[str]:
    """The words too common to look up. Those in capitals, as in NOT NULL, are meant."""
    texts = {name.text for term in terms for name in term.names}
    common = stop_words_among({text.lower() for text in texts}, languages)
    found = {text for text in texts if text.lower() in common and not text[1:].isupper()}
    return found if found != texts else set()

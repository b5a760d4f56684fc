"""Decides what a query looks for, and which documents match it."""

from dataclasses import dataclass

from crawler.search import vocabulary
from crawler.search.languages import stop_words_among
from crawler.search.lookup import Levels, Lookup
from crawler.search.syntax import Query, Term
from crawler.search.words import Name, pairs_of, parts_of, spelling

# For what may not be meant: a word of an identifier, or a longer word that a prefix starts.
LESSER = 0.5
MOST_CORRECTIONS = 5


@dataclass(frozen=True)
class Keyword:
    term: Term
    documents: Levels
    weight: float
    # Its word is so common that `documents` are only those that use it most.
    is_partial: bool = False


class Match:
    """The documents that have all that a query requires, or else any of its words."""

    def __init__(self, query: Query, lookup: Lookup, *, complete: bool = False) -> None:
        """Unless it must be `complete`, it may leave out documents that would rank far down."""
        self.lookup, self._complete = lookup, complete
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
            self.ids = lookup.having_all(required)
        else:
            self.ids = set().union(*(keyword.documents for keyword in self.keywords.values()))
        self.capped = not required and any(k.is_partial for k in self.keywords.values())
        for term in query.excluded:
            self._exclude(term)

    def _exclude(self, term: Term) -> None:
        if unwanted := self.ids & self.lookup.documents(term).keys():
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
        if among is None and not self._complete:
            documents, count = self.lookup.leading(term)
        else:
            count = len(documents := self.lookup.documents(term))
        weight, is_partial = share * self.lookup.rarity(count), count > len(documents)
        if among is not None:
            documents = {pk: documents[pk] for pk in among}
        if documents and (term not in self.keywords or weight > self.keywords[term].weight):
            self.keywords[term] = Keyword(term, documents, weight, is_partial)
        return bool(documents)

    def _add_together(self, words: list[str]) -> bool:
        """The words of one name count only in a document that has them all."""
        terms = [Term(word) for word in words]
        among = set.intersection(*(set(self.lookup.documents(term)) for term in terms))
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

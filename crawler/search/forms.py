"""The ways in which a document may spell a term of a query."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from crawler.search.languages import stems_of
from crawler.search.syntax import Term
from crawler.search.text import IGNORED, UNSPACED
from crawler.search.words import LONGEST_WORD, shared_start, spelling, ways_to_type

# Gives the lines of a vocabulary that start with some letters; see `vocabulary_lines`.
Vocabulary = Callable[[str], Iterable[str]]


@dataclass(frozen=True)
class Reading:
    """What a term stands for in one language."""

    # A document must have one key of each list. One that ends in `*` is the start of a key.
    keys: list[list[str]]
    expression: str

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Finds it in text that is in lower case and has no accents."""
        return re.compile(self.expression)


def reading_of(term: Term, language: str, vocabulary: Vocabulary) -> Reading:
    if name := term.as_whole:
        return Reading([[name + "*" * term.prefix]], _whole(name, term.prefix))
    keys = [_forms(word, language, vocabulary) for word in term.words]
    if term.prefix:
        start = spelling(term.words[-1])
        keys[-1] = [f"{start}*", *(form for form in keys[-1] if not form.startswith(start))]
    expression = r"[\W_]*?".join(map(_any_of, keys))
    if len(keys) == 2 and len(term.names) == 1 and term.names[0].unspaced:
        keys = [[spelling(term.names[0].text)]]
    return Reading(keys, expression)


def vocabulary_lines(accented: str) -> set[str]:
    """For a word with accents: each way to type it without them, a space, and the word."""
    return {f"{way} {accented}" for way in ways_to_type(accented)}


def _forms(word: str, language: str, vocabulary: Vocabulary) -> list[str]:
    """The known words that have its stem, as the index spells them."""
    forms = set(ways_to_type(word := word.lower()))
    if len(word) < 2 or word[-1].isdigit() or UNSPACED.match(word):
        return sorted(forms)
    ways = {*forms, IGNORED.sub("", word)}
    # A stemmer may rewrite the last letter that it keeps, as in "queri".
    roots = {
        shared_start([spelling(way), spelling(stem)]) for way, stem in _stemmed(ways, language)
    }
    lines = {line for root in roots if root for line in vocabulary(root[: max(len(root) - 1, 2)])}
    spellings = [(way, line.rpartition(" ")[2]) for line in lines for way in line.split()]
    ways |= {written for way, written in spellings if way in forms}
    wanted = {spelling(stem) for _, stem in _stemmed(ways, language)}
    stems = stems_of([way for way, _ in spellings], language)
    for (_, written), stem in zip(spellings, stems, strict=True):
        if spelling(stem) in wanted:
            forms.add(spelling(written))
    return sorted(forms)


def _stemmed(words: set[str], language: str) -> Iterable[tuple[str, str]]:
    return zip(words, stems_of(list(words), language), strict=True)


def _any_of(forms: list[str]) -> str:
    """Starting with the letters that they share, and looking back after, lets `re` skip ahead."""
    root = shared_start([form.rstrip("*") for form in forms])
    if UNSPACED.match(root) or not forms[0]:
        return root
    letter = "[a-z0-9]" if forms[0].isascii() else r"[^\W_]|[\u0900-\u0dff]"
    endings = [
        f"{re.escape(form[len(root) :].rstrip('*'))}(?:{letter})*"
        if form.endswith("*") or len(form) == LONGEST_WORD
        else re.escape(form[len(root) :])
        for form in forms
    ]
    literal = re.escape(root)
    end = rf"(?!{letter}|\+\+(?![a-z_+])|#(?![a-z_#]))" if root[-1:].isalpha() else f"(?!{letter})"
    return f"{literal}(?<!(?:{letter}){literal})(?:{'|'.join(endings)}){end}"


def _whole(name: str, prefix: bool) -> str:
    literal = re.escape(name)
    if not any(map(str.isalnum, name)):  # An operator.
        return f"{literal}(?<![@<>=!~&|^%?:#-]{literal})(?![@<>=!~&|^%?:#])"
    return rf"{literal}(?<![\w-]{literal})" + (r"[\w-]*" if prefix else r"(?!-?\w)")

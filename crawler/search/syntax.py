"""Reads a search query. Nothing in it reaches a database but its words."""

import re
from dataclasses import dataclass, field

from crawler.search.index import words_of
from jobs.errors import Refused

MAX_LENGTH = 500
MAX_WORDS = 64
SHORTEST_PREFIX = 3
_PART = re.compile(r'([-+]?)(?:["“”]([^"“”]*)(["“”]?)|([^\s"“”]+))')
_TYPE_FILTER = re.compile(r"(?:document_type|type|source):([\w-]+)", re.ASCII | re.IGNORECASE)
_PHRASE = re.compile(r'["“”][^"“”]*["“”]?')
_GROUP = re.compile(r"(?<!\S)(-|OR\s+)?\(([^()]*)\)(\s+OR(?!\S))?")
_ENDINGS = ["ing", "ed", "ies", "ion", "ation", "ization", "ize", "ity", "ility", "ive", "ally"]
_ENDINGS += ["ment", "ness", "able", "ance", "ence"]


@dataclass(frozen=True)
class Term:
    """A word, or several that must stand together."""

    words: str
    prefix: bool = False

    def split(self) -> list["Term"]:
        *first, last = self.words.split()
        return [*map(Term, first), Term(last, self.prefix)]


@dataclass
class Query:
    # A document must match one term of each group.
    groups: list[list[Term]] = field(default_factory=list)
    excluded: list[Term] = field(default_factory=list)
    source_type: str = ""

    @property
    def terms(self) -> list[Term]:
        return [term for group in self.groups for term in group]

    @property
    def words(self) -> list[Term]:
        return list(dict.fromkeys(word for term in self.terms for word in term.split()))

    @property
    def as_phrase(self) -> Term:
        """The whole query in a row, which ranks a document higher."""
        return Term(" ".join(group[0].words for group in self.groups), self.groups[-1][0].prefix)


def parse(text: str, *, typing: bool = False) -> Query:
    """With `typing`, the last word may be unfinished."""
    if len(text) > MAX_LENGTH:
        raise Refused(f"A query can be at most {MAX_LENGTH} characters long")
    _check_groups(text)
    query, alternative = Query(), False
    for part in _PART.finditer(text):
        sign, phrase, closed, word = part.groups("")
        word = word.rstrip(")")
        if part[0] in ("OR", "AND") and query.groups:
            alternative = part[0] == "OR"
        elif found := _TYPE_FILTER.fullmatch(word.lstrip("(")):
            if sign == "-" or alternative or query.source_type not in ("", found[1].lower()):
                raise Refused("A query can name one type to keep, as in: fox type:web")
            query.source_type = found[1].lower()
        elif words := words_of(phrase or word):
            unfinished = word.endswith("*") or (typing and not closed and part.end() == len(text))
            # `--force` is an option's name, not an exclusion.
            if sign == "-" and not word.startswith("-"):
                query.excluded.append(Term(words))
            elif alternative:
                query.groups[-1] += _readings(words, unfinished)
            else:
                query.groups.append(_readings(words, unfinished))
            alternative = False
    if sum(len(term.words.split()) for term in {*query.terms, *query.excluded}) > MAX_WORDS:
        raise Refused(f"A query can have at most {MAX_WORDS} words")
    return query


def _check_groups(text: str) -> None:
    """OR binds tightest, so parentheses are read as punctuation. That must not mislead."""
    for before, inside, after in _GROUP.findall(_PHRASE.sub("phrase", text)):
        words = inside.split()
        if before == "-" and len(words) > 1:
            raise Refused("Exclude words one by one, as in: red -fox -hen")
        if (before or after) and len(words) > 2 * words.count("OR") + 1:
            raise Refused('OR joins single words or phrases, as in: "red fox" OR hen')


def _readings(words: str, unfinished: bool) -> list[Term]:
    """The index holds stems, which "runnin" is no prefix of. So "running" is tried as well."""
    if not unfinished or len(words.rpartition(" ")[2]) < SHORTEST_PREFIX:
        return [Term(words)]
    completed = {
        words + ending[typed:]
        for ending in _ENDINGS
        for typed in range(1, len(ending))
        if words.endswith(ending[:typed]) and len(words) - typed >= 4 and " " not in words
    }
    if words[-1] == words[-2] and words[-1] in "bdgmnprt":  # "runn"
        completed.add(f"{words}ing")
    return [Term(words, prefix=True), *map(Term, sorted(completed))]

"""Reads a search query. Nothing in it reaches a database but its words."""

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from crawler.search.languages import stems_of
from crawler.search.text import IGNORED, composed
from crawler.search.words import Name, names_in, parts_of, spelling, unescaped, ways_to_type
from jobs.errors import Refused

MAX_LENGTH = 500
SHORTEST_PREFIX = 3
_PART = re.compile(r'([-+]?)(?:["“”]([^"“”]*)(["“”]?)|([^\s"“”]+))')
# After a dash, these are an option, a number or an operator, so the dash excludes nothing.
_NOT_EXCLUDED = re.compile(r"-.*|(?:[a-zA-Z]{1,2}|\d+)(?![\w-]).*|\W*")
_TYPE_FILTER = re.compile(r"(?:document_type|type|source):([\w-]+)", re.ASCII | re.IGNORECASE)
_PHRASE = re.compile(r'["“”][^"“”]*["“”]?')
_GROUP = re.compile(r"(?<!\S)(-|OR\s+)?\(([^()]*)\)(\s+OR(?!\S))?")


@dataclass(frozen=True)
class Term:
    """A word as it was typed, or several that must stand together."""

    text: str
    # Its last word may go on.
    prefix: bool = False
    # A name such as `max_age` must be spelled so. Otherwise its words in a row will do.
    whole: bool = False

    @cached_property
    def names(self) -> list[Name]:
        return names_in(self.text)

    @property
    def words(self) -> list[str]:
        return [word for name in self.names for word in name.words]

    @property
    def as_whole(self) -> str:
        """The name that it must be spelled as, such as `__init__` or `@>`, if there is one."""
        is_one = len(self.names) == 1 and (self.whole or len(self.words) == 1)
        return self.names[0].whole if is_one or not self.words else ""

    def readings(self, language: str) -> list[str]:
        """What stands for it in `terms_of` a text."""
        if self.as_whole:
            return [f" {self.as_whole}" + " " * (not self.prefix)]
        stems = [_stems(word, language) for word in self.words]
        runs = [f" {' '.join(each[way] for each in stems)} " for way in (0, -1)]
        if self.prefix:
            runs.append(" ".join(["", *(each[0] for each in stems[:-1]), spelling(self.words[-1])]))
        return list(dict.fromkeys(runs))


@dataclass
class Group:
    """Terms joined by OR."""

    terms: list[Term]
    # By `+`, AND or quotes. Other groups only rank, except where a query selects documents.
    required: bool


@dataclass
class Query:
    groups: list[Group] = field(default_factory=list)
    excluded: list[Term] = field(default_factory=list)
    source_type: str = ""


def terms_of(text: str, language: str) -> str:
    """For text that is not in the index. It has a `Term` if this has one of the term's readings."""
    stems, others = [], []
    for name in names_in(composed(unescaped(text))):
        others += [name.whole] if name.whole else []
        for word in name.words:
            first, *rest = _stems(word, language)
            stems.append(first)
            others += rest + [_stems(part, language)[0] for part in parts_of(word)]
    return f" {' '.join(stems)} \n {'  '.join(others)} "


@lru_cache(20_000)
def _stems(word: str, language: str) -> list[str]:
    """Its stem, and then those of the other ways to type it."""
    ways = [IGNORED.sub("", word.lower()), *ways_to_type(word)]
    return list(dict.fromkeys(map(spelling, stems_of(ways, language))))


def parse(text: str, *, typing: bool = False) -> Query:
    """With `typing`, the last word may be unfinished."""
    if len(text) > MAX_LENGTH:
        raise Refused(f"A query can be at most {MAX_LENGTH} characters long")
    _check_groups(text)
    text, query, joiner = composed(text), Query(), ""
    for part in _PART.finditer(text):
        sign, phrase, closed, word = part.groups("")
        if word and (_NOT_EXCLUDED.fullmatch(word) if sign == "-" else not names_in(word)):
            sign, word = "", sign + word
        word = word.rstrip(")")
        if part[0] in ("OR", "AND") and query.groups:
            joiner = part[0]
        elif found := _TYPE_FILTER.fullmatch(word.lstrip("(")):
            if sign == "-" or joiner == "OR" or query.source_type not in ("", found[1].lower()):
                raise Refused("A query can name one type to keep, as in: fox type:web")
            query.source_type = found[1].lower()
        elif (term := Term(phrase or word)).names:
            at_end = typing and not closed and part.end() == len(text) and sign != "-"
            if _may_go_on(term, "*") or (at_end and _may_go_on(term, "")):
                term = Term(term.text, prefix=True)
            if sign == "-":
                query.excluded.append(term)
            elif joiner == "OR":
                query.groups[-1].terms.append(term)
                query.groups[-1].required |= bool(sign or phrase)
            else:
                if joiner:
                    query.groups[-1].required = True
                query.groups.append(Group([term], bool(sign or phrase or joiner)))
            joiner = ""
    return query


def _may_go_on(term: Term, ending: str) -> bool:
    last = term.names[-1].words[-1] if term.names[-1].words else ""
    return len(spelling(last)) >= SHORTEST_PREFIX and term.text.endswith(last + ending)


def _check_groups(text: str) -> None:
    """OR binds tightest, so parentheses are read as punctuation. That must not mislead."""
    for before, inside, after in _GROUP.findall(_PHRASE.sub("phrase", text)):
        words = inside.split()
        if before == "-" and len(words) > 1:
            raise Refused("Exclude words one by one, as in: red -fox -hen")
        if (before or after) and len(words) > 2 * words.count("OR") + 1:
            raise Refused('OR joins single words or phrases, as in: "red fox" OR hen')

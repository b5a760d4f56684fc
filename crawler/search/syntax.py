"""Reads a search query. Nothing in it reaches a database but its words."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from crawler.search.languages import DEFAULT
from crawler.search.text import composed, plain_text
from crawler.search.words import EXTRA, Name, names_in, spelling, stems_of, terms_in, tokens_of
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
        return [word.text for name in self.names for word in name.words]

    def readings(self, language: str) -> list[str]:
        """The runs of terms that stand for it, each with a space before it and after it.

        The last space is left out where the word may go on.
        """
        words, first = self.words, self.names[0]
        is_one_name = len(self.names) == 1
        if not words or (is_one_name and first.whole and (self.whole or len(words) == 1)):
            return [f" {first.whole}" if self.prefix else f" {first.whole} "]
        if is_one_name and first.unspaced and len(words) == 2:
            return [f" {spelling(first.text)} "]
        stems = [stems_of(word, language) for word in words]
        if len(words) == 1:
            runs = [f" {stem} " for stem in stems[0]]
        else:
            runs = [f" {' '.join(each[way] for each in stems)} " for way in (0, -1)]
        if self.prefix:
            runs.append(" ".join(["", *(each[0] for each in stems[:-1]), spelling(words[-1])]))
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

    def matches(self, markdown: str, language: str = DEFAULT) -> bool:
        """Whether a text has every group and nothing excluded. It does not look at `source_type`.

        Take `language` from `languages.language_of`.
        """
        text = terms_of(plain_text(markdown), language)

        def has(term: Term) -> bool:
            return any(run in text for run in term.readings(language))

        wanted = all(any(map(has, group.terms)) for group in self.groups)
        return bool(self.groups) and wanted and not any(map(has, self.excluded))


def terms_of(text: str, language: str) -> str:
    """A text has a `Term` if one of the term's readings occurs in this."""
    tokens = tokens_of(text.replace("\0", " "))
    terms = "".join(map(terms_in(language).__getitem__, tokens)).split()
    main = [term for term in terms if term[0] != EXTRA]
    extra = [term[1:] for term in terms if term[0] == EXTRA]
    return f" {' '.join(main)} \n {'  '.join(extra)} "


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
    last = term.names[-1].words[-1].text if term.names[-1].words else ""
    return len(spelling(last)) >= SHORTEST_PREFIX and term.text.endswith(last + ending)


def _check_groups(text: str) -> None:
    """OR binds tightest, so parentheses are read as punctuation. That must not mislead."""
    for before, inside, after in _GROUP.findall(_PHRASE.sub("phrase", text)):
        words = inside.split()
        if before == "-" and len(words) > 1:
            raise Refused("Exclude words one by one, as in: red -fox -hen")
        if (before or after) and len(words) > 2 * words.count("OR") + 1:
            raise Refused('OR joins single words or phrases, as in: "red fox" OR hen')

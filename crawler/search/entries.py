"""What the index holds for one document. Making it is most of the cost of indexing."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from crawler.models import Document
from crawler.search import passages
from crawler.search.languages import DEFAULT, language_of
from crawler.search.passages import Anchors, Passage
from crawler.search.text import plain_text
from crawler.search.words import EXTRA, terms_in, tokens_of

# After the title, each passage has these fields in turn.
ABOVE, LABELS, BODY = range(3)
FIELDS = 3
# Of a page of documentation. A longer one must use a word more often for that to mean as much.
USUAL_WORDS = 1000
FIELDS_AT_ONCE = 100 * FIELDS
# The rest of such a document, which is a table of ids or the like, would need too much memory.
MOST_DIFFERENT_WORDS = 200_000

_EXTRA = re.compile(f"{EXTRA}([^ ]+ )")
# What follows a function's name, which does not define the words in it.
_SIGNATURE = re.compile(r"(?<=[\w`])\(.*")


class Level(IntEnum):
    """How much a document has to do with a term. The index lists documents for each level."""

    MENTIONED = 1
    REPEATED = 2
    FREQUENT = 3
    HEADING = 4
    TITLE = 5


@dataclass(frozen=True)
class Entry:
    language: str
    # Main terms, with a space on each side of each, and a newline between fields.
    terms: str
    # Extra terms, in the same form.
    extras: str
    # What the document is found by; see `key_prefix`.
    keys: str = ""
    tokens: set[bytes] = field(default_factory=set)


def key_prefix(level: Level, language: str) -> str:
    """A key is this and a term. One language's stems mean nothing in another."""
    return f"{level:d}" if language == DEFAULT else f"{language}{level:d}"


def entry_of(document: Document) -> Entry:
    content = document.content
    return make(
        document.title, content.markdown, content.anchors, document.metadata.get("language")
    )


def make(title: str, markdown: str, anchors: Anchors, language_tag: object) -> Entry:
    language = language_of(language_tag, markdown)
    fields = [title]
    for passage in passages.cut(markdown, anchors):
        fields += _fields(passage, markdown)
    found: list[str] = []
    tokens: set[bytes] = set()
    # A part at a time, as a list of tokens takes ten times the room of its text.
    for start in range(1, max(len(fields), 2), FIELDS_AT_ONCE):
        part = [title if start == 1 else "", *fields[start : start + FIELDS_AT_ONCE]]
        listed = tokens_of(plain_text(" \0 ".join(part)))
        found += map(terms_in(language).__getitem__, listed)
        tokens.update(listed)
        if len(tokens) > MOST_DIFFERENT_WORDS:
            break
    pieces = _EXTRA.split("".join(found))
    terms, extras = " " + "".join(pieces[::2]), " " + "".join(pieces[1::2])
    keys = "".join(_keys(language, found, terms.split("\n"), extras.split("\n")))
    return Entry(language, terms, extras, keys, tokens)


def _fields(passage: Passage, markdown: str) -> tuple[str, str, str]:
    start, end, headings, labels, anchor = passage
    above = [heading.markdown[:200] for heading in headings if heading not in labels]
    if "." in anchor:  # Such as `str.split`, which names the class of a method.
        above.append(anchor.rpartition(".")[0])
    names = [_SIGNATURE.sub("", label.markdown[:600]) for label in labels]
    if labels and start > labels[0].start:  # It goes on from an earlier passage.
        above, names = above + names, []
    return " ".join(above), " ".join(names), markdown[start:end]


def _keys(language: str, found: list[str], terms: list[str], extras: list[str]) -> Iterator[str]:
    """The most telling first. The levels are steps on BM25's curve for how often a term occurs."""
    half = 1.2 * (0.25 + 0.75 * len(found) / USUAL_WORDS)
    often = 3 * half
    mentioned, repeated, frequent = [], [], []
    for term, count in Counter(found).items():
        if count < half:
            mentioned.append(term)
        elif count < often:
            repeated.append(term)
        else:
            frequent.append(term)
    levels = {
        Level.TITLE: [terms[0], extras[0]],
        Level.HEADING: terms[1 + LABELS :: FIELDS] + extras[1 + LABELS :: FIELDS],
        Level.FREQUENT: frequent,
        Level.REPEATED: repeated,
        Level.MENTIONED: mentioned,
    }
    for level, texts in levels.items():
        if distinct := dict.fromkeys("".join(texts).replace(EXTRA, "").split()):
            prefix = f" {key_prefix(level, language)}"
            yield prefix + prefix.join(distinct)

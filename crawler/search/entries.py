"""What the index holds for one document.

Every crawled page passes through here, so no Python runs for each word of it: words are counted
in C, and are stemmed only when a query asks for them.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import IntEnum

from crawler.models import Document
from crawler.search import passages, words
from crawler.search.languages import DEFAULT, language_of
from crawler.search.text import plain_text

# Of a page of documentation. A longer one must use a word more often for that to mean as much.
USUAL_WORDS = 1000
COUNTED_AT_ONCE = 200_000
# The rest of such a document, which is a table of ids or the like, would need too much memory.
MOST_DIFFERENT_WORDS = 200_000
# What follows a function's name, which does not define the words in it.
_SIGNATURE = re.compile(r"\((?<=[\w`]\()[^\t\n]*")


class Level(IntEnum):
    """How much a document has to do with a word. The index lists documents for each level."""

    MENTIONED = 1
    REPEATED = 2
    FREQUENT = 3
    HEADING = 4
    TITLE = 5


@dataclass(frozen=True)
class Entry:
    language: str
    # Its title, and then each line of its Markdown, spelled as `words` does.
    text: str
    # Where in `text` each section starts, with spaces between. The title's is the first.
    starts: str
    # For each of those, a line with the keys of its title, headings or terms.
    labels: str
    # What the document is found by; see `key_prefix`.
    keys: str = ""
    # For the vocabulary.
    tokens: Collection[str] = ()
    accented: Collection[str] = ()


def key_prefix(level: Level, language: str) -> str:
    """A key is this and a word. The forms of a word in one language are not those in another."""
    return f"{level:d}" if language == DEFAULT else f"{language}{level:d}"


def entry_of(document: Document) -> Entry:
    text = plain_text(document.content_markdown)
    return make(document.title, text, document.metadata.get("language"))


def make(title: str, text: str, language_tag: object) -> Entry:
    """Takes `plain_text`."""
    language = language_of(language_tag, text)
    title = " ".join(title.split())
    in_title, in_text = words.not_ascii(title), words.not_ascii(text)
    accented = [*words.accented_words_in(title, in_title), *words.accented_words_in(text, in_text)]
    title, text = words.searchable(title, in_title), words.searchable(text, in_text)
    sections = passages.sections(text)
    names = _SIGNATURE.sub("", "\n".join(sections.values()))
    names = words.without_punctuation(f"{title}\n{names}")
    labels = [_keys_of(line.split()) for line in names.split("\n")]
    shift = len(title) + 1
    starts = " ".join(map(str, [0, *(start + shift for start in sections)]))
    text = words.without_punctuation(f"{title}\n{text}")
    counts = _count(text)
    levels = {
        Level.TITLE: labels[0] + _keys_of(words.unspaced_pairs_in(title)),
        Level.HEADING: "".join(labels[1:]) + _keys_of(words.unspaced_pairs_in(names)),
        **_by_frequency(counts),
    }
    keys = (
        found.replace(" ", f" {key_prefix(level, language)}") for level, found in levels.items()
    )
    return Entry(language, text, starts, "\n".join(labels), "".join(keys), counts, accented)


def _count(text: str) -> Counter[str]:
    """A part at a time, as a list of tokens takes ten times the room of its text."""
    counts: Counter[str] = Counter()
    start = 0
    while start < len(text) and len(counts) < MOST_DIFFERENT_WORDS:
        end = text.find(" ", start + COUNTED_AT_ONCE) + 1 or len(text)
        counts.update(text[start:end].split())
        counts.update(words.unspaced_pairs_in(text[max(start - 4, 0) : end]))
        start = end
    return counts


def _by_frequency(counts: Counter[str]) -> dict[Level, str]:
    """The levels are steps on BM25's curve, at a half and at three quarters of its height."""
    half = round(1.2 * (0.25 + 0.75 * counts.total() / USUAL_WORDS))
    often = max(3 * half, 2)
    mentioned, repeated, frequent = [], [], []
    for token, count in counts.items():
        if count < half:
            mentioned.append(token)
        elif count < often:
            repeated.append(token)
        else:
            frequent.append(token)
    tokens = {Level.FREQUENT: frequent, Level.REPEATED: repeated, Level.MENTIONED: mentioned}
    return {level: _keys_of(found) for level, found in tokens.items()}


def _keys_of(tokens: Iterable[str]) -> str:
    return "".join(map(words.keys_of, tokens))

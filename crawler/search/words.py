"""Turns text into terms, in the same way for documents, queries and snippets.

Each word has one main term, its stem, and phrases are runs of those. It may have extra terms: an
identifier whole or by its parts, an operator, or another spelling.
"""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import Stemmer

from crawler.search.text import IGNORED, UNSPACED, fold

LONGEST_TERM = 80
SYMBOLS = "_+#@<>=!~&|^%?:-"
# Stands before each extra term in a text's terms.
EXTRA = "\1"
MOST_REMEMBERED = 200_000

_SEPARATORS = bytes(
    byte if byte in (0, *SYMBOLS.encode()) or byte > 127 or chr(byte).isalnum() else 32
    for byte in range(256)
)
_ESCAPE = re.compile(rb"\\(?=[_<&~#>+|-])")
# These read text that `_Shapes` has translated. A name is `word`, `max_age`, `--dry-run` or `C++`.
_WORD = r"[a0]++(?:(?<=a)(?:\+\+|#)(?![a_+#]))?"
_NAME = re.compile(rf"(?:(?<![\w-])--?(?=a))?_*+{_WORD}(?:(?:_++|-){_WORD})*_*+|(?:Um*)+")
_PART = re.compile(rf"{_WORD}|Um*")
_OPERATOR = re.compile(r"(?<![\w+#-])[+#@<>=!~&|^%?:-]{2,4}(?![\w+#@<>=!~&|^%?:-])|::|->>?|[=!<>]=")
_MARKUP = re.compile(r"#+|[:|-]{3,}|:-|-:")
_CAMEL = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+")
# How these are typed on a keyboard that lacks them.
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
# Arabic and Persian keyboards give different characters for these letters, and for digits.
_SAME = str.maketrans("یىےکۀة٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹ё", "يييكهه01234567890123456789е")


class Word(NamedTuple):
    start: int
    end: int
    text: str


class Name(NamedTuple):
    """A word, an operator, or words that stand together with no space between them."""

    start: int
    end: int
    text: str
    words: list[Word]

    @property
    def unspaced(self) -> bool:
        return bool(UNSPACED.match(self.text))

    @property
    def whole(self) -> str:
        """Its term, if it is more than its words: `__init__`, `--force` or `@>`."""
        is_plain = len(self.words) == 1 and self.words[0].text == self.text
        return "" if is_plain or self.unspaced else spelling(self.text)


def names_in(text: str) -> list[Name]:
    """Takes `composed` text."""
    shape = text.translate(_SHAPES)
    names = [
        Name(
            *name.span(),
            text[name.start() : name.end()],
            [
                Word(*w.span(), text[w.start() : w.end()])
                for w in _PART.finditer(shape, *name.span())
            ],
        )
        for name in _NAME.finditer(shape)
    ]
    operators = [found for found in _OPERATOR.finditer(shape) if not _MARKUP.fullmatch(found[0])]
    return sorted(names + [Name(*o.span(), o[0], []) for o in operators]) if operators else names


def spelling(word: str) -> str:
    """As the vocabulary has it."""
    plain = word.lower() if word.isascii() else fold(word).translate(_SAME).replace(" ", "")
    return plain[:LONGEST_TERM]


@lru_cache(50_000)
def stems_of(word: str, language: str) -> tuple[str, ...]:
    """Its main term, and then those of the other ways to type it."""
    stem = _stemmer(language).stemWord
    if word.isascii():
        return (stem(word.lower())[:LONGEST_TERM],)
    word = IGNORED.sub("", unicodedata.normalize("NFKC", word).lower()[: 2 * LONGEST_TERM])
    # Stemmers know endings by their accents, but a query may leave those out.
    if any("\u0600" <= letter <= "\u06ff" for letter in word):
        word = word.translate(_SAME)
    ways = (word, spelling(word), word.translate(_SPELLED_OUT))
    return tuple(dict.fromkeys(spelling(stem(way)) or "_" for way in ways))


def parts_of(word: str) -> list[str]:
    """Those of `HttpResponse` or `utf8`; none for a plain word."""
    parts = _CAMEL.findall(word) if word.isascii() and len(word) <= LONGEST_TERM else []
    # More than a few that are short make a hash or base64, not a name.
    is_name = 1 < len(parts) <= max(3, len(word) // 3)
    return [part for part in parts if len(part) > 1] if is_name else []


def pairs_of(name: Name) -> Iterator[Word]:
    """In a script without spaces, any two characters in a row may be a word."""
    for first, second in pairwise(name.words):
        yield Word(first.start, second.end, spelling(first.text + second.text))


def tokens_of(text: str) -> list[bytes]:
    """A quick, rough split, which never cuts a name. A NUL between spaces is a token."""
    return _ESCAPE.sub(b"", text.encode(errors="replace")).translate(_SEPARATORS).split()


class Terms(dict[bytes, str]):
    """From a token to its terms, with spaces between them. A crawl meets most tokens often."""

    def __init__(self, language: str) -> None:
        self.language = language

    def __missing__(self, token: bytes) -> str:
        if len(self) > MOST_REMEMBERED:
            self.clear()
        text = token.decode()
        if text == "\0":
            terms = f"\n {EXTRA}\n "
        elif token.isalpha() and (token[1:].islower() or token.isupper()):
            terms = _stemmer(self.language).stemWord(text.lower())[:LONGEST_TERM] + " "
        elif token.isdigit():
            terms = text[:LONGEST_TERM] + " "
        else:
            terms = self._analyze(text if text.isascii() else unicodedata.normalize("NFKC", text))
        if len(token) <= LONGEST_TERM:
            self[token] = terms
        return terms

    def _analyze(self, text: str) -> str:
        main, extra = [], []
        for name in names_in(text):
            for word in name.words:
                first, *others = stems_of(word.text, self.language)
                main.append(first)
                extra += others
                extra += [stems_of(part, self.language)[0] for part in parts_of(word.text)]
            if name.unspaced:
                extra += [pair.text for pair in pairs_of(name)]
            elif whole := name.whole:
                extra.append(whole)
        return "".join([f"{term} " for term in main] + [f"{EXTRA}{term} " for term in extra])


@cache
def terms_in(language: str) -> Terms:
    return Terms(language)


class _Shapes(dict[int, str]):
    """From a character to its kind: a letter is "a", a digit "0", one of an unspaced script "U"."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if character in SYMBOLS:
            kind = character
        elif UNSPACED.match(character):
            kind = "U" if character.isalnum() else "m" if category[0] == "M" else " "
        elif category[0] == "N":
            kind = "0"
        elif category[0] in "LM" or character == "\u00ad":
            kind = (
                " "
                if "\u20d0" <= character <= "\u20f0" or "\ufe00" <= character <= "\ufe0f"
                else "a"
            )
        else:
            kind = " "
        self[code] = kind
        return kind


_SHAPES = _Shapes()
_threads = threading.local()


def _stemmer(language: str) -> Stemmer.Stemmer:
    """A stemmer must not be shared by threads."""
    stemmers = vars(_threads)
    if language not in stemmers:
        stemmers[language] = Stemmer.Stemmer(language, 0)
    return stemmers[language]

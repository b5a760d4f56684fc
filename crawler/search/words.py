"""Splits text into words, in the same way for documents and queries.

A name is a word, or words that stand together as `max_age`, `--dry-run` and `HttpResponse` do.
It is found whole and by its words.
"""

import re
import string
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import chain, filterfalse, pairwise
from os.path import commonprefix
from typing import NamedTuple

from crawler.search.text import IGNORED, NOT_ASCII, UNSPACED, composed, fold

LONGEST_WORD = 80
MOST_REMEMBERED = 200_000
# What names and operators are made of, beside letters and digits.
SYMBOLS = "_+#@<>=!~&|^%?:-"

_ASCII = bytes(range(128))
_KEPT = f"{SYMBOLS}{string.ascii_letters}{string.digits}\n".encode()
_SEPARATORS = bytes(byte if byte > 127 or byte in _KEPT else 32 for byte in range(256))
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
_ESCAPE = re.compile(r"\\(?=[_<&~#>+|-])")
_SIMPLE_NAME = re.compile(r"(_*+[^\W_]++(?:(?:_++|-)[^\W_]++)*+_*+)[:?!=]?", re.ASCII)
# The first letter of each later part of `HttpResponse` or `HTTPResponse`.
CAMEL_JOINT = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")
_UNSPACED_PAIR = re.compile(r"([^\0-\x7f])(?<= .)(?=  ([^\0-\x7f]) )")
# These read text that `_Shapes` has translated.
_WORD = r"[a0]++(?:(?<=a)(?:\+\+|#)(?![a_+#]))?"
_NAME = re.compile(rf"(?:(?<![a0_-])--?(?=a))?_*+{_WORD}(?:(?:_++|-){_WORD})*_*+|(?:Um*)+")
_PART = re.compile(rf"{_WORD}|Um*")
_OPERATOR = re.compile(r"(?<![\w+#-])[+#@<>=!~&|^%?:-]{2,4}(?![\w+#@<>=!~&|^%?:-])|::|->>?|[=!<>]=")
_MARKUP = re.compile(r"#+|[:|-]{3,}|:-|-:")


class Name(NamedTuple):
    text: str
    words: list[str]

    @property
    def unspaced(self) -> bool:
        """A run of a script without spaces, whose words are its characters."""
        return bool(UNSPACED.match(self.text))

    @property
    def whole(self) -> str:
        """Its key, if it is more than its words: `__init__`, `--force` or `@>`."""
        return "" if self.words == [self.text] or self.unspaced else spelling(self.text)


def names_in(text: str) -> list[Name]:
    """Takes `composed` text. Operators are names without words."""
    shape = text.translate(_SHAPES)
    found = []
    for name in _NAME.finditer(shape):
        start, end = name.span()
        words = [text[word.start() : word.end()] for word in _PART.finditer(shape, start, end)]
        found.append((start, Name(text[start:end], words)))
    for operator in _OPERATOR.finditer(shape):
        if not _MARKUP.fullmatch(operator[0]):
            found.append((operator.start(), Name(operator[0], [])))
    return [name for _, name in sorted(found)]


def spelling(word: str) -> str:
    """As the index has it."""
    return (word.lower() if word.isascii() else fold(word).replace(" ", ""))[:LONGEST_WORD]


def ways_to_type(word: str) -> list[str]:
    """Its spelling, and any other that a keyboard without its letters gives."""
    return list(dict.fromkeys([spelling(word), spelling(word.lower().translate(_SPELLED_OUT))]))


def shared_start(words: list[str]) -> str:
    return commonprefix(words)  # noqa: RUF071


def parts_of(word: str) -> list[str]:
    """Those of `HttpResponse`; none for a plain word."""
    if word[1:].islower() or word.isupper() or len(word) > LONGEST_WORD:
        return []
    parts = CAMEL_JOINT.sub(lambda joint: f" {joint[0]}", word).split()
    # More than a few that are short make a hash or base64, not a name.
    is_name = 1 < len(parts) <= max(3, len(word) // 3)
    return [part for part in parts if len(part) > 1] if is_name else []


def pairs_of(name: Name) -> list[str]:
    """In a script without spaces, any two characters in a row may be a word."""
    return [first + second for first, second in pairwise(name.words)]


def unescaped(markdown: str) -> str:
    """Without the backslashes that would split a name."""
    return _ESCAPE.sub("", markdown)


def not_ascii(text: str) -> set[str]:
    """Its different characters outside ASCII."""
    return set() if text.isascii() else set(text.encode().translate(None, _ASCII).decode())


def searchable(text: str, others: set[str]) -> str:
    """Without accents and Markdown's escapes, and with unspaced scripts spaced out.

    `others` has the text's `not_ascii` characters.
    """
    text = unescaped(text)
    if len(others) > 20 or any(map(UNSPACED.match, others)):
        return NOT_ASCII.sub(_respell, text)
    for character in others:  # Mostly a few dashes and quotes, for which this is quicker.
        text = text.replace(character, _spelling(character))
    return text


def without_punctuation(text: str) -> str:
    """Takes `searchable` text, and keeps its length, its lines and its `SYMBOLS`."""
    return text.encode().translate(_SEPARATORS).decode()


def unspaced_pairs_in(text: str) -> list[str]:
    """Takes `searchable` text."""
    return [] if text.isascii() else list(map("".join, _UNSPACED_PAIR.findall(text)))


def accented_words_in(text: str, others: set[str]) -> Iterator[str]:
    """In lower case. Stemmers know endings by their accents."""
    if not any(map(_is_accented, others)):
        return
    lines = "\n".join(filterfalse(str.isascii, text.split("\n")))
    for token in set(filterfalse(str.isascii, composed(lines).lower().split())):
        if any(map(_is_accented, token)):
            words = (word for name in names_in(token) if not name.unspaced for word in name.words)
            yield from (IGNORED.sub("", word) for word in words if not word.isascii())


class _Keys(dict[str, str]):
    """From a token of `without_punctuation` to its keys, each after a space.

    A crawl meets most tokens often, and spends much of its time here on the others.
    """

    def __missing__(self, token: str) -> str:
        is_one_case = token[1:].islower() or token.isupper() or token.isdigit()
        if (is_one_case and token.isalnum()) or UNSPACED.match(token):
            keys = [token]
        elif simple := _SIMPLE_NAME.fullmatch(token):
            words = simple[1].replace("_", " ").replace("-", " ").split()
            keys = [*words, *(() if token.islower() else chain(*map(parts_of, words)))]
            keys += [] if simple[1].isalnum() else [simple[1]]
        else:
            keys = []
            for name in names_in(token):
                keys += [*name.words, *(part for word in name.words for part in parts_of(word))]
                keys += [name.text] if name.whole else []
        if len(token) > LONGEST_WORD:
            return "".join(f" {key[:LONGEST_WORD].lower()}" for key in keys)
        if len(self) > MOST_REMEMBERED:
            self.clear()
        self[token] = found = " " + " ".join(keys).lower() if keys else ""
        return found


class _Shapes(dict[int, str]):
    """From a character to its kind: a letter is "a", a digit "0", one of an unspaced script "U"."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)[0]
        if character in SYMBOLS:
            kind = character
        elif UNSPACED.match(character):
            kind = "U" if character.isalnum() else "m" if category == "M" else " "
        elif "\u20d0" <= character <= "\u20f0" or "\ufe00" <= character <= "\ufe0f":
            kind = " "  # It styles the symbol before it.
        else:
            kind = "0" if category == "N" else "a" if category in "LM" or code == 0xAD else " "
        self[code] = kind
        return kind


keys_of = _Keys().__getitem__
_SHAPES = _Shapes()


def _respell(run: re.Match[str]) -> str:
    return "".join(map(_spelling, unicodedata.normalize("NFKC", run[0])))


@cache
def _spelling(character: str) -> str:
    if character.isascii():
        return character
    plain = fold(character)
    if UNSPACED.match(character):
        return f" {plain} " if plain.strip() else " " * (_SHAPES[ord(character)] != "m")
    return plain


@cache
def _is_accented(character: str) -> bool:
    return _SHAPES[ord(character)] == "a" and fold(character) != character.lower()

"""The passage of a document that best shows why it matched, as data for any interface."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from crawler.search.syntax import Term
from crawler.search.text import HTML_TAG, UNSPACED, Folded, composed, plain_text

LENGTH = 200
LEAD = 50
MOST_MATCHES = 60
MOST_READ = 1_000_000
# Stands where a link's target stood, which tells its brackets from those in code.
_LINKED = "\0"
_MARKUP = re.compile(
    r"\\([!-/:-@\[-`{-~])|^ *(?:`{3,}\w*|#{1,6} |> |[-|: ]{3,}$|\|)| \||`"
    r"|!?\[(?=(?:!\[|[^][\\]|\\.)*\0)|\0|(?<![\w*])\*{1,2}(\w[^*\n\0]*)(?<! )\*{1,2}",
    re.MULTILINE,
)
_TAG = re.compile(rf"(?<!\\){HTML_TAG}")  # Dropped from table rows alone, as code may hold one.
# The index matches by stem. These endings come close enough to show what it found.
_ENDING = "(?:ations?|ions?|ings?|ie[sd]|e[sd]|ly|[esy])"


class Piece(NamedTuple):
    text: str
    matched: bool


class Highlighter:
    def __init__(self, terms: Sequence[Term]) -> None:
        self.patterns = [re.compile(_pattern(term)) for term in dict.fromkeys(terms)]

    def mark(self, text: str) -> list[Piece]:
        text = composed(text)
        pieces, done = [], 0
        for start, end, _ in self._matches(text):
            if start >= done:
                pieces += [Piece(text[done:start], False), Piece(text[start:end], True)]
                done = end
        return [piece for piece in (*pieces, Piece(text[done:], False)) if piece.text]

    def snippet(self, markdown: str) -> list[Piece]:
        text = composed(plain_text(markdown[:MOST_READ], _LINKED))
        best = self._densest(self._matches(text))
        before = text[max(best - 4 * LEAD, 0) : best]
        window = _readable(before + text[best : best + 4 * LENGTH])
        start = len(_readable(before))
        before, after = window[:start].lstrip(), window[start:].rstrip()
        if len(before) > LEAD:
            before = "…" + before[-LEAD:].split(" ", 1)[-1]
        passage = (before + after).strip()
        if len(passage) > LENGTH:
            cut = passage.rfind(" ", LENGTH - 30, LENGTH)
            passage = passage[: cut if cut > 0 else LENGTH - 1] + "…"
        return self.mark(passage)

    def _matches(self, text: str) -> list[tuple[int, int, int]]:
        """Start, end and the number of the term."""
        folded = Folded(text)
        found = [
            (*folded.original_span(*match.span()), number)
            for number, pattern in enumerate(self.patterns)
            for match in islice(pattern.finditer(folded.text), MOST_MATCHES)
        ]
        return sorted(found, key=lambda match: (match[0], -match[1]))

    def _densest(self, matches: list[tuple[int, int, int]]) -> int:
        def terms_near(at: int) -> int:
            reach = matches[at][0] + LENGTH - LEAD
            return len({number for _, end, number in matches[at : at + 12] if end <= reach})

        return matches[max(range(len(matches)), key=terms_near)][0] if matches else 0


def _pattern(term: Term) -> str:
    words = [_word(word) for word in term.words.split()]
    end = r"[^\W_]*" if term.prefix else r"(?![a-z0-9])"
    return r"[\W_]{0,8}".join(words) + ("" if UNSPACED.match(term.words[-1]) else end)


def _word(word: str) -> str:
    if UNSPACED.match(word):
        return word
    root = re.sub(rf"(?<=...)(?:(?<=(.))\1(?=ing|ed))?{_ENDING}$", "", word)
    literal = re.escape(root)
    # Starting with the literal, and looking back afterwards, lets `re` skip ahead quickly.
    start = f"{literal}(?<![a-z0-9]{literal})"
    return f"{start}(?:{re.escape(root[-1])}?{_ENDING}s?)?" if len(root) > 2 else start


def _readable(markdown: str) -> str:
    lines = markdown.split("\n")
    markdown = "\n".join(_TAG.sub(" ", line) if " |" in line else line for line in lines)
    return re.sub(r"\s+", " ", _MARKUP.sub(r"\1\2", markdown))

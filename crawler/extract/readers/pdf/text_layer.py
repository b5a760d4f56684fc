"""A PDF's plain text, which shows what the layout lost and where words were hyphenated."""

import re
import unicodedata
from functools import cached_property
from itertools import pairwise

from crawler.extract.markdown.escaping import paragraph_from_text

# PDFium puts \x02 in place of a hyphen and the end of its line.
_HYPHENATED = re.compile(r"\b(\w++)[\x02\ufffe]\s*(\w*)")
_NOT_LETTERS = re.compile(r"[\W_\u02b0-\u02ff]+")
_DESTINATION = re.compile(r"\]\([^\s)]*\)")


class TextLayer:
    def __init__(self, pages: list[str]) -> None:
        self.pages = pages

    def as_markdown(self) -> list[str]:
        return [paragraph_from_text(self._unhyphenated(text)) for text in self.pages]

    def mend(self, index: int, markdown: str, left_out: str) -> str:
        """Rejoins a page's hyphenated words, and restores lines lost but not `left_out`."""
        text = self.pages[index]
        plain = " ".join(text.split())
        for start, end in _HYPHENATED.findall(text):
            if end:
                markdown = _rejoin(markdown, start, end, self._whole_word(start, end), plain)
        kept = _letters(_DESTINATION.sub("", markdown) + left_out)
        if len(kept) >= len(_letters(text)):
            return markdown
        above: list[str] = []
        below: list[str] = []
        lost = above
        for line in self._unhyphenated(text).splitlines():
            if _is_lost(line, kept):
                lost.append(line)
            elif _letters(line) not in _letters(left_out):
                lost = below
        parts = (
            paragraph_from_text("\n".join(above)),
            markdown,
            paragraph_from_text("\n".join(below)),
        )
        return "\n\n".join(filter(None, parts))

    def _unhyphenated(self, text: str) -> str:
        return _HYPHENATED.sub(lambda word: self._whole_word(word[1], word[2]), text)

    def _whole_word(self, start: str, end: str) -> str:
        """The hyphen stays in "UTF-8", and in a word that the PDF also has with it in mid-line."""
        joined, hyphenated = start + end, f"{start}-{end}"
        if not start[-1].isalpha() or not end[:1].isalpha():
            return hyphenated
        if joined.lower() in self._all:
            return joined
        is_syllable = end[0].islower() or joined.isupper()
        return joined if is_syllable and hyphenated.lower() not in self._all else hyphenated

    @cached_property
    def _all(self) -> set[str]:
        """The PDF's words, and its pairs of words with a hyphen between them."""
        found: set[str] = set()
        for text in self.pages:
            for word in set(text.lower().split()):
                parts = re.findall(r"\w+", word)
                found.update(parts, (f"{a}-{b}" for a, b in pairwise(parts) if f"{a}-{b}" in word))
        return found


def _rejoin(markdown: str, start: str, end: str, word: str, plain: str) -> str:
    """liteparse leaves a space in some hyphenated words, and takes the hyphen out of others."""
    for gap in ("- ", "-\n\n", "-", "", " ", "\n\n"):
        broken = start + gap + end
        # Where the page really says "may be", that stays, though it also hyphenates "maybe".
        if broken != word and broken in markdown and " ".join(broken.split()) not in plain:
            markdown = re.sub(rf"\b{broken}\b", word, markdown)
    return markdown


def _letters(text: str) -> str:
    """Only letters and digits, without accents, as the two libraries space and compose unalike."""
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKD", text)).lower()


def _is_lost(line: str, kept: str) -> bool:
    if _letters(line) in kept:
        return False
    return any(word not in kept for word in map(_letters, re.findall(r"[^\W_]+", line)))

"""Builds the text of one paragraph: emphasis, links, code spans and line breaks."""

import string
import unicodedata

from crawler.extract.html.tree import BLOCKS, Element
from crawler.extract.markdown.escaping import code_span

# Two marks that stand in the text until the paragraph is complete. BREAK counts as white
# space, so it is trimmed off spans. Parsed text never contains CODE.
BREAK = "\N{LINE SEPARATOR}"
CODE = "\0"

LINK, STRONG, EMPHASIS, STRUCK = "[", "**", "*", "~~"

_SENTENCE_PUNCTUATION = ".,:;?!。、，：；？！"


class Paragraph:
    def __init__(self) -> None:
        self.parts: list[str] = []
        # The open spans, outermost first: for each kind, where it starts and a link's URL.
        self.spans: dict[str, tuple[int, str]] = {}

    def add_link(self, text: str, url: str) -> None:
        # Straight after an exclamation mark, a link would be an image.
        if self.parts and self.parts[-1][-1] == "!" and not text[0].isspace():
            self.parts[-1] = self.parts[-1][:-1] + "\\!"
        self.parts.append(_wrap(text, "[", f"]({url})"))

    def open_span(self, kind: str, url: str = "") -> None:
        self.spans[kind] = len(self.parts), url

    def close_span(self, element: Element | None = None) -> None:
        """End the innermost span: at the end of its element, or else of the paragraph."""
        kind, (start, url) = self.spans.popitem()
        text = "".join(self.parts[start:])
        if not text or text.isspace():
            return
        del self.parts[start:]
        if kind == LINK:
            self.add_link(text, url)
        else:
            self._add_emphasis(text, kind, element)

    def take(self) -> str:
        """Return the paragraph, a newline for each break, and start the next.

        Spans that are still open go on in it.
        """
        if self.spans:
            spans = self.spans.copy()
            while self.spans:
                self.close_span()
            self.spans.update({kind: (0, url) for kind, (_, url) in spans.items()})
        text = "".join(self.parts).strip().replace("\n", " ").replace("\r", " ")
        self.parts.clear()
        if CODE in text:
            text = _with_code_spans(text)
        if "  " not in text and "\t" not in text and (text.isascii() or text.isprintable()):
            return text
        if BREAK not in text:
            return " ".join(text.split())
        return "\n".join([" ".join(line.split()) for line in text.split(BREAK)])

    def _add_emphasis(self, text: str, mark: str, element: Element | None) -> None:
        """Where Markdown would read the mark as text, the style goes and the words stay."""
        parts = self.parts
        if mark != STRUCK and (STRONG in self.spans or EMPHASIS in self.spans):
            # Runs of asterisks from nested spans pair up unpredictably.
            mark = "_" * len(mark)
        words = text.strip()
        lead, _, trail = text.partition(words)
        before = lead[-1:] or (parts[-1][-1] if parts else " ")
        if not _can_be_marked(words[-1], mark) and not _is_boundary(trail or _after(element)):
            bare = words.rstrip(_SENTENCE_PUNCTUATION)
            if not bare[-1:].isalnum() or bare == words:
                parts.append(text)
                return
            words, trail = bare, words[len(bare) :]
        if not lead and parts and parts[-1] == mark and not self._span_starts_here():
            parts[-1] = words  # the same style goes on
        elif before != mark[0] and (_can_be_marked(words[0], mark) or _is_boundary(before)):
            parts.append(lead + mark + words)
        else:
            parts.append(text)
            return
        parts.append(mark)
        if trail:
            parts.append(trail)

    def _span_starts_here(self) -> bool:
        return any(start == len(self.parts) for start, _ in self.spans.values())


def as_code(text: str) -> str:
    """A code span, as it stands among a paragraph's parts."""
    if text.isascii() and text.strip() is text:
        return f"{CODE}{text}{CODE}"
    return _wrap(text.replace(BREAK, " "), CODE, CODE)


def _wrap(text: str, opening: str, closing: str) -> str:
    """Put marks around the text, with the white space at its ends outside them."""
    words = text.strip()
    if words is text:
        return f"{opening}{text}{closing}"
    if not words:
        return text
    lead, _, trail = text.partition(words)
    return f"{lead}{opening}{words}{closing}{trail}"


def _with_code_spans(text: str) -> str:
    text = text.replace(CODE + CODE, "")  # spans that touch must become one
    if "`" not in text:
        return text.replace(CODE, "`")
    pieces = text.split(CODE)
    pieces[1::2] = map(code_span, pieces[1::2])
    return "".join(pieces)


def _can_be_marked(edge: str, mark: str) -> bool:
    """Does a mark beside this first or last character work whatever is on its other side?"""
    return edge.isalnum() and mark[0] != "_"


def _is_boundary(text: str) -> bool:
    first = text[0]
    return first.isspace() or first in string.punctuation or unicodedata.category(first)[0] == "P"


def _after(element: Element | None) -> str:
    """What follows the element on its line. When that takes work to know, assume a letter."""
    for _ in range(4):
        if element is None or element.tag in BLOCKS:
            return " "
        if element.tail:
            return element.tail
        if (following := element.getnext()) is not None:
            spaced = following.tag == "br" or (following.text or "")[:1].isspace()
            return " " if spaced or following.tag in BLOCKS else "a"
        element = element.getparent()
    return "a"

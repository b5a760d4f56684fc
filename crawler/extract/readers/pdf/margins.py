"""Finds running headers and footers: lines in the margin that repeat or that count the pages."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import pairwise, takewhile
from typing import NamedTuple

from liteparse.types import ParsedPage, TextItem

# The share of a page's height, at its top and at its bottom, that may be margin.
TOP_MARGIN, BOTTOM_MARGIN = 0.14, 0.18
TOP_EDGE = 64  # Points. Text starts an inch down, or about there.
MAX_LINES = 3

_NUMBER = re.compile(r"\b\d{1,5}\b")
_NUMBERED_HEADING = re.compile(r"(?![Pp]age )\w+ \d+")
_PAGE_NUMBER = re.compile(r"[-–— ]*(?:[Pp]age )?(?:\d{1,4}|[ivx]{1,6})(?: ?(?:of|/) ?\d+)?[-–— ]*")

Line = list[int]  # Indexes into a page's `text_items`.


class Mark(NamedTuple):
    """What the same running line on another page would share with this one."""

    text: str
    # How far a number in the line is from the page's own.
    offset: int = 0
    has_number_in_words: bool = False


class RunningLines:
    def __init__(self) -> None:
        self.marks: Counter[Mark] = Counter()
        self.sizes: Counter[int] = Counter()
        self.heights: Counter[int] = Counter()  # Where on their pages the repeated lines are.
        self.page_count = 0

    def learn(self, pages: list[ParsedPage]) -> None:
        lines = [(page, line) for page in pages for edge in _edges(page) for line in edge]
        self.marks.update(mark for page, line in lines for mark in set(_marks(page, line)))
        self.heights.update(_height(*each) for each in lines if self._repeats(*each))
        self.page_count += len(pages)
        for item in (item for page in pages for item in page.text_items):
            self.sizes[round(size_of(item))] += len(item.text)

    def items_on(self, page: ParsedPage) -> set[int]:
        is_running = partial(self._is_running, page)
        return {at for edge in _edges(page) for line in takewhile(is_running, edge) for at in line}

    def _repeats(self, page: ParsedPage, line: Line) -> bool:
        return any(self.marks[mark] > 1 for mark in _marks(page, line))

    def _is_running(self, page: ParsedPage, line: Line) -> bool:
        items = [page.text_items[index] for index in line]
        # Headings such as "Chapter 2" repeat too, but are larger than the text.
        size, text_size = round(min(map(size_of, items))), self.sizes.most_common(1)[0][0]
        is_numbered = size > text_size and _NUMBERED_HEADING.fullmatch(items[0].text)
        if is_numbered or size > 1.15 * text_size:
            return False
        if len(items) == 1 and _PAGE_NUMBER.fullmatch(items[0].text):
            return True
        # A number among words counts the pages only in small type, or in the margin proper.
        height = _height(page, line)
        is_aside = size < text_size or height + size < TOP_EDGE
        marks = (mark for mark in _marks(page, line) if is_aside or not mark.has_number_in_words)
        repeats = any(self.marks[mark] > 1 for mark in marks)
        # A few pages may start with the same words by chance, but not a third of them.
        in_this_place = sum(self.heights[near] for near in range(height - 2, height + 3))
        return repeats and in_this_place >= max(2, self.page_count / 3)


def _height(page: ParsedPage, line: Line) -> int:
    """In points from the top, or negative from the bottom, as pages may differ in size."""
    y = page.text_items[line[0]].y
    return round(y if y < page.height / 2 else y - page.height)


def size_of(item: TextItem) -> float:
    """Some PDFs set every font at size 1, and scale it."""
    return item.font_size if item.font_size and item.font_size > 2 else item.height


def lines_of(items: list[TextItem], indexes: list[int]) -> list[Line]:
    """From the top down, each from left to right."""
    lines: list[Line] = []
    bottom = float("-inf")
    for index in sorted(indexes, key=lambda index: items[index].y):
        item = items[index]
        if item.y + item.height / 2 > bottom:
            lines.append([])
            bottom = item.y + item.height
        lines[-1].append(index)
    return [sorted(line, key=lambda index: items[index].x) for line in lines]


def _edges(page: ParsedPage) -> Iterator[list[Line]]:
    """The lines at the top and at the bottom that a gap parts from the text, outermost first."""
    items = page.text_items
    upright = [at for at, item in enumerate(items) if item.text.strip() and not item.rotation]
    lines = lines_of(items, upright)
    for inwards, top, bottom in ((lines, 0, TOP_MARGIN), (lines[::-1], 1 - BOTTOM_MARGIN, 1)):
        count = 0
        for at, (line, following) in enumerate(pairwise(inwards[: MAX_LINES + 1]), 1):
            outer, inner = items[line[0]], items[following[0]]
            if not top <= (outer.y + outer.height / 2) / page.height <= bottom:
                break
            if abs(inner.y - outer.y) > 1.7 * size_of(outer):
                count = at
        yield inwards[:count]


def _marks(page: ParsedPage, line: Line) -> Iterator[Mark]:
    texts = [page.text_items[index].text.strip() for index in line]
    text = " ".join(texts)
    yield Mark(text)
    for number in _NUMBER.finditer(text):
        # Beside a page number that stands apart, the words may change with the chapter.
        stands_apart = number[0] in (texts[0], texts[-1])
        rest = "#" if stands_apart else f"{text[: number.start()]}#{text[number.end() :]}"
        yield Mark(rest, int(number[0]) - page.page_num, not stands_apart)

"""The lines that differ between two texts, without their markup and link targets."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from crawler.documents import diffs
from crawler.search import passages
from crawler.search.text import FENCED, readable

TITLE = "Page title"
MOST_LINES = 10  # On each side of a hunk.
# A small edit replaces at most so many runs of words, each of at most so many characters.
MOST_REPLACEMENTS, LONGEST_REPLACEMENT = 3, 80

_FENCED = re.compile(f"^{FENCED}", re.MULTILINE)


class Hunk(NamedTuple):
    heading: str
    anchor: str
    before: list[str]
    after: list[str]

    @property
    def diff(self) -> diffs.Diff:
        return diffs.compare("\n".join(self.before), "\n".join(self.after))

    def replacements(self) -> list[tuple[str, str]]:
        """The old and the new words of a small edit. There are none for any other."""
        before, after = " ".join(self.before).split(), " ".join(self.after).split()
        if not (before and after):
            return []
        runs = diffs.differences(before, after, diffs.WORD_BUDGET)
        pairs = {_bare(" ".join(before[old]), " ".join(after[new])): None for old, new in runs}
        is_short = all(len(words) <= LONGEST_REPLACEMENT for pair in pairs for words in pair)
        return list(pairs) if is_short and len(pairs) <= MOST_REPLACEMENTS else []


class Text:
    """One version of a document. The default stands for a page that is not there."""

    def __init__(self, title: str = "", markdown: str = "", anchors: passages.Anchors = None):
        self.title, self.markdown, self.anchors = " ".join(title.split()), markdown, anchors
        every_line = markdown.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in every_line)]
        self._numbers = [number for number, line in enumerate(every_line) if line.strip()]
        self.lines = [every_line[number] for number in self._numbers]

    def read(self, span: slice) -> dict[int, str]:
        """By their numbers, those of the `lines` that are more than markup."""
        found = {}
        for number, line in zip(self._numbers[span], self.lines[span], strict=True):
            is_code = bisect_right(self._code_edges, self._starts[number]) % 2
            if text := " ".join(line.split()) if is_code else readable(line):
                found[number] = text
        return found

    def place_of(self, number: int) -> tuple[str, str]:
        """The heading above a line, and the page's anchor there."""
        after = bisect_right(self._sections, self._starts[number], key=lambda s: s.start)
        section = self._sections[max(after - 1, 0)]
        return section.headings[-1].text if section.headings else "", section.anchor

    @cached_property
    def _code_edges(self) -> list[int]:
        return [edge for block in _FENCED.finditer(self.markdown) for edge in block.span("code")]

    @cached_property
    def _sections(self) -> list[passages.Passage]:
        return passages.cut(self.markdown, self.anchors, size=len(self.markdown))


def between(old: Text, new: Text) -> list[Hunk]:
    """In the order of the text, and then the title."""
    found = []
    # Reading a line's markup is slow, so only the lines that differ as Markdown are read.
    for old_span, new_span in diffs.differences(old.lines, new.lines):
        was, now = old.read(old_span), new.read(new_span)
        old_numbers, new_numbers = list(was), list(now)
        for gone, come in diffs.differences(list(was.values()), list(now.values())):
            removed, added = old_numbers[gone], new_numbers[come]
            if _squeezed([was[n] for n in removed]) != _squeezed([now[n] for n in added]):
                for before, after in _paired(removed, added):
                    place = new.place_of(after[0]) if after else old.place_of(before[0])
                    found.append(Hunk(*place, [was[n] for n in before], [now[n] for n in after]))
    found.append(Hunk(TITLE, "", old.title.splitlines(), new.title.splitlines()))
    return [hunk for hunk in found if _squeezed(hunk.before) != _squeezed(hunk.after)]


def _paired(removed: list[int], added: list[int]) -> list[tuple[list[int], list[int]]]:
    """Cuts a run of replaced lines into hunks, paragraph by paragraph where they pair up."""
    old, new = list(_paragraphs(removed)), list(_paragraphs(added))
    if len(old) == len(new):
        return list(zip(old, new, strict=True))
    if old and new and max(len(removed), len(added)) <= MOST_LINES:
        return [(removed, added)]
    return [*((lines, []) for lines in old), *(([], lines) for lines in new)]


def _paragraphs(numbers: list[int]) -> Iterator[list[int]]:
    start = 0
    for end, number in enumerate(numbers, 1):
        if numbers[end : end + 1] != [number + 1] or end - start == MOST_LINES:
            yield numbers[start:end]
            start = end


def _squeezed(lines: Sequence[str]) -> str:
    return "".join(lines).replace(" ", "")


def _bare(old: str, new: str) -> tuple[str, str]:
    """Without the punctuation that is around both, so that "(60)" to "(10)" is 60 to 10."""
    start = _shared_signs(old, new)
    end = _shared_signs(old[start:][::-1], new[start:][::-1])
    return old[start : len(old) - end], new[start : len(new) - end]


def _shared_signs(old: str, new: str) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((n for n, (a, b) in pairs if a != b or a.isalnum()), 0)

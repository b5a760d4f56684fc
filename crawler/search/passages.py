"""Cuts Markdown into passages, which search ranks and exports give as chunks.

A heading, a definition term or an anchor starts one. Every crawled page is cut, so this uses a few
regular expressions in place of a Markdown parser, which costs seventy times as much.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from crawler.search.text import FENCED, readable

SIZE = 2000
LONGEST_LABEL = 300
TERM = 7  # The level of a definition term, which is below every heading.
PLACE = 8  # The level of an anchor at anything else, such as the top of a PDF's page.

# Each starts at the newline before its line, which lets the search skip ahead quickly.
_STRUCTURE = re.compile(
    rf"""\n(?=[ >]*+[-*+=#`~0-9])(?:
        {FENCED}
      | [ ]{{0,3}}(?P<level>\#{{1,6}})[ \t]+(?P<heading>.*)
      | (?<=\n\n)\*\*(?P<term>.+)\*\*$
      | (?P<underline>=+|-{{2,}})[ ]*$
    )""",
    re.MULTILINE | re.VERBOSE,
)
_NESTED_TERM = re.compile(r"[ >]*(?:[-*] |\d+[.)] )?\*\*(.+)\*\*$", re.MULTILINE)
_ONLY_A_LINK = re.compile(r"\[[^]]*\](?:\(\S*\))?")
_TABLE_RULE = re.compile(r"\n[ >]*\|[ :|-]+$", re.MULTILINE)
_TABLE_ROW = re.compile(r"[ >]*\|")
_NOT_BLANK = re.compile(r"^[^\S\n]*\S", re.MULTILINE)

Anchors = Sequence[Sequence[int | str]] | None


class Label(NamedTuple):
    """A heading, a definition term, or some other place that has an anchor."""

    start: int
    end: int
    level: int
    markdown: str
    anchor: str

    @property
    def text(self) -> str:
        return readable(self.markdown)[:LONGEST_LABEL]


class Passage(NamedTuple):
    start: int
    end: int
    # The headings that it lies under, outermost first. They include its own.
    headings: tuple[Label, ...]
    # The headings and terms that open its section. A long section is several passages.
    labels: tuple[Label, ...]
    # The page's own id for its section, or for the nearest one around that.
    anchor: str

    @property
    def heading_path(self) -> list[str]:
        return [heading.text for heading in self.headings]


def cut(markdown: str, anchors: Anchors = None, size: int = SIZE, since: int = 0) -> list[Passage]:
    """Each has at most `size` characters, unless one fenced code block or table row is longer.

    Sections that end before the offset `since` are left out.
    """
    labels, fences = _structure(markdown, anchors)
    passages = []
    headings: tuple[Label, ...] = ()
    page = ""
    for start, end, opening in _sections(markdown, labels):
        for label in opening:
            if label.level < TERM:
                headings = (*(h for h in headings if h.level < label.level), label)
            if "=" in label.anchor:  # Such as page=3, which holds until the next one.
                page = label.anchor
        if end < since:
            continue
        named = [label.anchor for label in (*headings, *opening) if label.anchor]
        anchor = page or (named[-1] if named else "")
        if end - start <= size:
            passages.append(Passage(start, end, headings, opening, anchor))
        else:
            floor = opening[-1].end if opening else start
            for span in _spans(markdown, start, end, floor, size, fences):
                passages.append(Passage(*span, headings, opening, anchor))
    return passages


def overlapping(markdown: str, anchors: Anchors, start: int, end: int) -> list[Passage]:
    """The passages that have some of that stretch, or else the nearest one."""
    # What comes much later has no bearing on these, and may be most of a long page.
    head = markdown[: markdown.find("\n", end + 2 * SIZE) + 1 or None]
    found = [passage for passage in cut(head, anchors, since=start - SIZE) if passage.start <= end]
    return [p for p in found if p.end > start] or found[-1:] or [Passage(0, 0, (), (), "")]


def outline(markdown: str, anchors: Anchors = None) -> list[Label]:
    """Its headings, terms and other anchored places, in order."""
    return _structure(markdown, anchors)[0]


def slugs(markdown: str) -> dict[int, str]:
    """Names for its headings as GitHub spells them, by where each starts."""
    found = {}
    uses: Counter[str] = Counter()
    for label in outline(markdown):
        if label.level < TERM:
            slug = re.sub(r"[^\w -]", "", label.text.lower()).replace(" ", "-")
            found[label.start] = f"{slug}-{uses[slug]}" if uses[slug] else slug
            uses[slug] += 1
    return found


def sections(markdown: str) -> dict[int, str]:
    """A quick outline to index by: each section's start, and its labels after tabs."""
    found = {0: ""}
    start = done = 0
    for match in _STRUCTURE.finditer(f"\n\n{markdown}"):
        heading, term = match.group("heading", "term")
        if heading or (term and _is_term(term)):
            if match.start() > done + 2:  # Or else no text has come since the last label.
                start = match.start() - 1
            found[start] = f"{found.get(start, '')[:LONGEST_LABEL]}\t{heading or term}"
            done = match.end()
    return found


def offsets_of(markdown: str, anchors: Anchors) -> list[tuple[int, str]]:
    """The anchors, each with the offset of its line in place of the line's number."""
    if not anchors:
        return []
    lengths = [0, *accumulate(map(len, markdown.split("\n", int(anchors[-1][0]))))]
    lines = ((int(line), str(name)) for line, name in anchors)
    return [(lengths[line] + line, name) for line, name in lines if line < len(lengths) - 1]


def _structure(markdown: str, anchors: Anchors) -> tuple[list[Label], list[tuple[int, int]]]:
    """The labels, and where each fenced code block starts and ends."""
    ids = dict(reversed(offsets_of(markdown, anchors)))
    labels, fences, done = [], [], 0
    for found in _STRUCTURE.finditer(f"\n\n{markdown}"):
        start, end, kind = found.start() - 1, found.end() - 2, found.lastgroup
        if kind == "heading":
            text = found["heading"].rstrip()
            if text.rstrip("#").endswith(" "):
                text = text.rstrip("#")
            labels.append(Label(start, end, len(found["level"]), text, ids.pop(start, "")))
        elif kind == "term":
            if start in ids or _is_term(found["term"]):
                labels.append(Label(start, end, TERM, found["term"], ids.pop(start, "")))
        elif kind == "underline":
            above = markdown.rfind("\n", 0, max(start - 1, 0)) + 1
            if above >= done and markdown[above : above + 1].isalnum():
                level = 1 if found["underline"][0] == "=" else 2
                text = markdown[above : start - 1]
                labels.append(Label(above, end, level, text, ids.pop(above, "")))
        else:
            fences.append((start, end))
        done = end
    for start, name in ids.items():
        if term := _NESTED_TERM.match(markdown, start):
            labels.append(Label(start, term.end(), TERM, term[1], name))
        elif not _fence_around(fences, start):
            labels.append(Label(start, start, PLACE, "", name))
    return sorted(labels) if ids else labels, fences


def _is_term(bold: str) -> bool:
    """Not "Returns:" within a definition, an entry of a table of contents, or two bold spans."""
    return not (bold.endswith(":") or "**" in bold or _ONLY_A_LINK.fullmatch(bold))


def _sections(markdown: str, labels: list[Label]) -> Iterator[tuple[int, int, tuple[Label, ...]]]:
    """Labels with no text between them open one section, and those at the very end open none."""
    length = len(markdown.rstrip())
    count = len(labels)
    while count and not _NOT_BLANK.search(markdown, labels[count - 1].end, length):
        count -= 1
        length = labels[count].start
    first = _NOT_BLANK.search(markdown)
    if first is None:
        return
    start = done = first.start()
    opening: list[Label] = []
    for label in labels[:count] if length > start else labels:
        text = markdown[done : label.start].rstrip()
        # So many labels in a row are a list of names, which must not all count for each passage.
        if text or len(opening) > 20:
            yield start, done + len(text), tuple(opening)
            start, opening = label.start, []
        opening.append(label)
        done = label.end
    yield start, len(markdown.rstrip()), tuple(opening)


def _spans(
    markdown: str, start: int, end: int, floor: int, size: int, fences: list[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """Cuts a long section. Its text begins after `floor`, and some stays with its labels."""
    while end - start > size:
        if floor > start and (text := _NOT_BLANK.search(markdown, floor, start + size)):
            floor = text.end()
        else:
            floor = start + 1
        limit = _before_last_headings(markdown, floor, start + size, end)
        stop = _best_cut(markdown, floor, limit, fences)
        if piece := markdown[start:stop].rstrip():
            yield start, start + len(piece)
        start = stop
        while start < end and markdown[start] in " \t":
            start += 1
        while start < end and markdown[start] == "\n":
            start += 1
    if start < end:
        yield start, end


def _before_last_headings(markdown: str, floor: int, limit: int, end: int) -> int:
    """Headings at the end of a document take some text with them, so as not to stand bare."""
    if end - limit < LONGEST_LABEL:
        text = markdown[floor:end]
        while text.rpartition("\n")[2].startswith("#"):
            text = text.rpartition("\n")[0].rstrip()
        if text:
            return min(limit, floor + len(text) - 1)
    return limit


def _best_cut(markdown: str, floor: int, limit: int, fences: list[tuple[int, int]]) -> int:
    """Between blocks, or else between lines, sentences or words."""
    for gap in ("\n\n", "\n"):
        at = markdown.rfind(gap, floor, limit + len(gap))
        while at >= 0:
            if fence := _fence_around(fences, at):
                at = markdown.rfind(gap, floor, fence[0])
            elif _TABLE_RULE.match(markdown, at):  # A table's header keeps the rule beneath it.
                at = markdown.rfind(gap, floor, at)
            else:
                return at
    if fence := _fence_around(fences, floor):
        return fence[1]
    if _TABLE_ROW.match(markdown, markdown.rfind("\n", max(floor - SIZE, 0), floor) + 1):
        at = markdown.find("\n", floor)
        rule = _TABLE_RULE.match(markdown, at) if at >= 0 else None
        return rule.end() if rule else at if at >= 0 else len(markdown)
    for gap in (". ", "。", " "):
        if (at := markdown.rfind(gap, (floor + limit) // 2, limit)) >= 0:
            return at + 1
    return max(limit, floor)


def _fence_around(fences: list[tuple[int, int]], at: int) -> tuple[int, int] | None:
    before = bisect_right(fences, (at,))
    return fences[before - 1] if before and at < fences[before - 1][1] else None

"""Writes the blocks that liteparse finds on a page as Markdown.

Its own Markdown leaves `<tags>` and links that are only text unescaped, and has no way to leave
out a running header.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from typing import cast

from liteparse.types import LayoutBlock, ParsedPage, TextItem

from crawler.extract.markdown.blocks import Blocks
from crawler.extract.markdown.escaping import code_span, escape, escape_line_start, link_destination
from crawler.extract.readers import tables
from crawler.extract.readers.pdf.margins import Line, lines_of, size_of

FULL_LINE = 60  # Characters.

_MONOSPACED = re.compile(r"mono(?!type)|courier|consol|menlo|typewriter|(?:cm|sf|ec|tx)\w?tt", re.I)
_NUMBERED = re.compile(r"\d{1,9}[.)]")
_LINK = r"\[(?P<label>[^\[\]]+)\]\(<?(?P<url>(?:https?://|mailto:)(?:[^\s()<>]|\([^\s()]*\))+)>?\)"
_FORMULA = r"\$(?=[^$]*(?:[_^]\{|\\[a-zA-Z]{2}))(?![^$]*(?:<[a-zA-Z/]|\]\())[^\s$][^$]*(?<! )\$"
_MARKUP = re.compile(rf"{_LINK}|`(?P<code>[^`]+)`|{_FORMULA}")
_ESCAPED_SCRIPT = re.compile(r"\\<(su[bp])>([^<]*?)\\</\1>")
# Emphasis is dropped, as liteparse often starts and ends it at a line's end, in mid-word.
_ESCAPE_OR_EMPHASIS = re.compile(r"\\([\\*_])|\*+|~~")


def to_markdown(page: ParsedPage, dropped: set[int]) -> str:
    """`dropped` are the indexes of the text items to leave out."""
    out, items = Blocks(), page.text_items
    depth = 0  # How many list items are open.
    for block in _blocks(page, dropped):
        level = min((block.level or 0) + 1, depth + 1) if block.kind == "list_item" else 0
        for _ in range(depth - max(level - 1, 0)):
            out.leave()
        depth, out.tight = level, bool(depth and level)
        if block.kind == "table":
            _add_table(out, block)
        elif block.lines:
            gone = {items[index].text.strip() for index in dropped}
            code = "\n".join(line.rstrip() for line in block.lines if line.strip() not in gone)
            out.add_code(code, block.lang or "")
        elif block.kind == "heading" and (text := (block.text or "").strip()):
            out.add_heading(min(block.level or 1, 6), _keep_scripts(escape(text)))
        elif block.kind == "list_item":
            _add_item(out, block)
        elif text := _inline(block.text or ""):
            # liteparse calls a whole line bold if it starts so.
            is_label = block.bold and len(text) < FULL_LINE
            out.add(f"**{text}**" if is_label else escape_line_start(text))
    return out.markdown()


def _blocks(page: ParsedPage, dropped: set[int]) -> Iterator[LayoutBlock]:
    """The page's blocks, with each run of code lines as one and with cut sentences joined."""
    items = page.text_items
    has_prose = not all(map(_is_code, items))
    pieces: list[LayoutBlock | Line] = []
    for block in page.blocks or []:
        for piece in _pieces(block, items, dropped, has_prose):
            match pieces[-1:], piece:
                case [LayoutBlock() as last], LayoutBlock() as below if _goes_on(last, below):
                    last.text, last.bbox = f"{last.text} {below.text}", below.bbox
                case _:
                    pieces.append(piece)
    for is_block, run in groupby(pieces, key=lambda piece: isinstance(piece, LayoutBlock)):
        if is_block:
            yield from cast(Iterator[LayoutBlock], run)
        else:
            lines = [[items[index] for index in line] for line in cast(Iterator[Line], run)]
            yield LayoutBlock("code", lines=_code(lines))


def _pieces(
    block: LayoutBlock, items: list[TextItem], dropped: set[int], has_prose: bool
) -> Iterator[LayoutBlock | Line]:
    """What is kept of a block, with the lines of code that liteparse ran into its prose."""
    indexes = [index for index in block.text_item_indices if index not in dropped]
    if block.kind == "table":  # Its header repeats on each page, but is no running header.
        prose = _prose_in(block, items)
        yield _paragraph(items, prose) if prose else block
    elif block.kind == "paragraph":
        lines = lines_of(items, indexes)
        is_code = _code_lines(items, lines) if has_prose else [False] * len(lines)
        if not any(is_code) and indexes == block.text_item_indices:
            yield block
            return
        for code, run in groupby(zip(is_code, lines, strict=True), key=itemgetter(0)):
            part = [line for _, line in run]
            if code:
                yield from part
            else:
                yield _paragraph(items, part)
    elif indexes or not block.text_item_indices:
        yield block


def _paragraph(items: list[TextItem], lines: list[Line]) -> LayoutBlock:
    text = " ".join(items[index].text for line in lines for index in line)
    return LayoutBlock("paragraph", re.sub(r"[\\*_]", r"\\\g<0>", text))


def _prose_in(table: LayoutBlock, items: list[TextItem]) -> list[Line]:
    """The lines of a "table" that is only justified text, with wide gaps between its words."""
    if not (box := table.bbox):
        return []
    inside = [
        index
        for index, item in enumerate(items)
        if 0 < item.x + item.width / 2 - box.x < box.width
        and 0 < item.y + item.height / 2 - box.y < box.height
    ]
    lines = lines_of(items, inside)
    spans = [(items[line[0]], items[line[-1]]) for line in lines]
    full = sum(last.x + last.width - first.x > 0.93 * box.width for first, last in spans)
    unbroken = sum(first.width > 0.93 * box.width for first, _ in spans)
    running_on = sum(first.text[:1].islower() for first, _ in spans)
    return lines if unbroken and full >= len(lines) - 1 and 2 * running_on >= len(lines) else []


def _goes_on(above: LayoutBlock, below: LayoutBlock) -> bool:
    """Whether a heading or a sentence was cut in two at the end of a line."""
    if not above.bbox or not below.bbox:
        return False
    text, gap = (above.text or "").rstrip("* "), below.bbox.y - above.bbox.y - above.bbox.height
    if not -3 < gap < 5:
        return False
    if above.kind == below.kind == "heading":
        return (below.text or "")[:1].islower()
    is_open = len(text) > FULL_LINE and (text[-1].isalpha() or text[-1] in ",-")
    return is_open and above.kind in ("paragraph", "list_item") and below.kind == "paragraph"


def _add_item(out: Blocks, block: LayoutBlock) -> None:
    marker, text = (block.marker or "") if block.ordered else "", _inline(block.text or "")
    if _NUMBERED.fullmatch(marker):
        out.enter(f"{marker} ")
    else:
        out.enter("- ")
        text = f"{escape(marker)} {text}".strip()  # Markdown has no lists that count a, b, c.
    out.add(text and escape_line_start(text))


def _add_table(out: Blocks, block: LayoutBlock) -> None:
    grid = filter(None, [block.header, *(block.rows or [])])
    rows = [[_keep_scripts(tables.cell(cell.text)) for cell in row] for row in grid]
    if (width := max(map(len, rows), default=0)) > 1:
        out.add(tables.table(rows, width))
    else:  # It is text in boxes.
        for text in filter(None, map("".join, rows)):
            out.add_paragraph(text)


def _inline(text: str) -> str:
    """liteparse's inline Markdown, with its links, code and formulas, and all else escaped."""
    pieces, position = [], 0
    for found in _MARKUP.finditer(text):
        pieces.append(_plain(text[position : found.start()]))
        if found["code"]:
            pieces.append(code_span(found["code"]))
        elif found["url"]:
            pieces.append(f"[{_inline(found['label'])}]({link_destination(found['url'])})")
        else:
            pieces.append(found[0])
        position = found.end()
    return " ".join(("".join(pieces) + _plain(text[position:])).split())


def _plain(text: str) -> str:
    return _keep_scripts(escape(_ESCAPE_OR_EMPHASIS.sub(r"\1", text)))


def _keep_scripts(markdown: str) -> str:
    """Superscripts and subscripts are tags that liteparse wrote."""
    return _ESCAPED_SCRIPT.sub(r"<\1>\2</\1>", markdown)


def _is_code(item: TextItem) -> bool:
    return bool(_MONOSPACED.search(item.font_name or ""))


def _code_lines(items: list[TextItem], lines: list[Line]) -> list[bool]:
    """Which lines are code. One that is set close against the prose is part of a sentence."""
    monospaced = [all(_is_code(items[index]) for index in line) for line in lines]
    is_code = monospaced.copy()
    for at, (upper, lower) in enumerate(pairwise(items[line[0]] for line in lines)):
        if monospaced[at] != monospaced[at + 1] and lower.y - upper.y < 1.35 * size_of(upper):
            is_code[at] = is_code[at + 1] = False
    return is_code


def _code(lines: list[list[TextItem]]) -> list[str]:
    """Each piece goes in the column where it stands on the page."""
    left = min(line[0].x for line in lines)
    widest = max((item for line in lines for item in line), key=lambda item: item.width)
    pitch = max(widest.width / max(len(widest.text), 1), 1)
    written = []
    for line in lines:
        text = ""
        for item in line:
            column = min(round((item.x - left) / pitch), 200)
            text = text.ljust(column) + item.text
        written.append(text.rstrip())
    return written

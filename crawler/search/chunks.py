"""Cuts Markdown into sections for retrieval, never inside a code block or a table row."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

_BLOCKS = MarkdownIt("commonmark").enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark")


@dataclass(frozen=True)
class Chunk:
    # From its headings and its place under them, so that edits elsewhere leave it alone.
    id: str
    heading_path: list[str]
    anchor: str
    text: str
    hash: str


def split(markdown: str, size: int) -> list[Chunk]:
    """Each has at most `size` characters, unless one code block or table row is longer."""
    lines = [f"{line}\n" for line in re.split(r"\r\n?|\n", markdown)]
    tokens = _BLOCKS.parse(markdown)
    unbroken = _unbroken(tokens)
    chunks: list[Chunk] = []
    paths: Counter[str] = Counter()
    anchors: Counter[str] = Counter()
    for path, blocks in _sections(tokens, len(lines)):
        anchor = re.sub(r"[^\w -]", "", path[-1].lower()).replace(" ", "-") if path else ""
        place = "\n".join(path)
        paths[place] += 1
        anchors[anchor] += 1
        if anchors[anchor] > 1:
            anchor += f"-{anchors[anchor] - 1}"
        pieces = (piece for block in blocks for piece in _pieces(lines, block, unbroken, size))
        for number, text in enumerate(_pack(pieces, size)):
            name = _digest(f"{place}\n{paths[place]} {number}")
            chunks.append(Chunk(name, path, anchor, text, _digest(text)))
    return chunks


def _unbroken(tokens: list[Token]) -> dict[int, int]:
    """From the first line of each code block and table row to the line after it."""
    ends: dict[int, int] = {}
    for token in tokens:
        if token.map and token.type in ("fence", "code_block", "thead_open", "tr_open"):
            # A table's header keeps the rule beneath it.
            ends.setdefault(token.map[0], token.map[1] + (token.type == "thead_open"))
    return ends


def _sections(tokens: list[Token], length: int) -> Iterator[tuple[list[str], list[range]]]:
    """The headings above each section, and the lines of each of its blocks."""
    starts = [(at, t.map[0]) for at, t in enumerate(tokens) if t.map and t.level == 0]
    edges = [0, *(line for _, line in starts[1:]), length]
    headings: dict[str, str] = {}
    blocks: list[range] = []
    for number, (at, _) in enumerate(starts):
        if tokens[at].type == "heading_open":
            if blocks:
                yield list(headings.values()), blocks
            level, blocks = tokens[at].tag, []
            headings = {above: text for above, text in headings.items() if above < level}
            headings[level] = _words(tokens[at + 1].content)
        blocks.append(range(edges[number], edges[number + 1]))
    if blocks:
        yield list(headings.values()), blocks


def _words(heading: str) -> str:
    parts = _INLINE.parseInline(heading[:1000])[0].children or []
    return "".join(part.content for part in parts if part.type in ("text", "code_inline")).strip()


def _pieces(lines: list[str], block: range, unbroken: dict[int, int], size: int) -> Iterator[str]:
    """The whole block if it fits, or else its lines, and the words of those that do not."""
    whole = "".join(lines[block.start : block.stop])
    if len(whole.rstrip()) <= size:
        yield whole
        return
    at = block.start
    while at < block.stop:
        end = unbroken.get(at, at + 1)
        text = "".join(lines[at:end])
        if at in unbroken or len(text) <= size:
            yield text
        else:
            yield from re.findall(rf"\S{{1,{size}}}|\s", text)
        at = end


def _pack(pieces: Iterable[str], size: int) -> Iterator[str]:
    text = ""
    for piece in pieces:
        if piece.strip() and len(text) + len(piece.rstrip()) > size:
            if text.strip():
                yield text.rstrip().lstrip("\n")
            text = ""
        text += piece
    if text.strip():
        yield text.rstrip().lstrip("\n")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]

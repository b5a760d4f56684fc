"""Writes an lxml tree as Markdown, in one pass."""

from lxml import etree

from crawler.extract import code, tables
from crawler.extract.escaping import code_span, escape, escape_line_start, fenced, link_destination
from crawler.extract.links import Resolver
from crawler.extract.tree import BLOCKS, HEADINGS, Element, squeeze, text_of


def to_markdown(root: Element, resolver: Resolver) -> str:
    blocks: list[str] = []
    parts: list[str] = []

    def flush(prefix: str = "") -> None:
        if text := squeeze("".join(parts)):
            blocks.append(prefix + escape_line_start(text))
        parts.clear()

    def cell(element: Element) -> str:
        return escape(squeeze(text_of(element)))

    walker = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        tag = element.tag
        if event == "end":
            if tag in BLOCKS or tag == "br":
                flush("#" * int(tag[1]) + " " if tag in HEADINGS else "- " if tag == "li" else "")
            if element is not root:
                parts.append(escape(element.tail or ""))
            continue
        if tag in BLOCKS:
            flush()
        if tag == "pre":
            blocks.append(fenced(code.code_of(element), code.language_of(element)))
        elif tag == "table" and (grid := tables.data_grid(element)):
            blocks.append(tables.pipe_table(grid, cell))
        elif tag == "code" and (text := squeeze(text_of(element))):
            parts.append(code_span(text))
        elif tag == "a" and (url := resolver.absolute(element.get("href", ""))) and cell(element):
            parts.append(f"[{cell(element)}]({link_destination(url)})")
        else:
            parts.append(escape(element.text or ""))
            continue
        walker.skip_subtree()
    flush()
    return "\n\n".join(blocks)

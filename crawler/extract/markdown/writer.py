"""Writes an lxml tree as Markdown, in one pass and without recursion."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TypeAlias

from crawler.extract.html import code, formulas, tables
from crawler.extract.html.anchors import ids_of
from crawler.extract.html.links import WEB, Resolver
from crawler.extract.html.metadata import Head
from crawler.extract.html.tree import BLOCKS, HEADINGS, Element, has, integer, squeeze, text_of
from crawler.extract.markdown.blocks import Blocks, CellBlocks
from crawler.extract.markdown.escaping import escape, link_destination, might_be_markup
from crawler.extract.markdown.inline import (
    BREAK,
    EMPHASIS,
    LINK,
    STRONG,
    STRUCK,
    Paragraph,
    as_code,
)

# A start handler returns what to call at the element's end, or None if it wrote all of it.
End: TypeAlias = Callable[["Writer", Element], None]
Start: TypeAlias = Callable[["Writer", Element], End | None]

LISTS = ("ul", "ol", "menu", "dir")
STYLES = {
    **dict.fromkeys(("b", "strong"), STRONG),
    **dict.fromkeys(("i", "em", "cite", "dfn", "var"), EMPHASIS),
    **dict.fromkeys(("s", "del", "strike"), STRUCK),
}
LINK_SCHEMES = (*WEB, "mailto:", "tel:", "ftp://")
PERMALINK_MARKS = frozenset({"¶", "#", "§", "🔗", "⚓", "\u200b", "link", "permalink", "anchor"})
# What follows a footnote, to lead back to the text, and the link icon of Font Awesome.
PERMALINK_MARKS |= {"↩", "↩\ufe0e", "\uf0c1"}
ADMONITIONS = frozenset({
    "admonition", "admonitionblock", "callout", "caution", "danger", "important", "markdown-alert",
    "note", "notecard", "theme-admonition", "tip", "warning", "custom-block", "nextra-callout",
    "starlight-aside",
})  # fmt: skip


def to_markdown(elements: list[Element], head: Head) -> tuple[str, list[tuple[int, str]]]:
    """The Markdown, and its anchors as `Page` has them."""
    escape_text = partial(formulas.escape_around_formulas, escape) if head.typesets_tex else escape
    writer = Writer(head.resolver, Blocks(), escape_text)
    for element in elements:
        writer.write(element)
    return writer.blocks.markdown(), writer.blocks.anchors()


@dataclass(slots=True)
class OpenList:
    number: int | None  # of the next item; None for bullets
    delimiter: str
    start: int  # how much had been written before the list
    step: int = 1


class Writer:
    def __init__(self, resolver: Resolver, blocks: Blocks, escape: Callable[[str], str]) -> None:
        self.escape = escape
        self.resolver = resolver
        self.blocks = blocks
        self.paragraph = Paragraph()
        self.parts = self.paragraph.parts
        self.destinations: dict[str, str] = {}
        self.heading_level = 0
        self.in_term = False
        self.lists: list[OpenList] = []
        self.item_end = 0  # how much had been written when the last item ended
        self.last_list: tuple[int, int, str] | None = None  # its end, depth and delimiter

    def write(self, root: Element) -> None:
        """The hottest loop of a crawl, which is why it repeats itself to save calls."""
        parts, escape = self.parts, self.escape
        stack: list[tuple[Iterator[Element], Element, End | None]] = []
        siblings: Iterator[Element] = iter((root,))
        while True:
            for element in siblings:
                start = STARTS.get(element.tag)
                end = start(self, element) if start else None
                if end or not start:
                    if (text := element.text) and (parts or not text.isspace()):
                        parts.append(
                            self.first_text(element, text) if might_be_markup(text) else text
                        )
                    if len(element):
                        stack.append((siblings, element, end))
                        siblings = iter(element[:])
                        break
                    if end:
                        end(self, element)
                if (text := element.tail) and (parts or not text.isspace()) and stack:
                    parts.append(escape(text) if might_be_markup(text) else text)
            else:
                if not stack:
                    return self.flush()
                siblings, element, end = stack.pop()
                if end:
                    end(self, element)
                if (text := element.tail) and (parts or not text.isspace()) and stack:
                    parts.append(escape(text) if might_be_markup(text) else text)

    def first_text(self, element: Element, text: str) -> str:
        return ("\\" in text and formulas.delimited_tex(element)) or self.escape(text)

    def flush(self, _: Element | None = None) -> None:
        """End the paragraph."""
        if self.parts and (text := self.paragraph.take()):
            if self.heading_level:
                self.blocks.add_heading(self.heading_level, text)
            else:
                self.blocks.add_paragraph(text)

    def carry_on(self, _: Element) -> None:
        """The end of an element that adds nothing to its text."""

    # Blocks

    def block(self, element: Element) -> End:
        if self.heading_level:
            return self.spaced(element)
        if self.parts:
            self.flush()
        return Writer.flush

    def space(self, _: Element) -> None:
        self.parts.append(" ")

    def spaced(self, element: Element) -> End:
        self.space(element)
        return Writer.space

    def division(self, element: Element) -> End | None:
        if not len(element) and not element.text and not self.parts:
            return None
        classes = element.get("class", "").split()
        if not ADMONITIONS.isdisjoint(classes):
            return self.quote(element)
        is_diagram = "mermaid" in classes and not len(element)
        if is_diagram or ("fragment" in classes and code.keep_only_lines(element)):
            self.preformatted(element)
            return None
        return self.block(element) if self.parts or self.heading_level else Writer.flush

    def heading(self, element: Element) -> End:
        self.flush()
        self.blocks.add_ids(ids_of(element))
        self.heading_level = HEADINGS.index(element.tag) + 1
        if len(element) > 1:
            _separate_phrases(element)
        return Writer.end_heading

    def end_heading(self, _: Element) -> None:
        self.flush()
        self.heading_level = 0

    def quote(self, _: Element) -> End:
        self.flush()
        self.blocks.tight = False
        self.blocks.enter("> ")
        return Writer.leave

    def leave(self, _: Element) -> None:
        self.flush()
        self.blocks.leave()

    def rule(self, _: Element) -> None:
        self.flush()
        self.blocks.add_rule()

    def preformatted(self, element: Element) -> None:
        self.flush()
        text, language = code.read_listing(element)
        if text and not text.isspace():
            self.blocks.add_code(text, language)

    def table(self, element: Element) -> End | None:
        self.flush()
        if (listing := code.numbered_listing(element)) is not None:
            if (title := code.listing_title(element)) is not None:
                self.write(title)
                title.clear()
            self.preformatted(listing)
            return None
        table = None if isinstance(self.blocks, CellBlocks) else tables.data_table(element)
        if table is None:
            return Writer.flush
        for caption in table.captions:
            self.write(caption)
        if markdown := table.to_markdown(self.cell):
            self.blocks.add(markdown)
        return None

    def cell(self, element: Element) -> str:
        if not len(element):
            return self.plain_cell(element.text or "")
        writer = Writer(self.resolver, CellBlocks(), self.escape)
        writer.destinations = self.destinations
        writer.write(element)
        return writer.blocks.markdown() or self.plain_cell(tables.icon_names(element))

    def plain_cell(self, text: str) -> str:
        return self.escape(squeeze(text)).replace("|", "\\|")

    # Lists

    def start_list(self, element: Element) -> End:
        self.flush()
        written = len(self.blocks.pieces)
        if element.tag != "ol":
            opened = OpenList(None, "-", written)
        elif element.get("reversed") is None:
            opened = OpenList(integer(element, "start", 1), ".", written)
        else:
            opened = OpenList(integer(element, "start", len(element)), ".", written, step=-1)
        # Two lists in a row would merge unless their markers differ.
        if self.last_list == (written, len(self.lists), opened.delimiter):
            opened.delimiter = "*" if opened.number is None else ")"
        parent = element.getparent()
        stray = bool(self.lists) and parent is not None and parent.tag in LISTS
        if stray:
            # A list straight inside a list shows as part of the item before it.
            outer = self.lists[-1]
            width = 2 if outer.number is None else len(str(max(outer.number - outer.step, 0))) + 2
            self.blocks.enter(" " * width if written > outer.start else "- ")
        self.lists.append(opened)
        return Writer.end_stray_list if stray else Writer.end_list

    def end_list(self, _: Element) -> None:
        self.flush()
        closed = self.lists.pop()
        if len(self.blocks.pieces) > closed.start:
            self.last_list = len(self.blocks.pieces), len(self.lists), closed.delimiter

    def end_stray_list(self, element: Element) -> None:
        self.end_list(element)
        self.blocks.leave()

    def item(self, element: Element) -> End:
        if self.parts:
            self.flush()
        marker = "- "
        if self.lists:
            current = self.lists[-1]
            if current.number is None:
                marker = current.delimiter + " "
            else:
                number = max(integer(element, "value", current.number), 0)
                marker = f"{number}{current.delimiter} "
                current.number = number + current.step
            # Only a bullet or a 1 can interrupt a paragraph.
            written = len(self.blocks.pieces)
            self.blocks.tight = (written > current.start and self.item_end == written) or (
                written > self.lists[0].start and len(self.lists) > 1 and marker in ("- ", "1. ")
            )
        self.blocks.enter(marker)
        return Writer.end_item

    def end_item(self, _: Element) -> None:
        self.flush()
        self.blocks.leave()
        self.item_end = len(self.blocks.pieces)

    def term(self, element: Element) -> End:
        """Markdown has no definition lists, so a term is a bold line above its definition."""
        self.flush()
        self.blocks.add_ids(ids_of(element))
        if self.paragraph.spans or has(element, "dd", "dt"):
            return Writer.flush
        self.paragraph.open_span(STRONG)
        self.in_term = True
        return Writer.end_term

    def end_term(self, _: Element) -> None:
        self.paragraph.close_span()
        self.in_term = False
        self.flush()

    # Inline

    def style(self, element: Element) -> End:
        kind = STYLES[str(element.tag)]
        if kind in self.paragraph.spans or (self.in_term and kind == EMPHASIS):
            return Writer.carry_on
        self.paragraph.open_span(kind)
        return Writer.end_span

    def end_span(self, element: Element) -> None:
        self.paragraph.close_span(element)

    def link(self, element: Element) -> End | None:
        href = element.get("href")
        if href is None or LINK in self.paragraph.spans:
            return Writer.carry_on
        if "#" in href and (self.heading_level or href[0] == "#"):
            text = text_of(element).strip()
            if text in PERMALINK_MARKS and (self.heading_level or not text.isalpha()):
                return None
            if self.heading_level and href[0] == "#":
                return Writer.carry_on
            if not self.parts and _is_permalink(element, href):
                return None
        url = self.destination(href)
        if not url:
            return Writer.carry_on
        words, count = element.text, len(element)
        if not count:
            words = words and self.escape(words)
        elif count > 1 or words or not (words := self.bare_markdown(element[0])):
            self.paragraph.open_span(LINK, url)
            return Writer.end_span
        if words:
            self.paragraph.add_link(words, url)
        return None

    def bare_markdown(self, child: Element) -> str:
        """For the lone code or span that most links in a manual hold. "" for anything harder."""
        text = child.text
        if not text or child.tail or len(child):
            return ""
        if child.tag == "code":
            return as_code(text)
        return self.first_text(child, text) if child.tag == "span" else ""

    def destination(self, href: str) -> str:
        """The absolute URL as Markdown spells it, or "" if a reader could not follow it."""
        path, _, fragment = href.partition("#")
        url = self.destinations.get(path)
        if url is None:
            if not self.resolver.base and ":" not in path:
                url = path.strip()  # A saved page has no address, so relative links stay so.
            elif not (url := self.resolver.target(path) or "").startswith(LINK_SCHEMES):
                url = ""
            url = self.destinations[path] = link_destination(url)
        return f"{url}#{link_destination(fragment.rstrip())}" if url and fragment else url

    def image(self, element: Element) -> End:
        alt = squeeze(element.get("alt", ""))
        if alt and formulas.has_formula_class(element):
            self.parts.append(formulas.inline_tex(alt))
        elif integer(element, "width", 2) > 1:  # not a spacer or a tracker
            source = _image_source(element)
            if source and (url := self.destination(source)):
                self.parts.append(f"![{escape(alt)}]({url})")
        return Writer.carry_on

    def inline_code(self, element: Element) -> End | None:
        if len(element):
            return self._code_with_markup(element)
        if text := element.text:
            if "\n" in text and code.is_preformatted(element):
                self.preformatted(element)
            else:
                self.parts.append(as_code(text))
        return None

    def _code_with_markup(self, element: Element) -> End | None:
        tags = {child.tag for child in element.iterdescendants()}
        if not tags.isdisjoint(("pre", "table", "p", "li", "kbd")):
            return Writer.carry_on
        if "br" in tags or "div" in tags or code.is_preformatted(element):
            self.preformatted(element)
            return None
        # A code span cannot hold a link, but one that is all link can be turned inside out.
        text, link = text_of(element), element.find("a") if "a" in tags else None
        url = ""
        if link is not None and text_of(link) == text and LINK not in self.paragraph.spans:
            url = self.destination(link.get("href", "javascript:"))
        if text and url:
            self.paragraph.add_link(as_code(text), url)
        elif text:
            self.parts.append(as_code(text))
        return None

    def line_break(self, _: Element) -> None:
        if self.parts[-2:] != [BREAK, BREAK]:
            self.parts.append(BREAK)

    def script(self, element: Element) -> End:
        """Keep 10<sup>3</sup> from reading as 103. Footnote links are clear without it."""
        if has(element, "a", *BLOCKS) or not any(map(str.isalnum, text_of(element))):
            return Writer.carry_on
        self.parts.append(f"<{element.tag!s}>")
        return Writer.end_script

    def end_script(self, element: Element) -> None:
        self.parts.append(f"</{element.tag!s}>")

    def quotation(self, _: Element) -> End:
        self.parts.append("“")
        return Writer.end_quotation

    def end_quotation(self, _: Element) -> None:
        self.parts.append("”")

    def checkbox(self, element: Element) -> None:
        if element.get("type") != "checkbox":
            return
        mark = " " if element.get("checked") is None else "x"
        if self.lists or isinstance(self.blocks, CellBlocks):
            self.parts.append(f" [{mark}] ")

    def text_area(self, element: Element) -> None:
        if element.text:
            self.preformatted(element)

    def formula(self, element: Element) -> End | None:
        tex = element.get(formulas.TEX)
        if not tex:
            return Writer.carry_on
        if element.get("display") == "block":
            self.flush()
            self.parts.append(formulas.display_tex(tex))
            self.flush()
        else:
            self.parts.append(formulas.inline_tex(tex))
        return None


STARTS: dict[object, Start] = {
    **dict.fromkeys(BLOCKS, Writer.block),
    **dict.fromkeys(("div", "aside"), Writer.division),
    **dict.fromkeys(HEADINGS, Writer.heading),
    **dict.fromkeys(("pre", "xmp", "listing", "plaintext"), Writer.preformatted),
    **dict.fromkeys(LISTS, Writer.start_list),
    **dict.fromkeys(STYLES, Writer.style),
    **dict.fromkeys(("code", "tt", "kbd", "samp"), Writer.inline_code),
    **dict.fromkeys(("sup", "sub"), Writer.script),
    "a": Writer.link,
    "blockquote": Writer.quote,
    "br": Writer.line_break,
    "button": Writer.spaced,
    "dt": Writer.term,
    "hr": Writer.rule,
    "img": Writer.image,
    "input": Writer.checkbox,
    "label": Writer.spaced,
    "li": Writer.item,
    "math": Writer.formula,
    "q": Writer.quotation,
    "table": Writer.table,
    "textarea": Writer.text_area,
}


def _separate_phrases(heading: Element) -> None:
    """A style sheet sets a heading's parts on lines of their own, so they have no space between."""
    for left, right in pairwise(heading):
        if left.tag == right.tag == "span" and not left.tail:
            first, second = text_of(left), text_of(right)
            if first and not second[:1].islower() and " " in first + second:
                left.tail = " " if left.get("class") != right.get("class") else None


def _is_permalink(link: Element, href: str) -> bool:
    """Does it stand beside a heading, only to lead there?"""
    before = link.getprevious()
    return before is not None and before.tag in HEADINGS and before.get("id") == href[1:]


def _image_source(image: Element) -> str:
    # A page that loads images lazily keeps a placeholder in src.
    for name in ("data-src", "data-lazy-src", "data-original", "data-cfsrc", "src"):
        source = image.get(name, "").strip()
        if source and not source.startswith("data:"):
            return source
    return image.get("srcset", "").strip().partition(" ")[0].rstrip(",")

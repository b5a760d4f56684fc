"""Parses HTML into an lxml tree, and the few operations on it that every stage needs."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import TypeAlias

from lxml import etree

from crawler.extract.page import Unreadable

Element: TypeAlias = etree._Element

MAX_DEPTH = 2048  # libxml2's own limit

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# fmt: off
BLOCKS = frozenset({
    *HEADINGS, "address", "article", "aside", "blockquote", "body", "caption", "center", "dd",
    "details", "dialog", "dir", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer",
    "form", "header", "hgroup", "hr", "html", "legend", "li", "main", "menu", "nav", "ol", "p",
    "pre", "search", "section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr",
    "ul",
})
# fmt: on

_INTEGER = re.compile(r"\s*(\d{1,8})")


def parse(html: bytes, *, keep_comments: bool = False) -> Element:
    """Takes UTF-8, whatever the page declares."""
    # Without huge_tree, libxml2 stops at 256 levels. A parser must not be shared by threads.
    parser = etree.HTMLParser(
        encoding="utf-8",
        huge_tree=True,
        remove_comments=not keep_comments,
        remove_pis=True,
        collect_ids=False,
    )
    root: Element | None = etree.fromstring(html, parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise Unreadable(f"The page nests its elements more than {MAX_DEPTH:,} deep.")
    if root is None:
        return etree.Element("html")
    # A browser also shows what follows </html>.
    root.extend(list(root.itersiblings()))
    return root


def text_of(element: Element) -> str:
    if not len(element):
        return element.text or ""
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def has(element: Element, *tags: str) -> bool:
    return next(element.iterdescendants(*tags), None) is not None


def has_more_than(element: Element, tag: str, count: int) -> bool:
    return next(islice(element.iterdescendants(tag), count, None), None) is not None


def is_within(element: Element, *tags: str) -> bool:
    return next(element.iterancestors(*tags), None) is not None


def integer(element: Element, attribute: str, default: int) -> int:
    value = element.get(attribute)
    number = _INTEGER.match(value) if value else None
    return int(number[1]) if number else default


def squeeze(text: str) -> str:
    return " ".join(text.split())


def empty(elements: Iterable[Element]) -> None:
    """Take out what the elements hold. Their shells stay, to keep blocks and columns apart."""
    for element in list(elements):
        element.clear(keep_tail=True)

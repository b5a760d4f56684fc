"""Cuts a page into the regions that the classifier judges, and measures them."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from crawler.extract.html import tables
from crawler.extract.html.boilerplate import is_folded, is_hidden, words_in
from crawler.extract.html.tree import BLOCKS, Element, has, has_more_than, text_of

# A list or a row is judged whole, so its items are no regions of their own.
REGION_TAGS = (BLOCKS | {"textarea"}) - {"li", "dt", "dd", "tr", "tbody", "thead", "tfoot", "hr"}
# A region with one of these names is rarely content, and too large to look into for nothing.
WIDGETS = frozenset({
    "breadcrumb", "breadcrumbs", "consent", "contentinfo", "cookie", "dialog", "drawer",
    "dropdown", "footer", "megamenu", "menu", "modal", "nav", "navbar", "navigation", "popup",
    "share", "sidebar", "social", "submenu",
})  # fmt: skip
MAX_WIDGET_PROSE = 1500
NAMING_ATTRIBUTES = frozenset({
    "class", "id", "role", "itemprop", "data-testid", "data-component", "data-module", "data-type",
})  # fmt: skip


class Region:
    """A block element. One with text of its own, outside the regions in it, is a *block*."""

    __slots__ = (
        "blocks", "children", "element", "hidden", "images", "length", "linked", "names",
        "opening", "parent", "pieces", "tag", "text", "total_length", "total_linked",
    )  # fmt: skip

    def __init__(self, element: Element, tag: str, parent: "Region | None") -> None:
        self.element = element
        self.tag = tag
        self.parent = parent
        self.names: tuple[str, ...] = ()  # the words of its class, id, role and itemprop
        self.opening: tuple[str, ...] = ()  # names of the element that its text starts in
        self.hidden = False
        self.pieces: list[str] = []
        self.text = ""
        # Characters of its own text, and of the links in that.
        self.length = self.linked = 0
        # These take in the regions below it.
        self.total_length = self.total_linked = self.blocks = self.children = self.images = 0
        for attribute, value in element.items():
            if attribute in NAMING_ATTRIBUTES:
                self.names += _names(value[:80])
            elif attribute in ("style", "hidden"):
                self.hidden = is_hidden(element) and not is_folded(element)


def find_regions(root: Element) -> list[Region]:
    """The regions that have text somewhere in them, in page order, starting with the root."""
    region = Region(root, "html", None)
    region.pieces += (root.text or "").split()
    regions = [region]
    in_link = False
    text: str | None
    stack: list[tuple[Iterator[Element], Element, Region, bool]] = []
    siblings: Iterator[Element] = iter(root)
    while True:
        for element in siblings:
            tag, text, has_children = element.tag, element.text, len(element)
            inner, inner_in_link = region, in_link
            if tag == "a":
                inner_in_link = element.get("href") is not None
            elif tag == "img":
                region.images += 1
            elif tag in REGION_TAGS and (has_children or (text and not text.isspace())):
                inner = Region(element, str(tag), region)
                regions.append(inner)
                suspect = tag in ("pre", "table") or not WIDGETS.isdisjoint(inner.names)
                if suspect and has_children and _is_one_block(inner):
                    text, has_children = text_of(element), 0
            elif tag not in REGION_TAGS and not region.pieces and (text or tag == "li"):
                region.opening = _opening(str(tag), element.get("class", "")[:80])
            if text and (text := text.strip()):
                inner.pieces.append(text)
                if inner_in_link:
                    inner.linked += len(text)
            if has_children:
                stack.append((siblings, element, region, in_link))
                siblings, region, in_link = iter(element[:]), inner, inner_in_link
                break
            if (text := element.tail) and (text := text.strip()):
                region.pieces.append(text)
                if in_link:
                    region.linked += len(text)
        else:
            if not stack:
                return _with_totals(regions)
            siblings, element, region, in_link = stack.pop()
            if (text := element.tail) and (text := text.strip()):
                region.pieces.append(text)
                if in_link:
                    region.linked += len(text)


def _is_one_block(region: Region) -> bool:
    element = region.element
    if region.tag == "table":
        return has(element, "th") and tables.data_table(element) is not None
    if region.tag == "pre":
        return True
    # Wrappers around the whole page have names such as "has-sidebar".
    if region.tag == "body" or has(element, "h1", "main", "article", "pre"):
        return False
    prose = accumulate(len(text_of(paragraph)) for paragraph in element.iter("p"))
    if any(length > MAX_WIDGET_PROSE for length in prose) or has_more_than(element, "br", 10):
        return False
    region.tag = "widget"
    return True


@lru_cache(maxsize=2048)
def _opening(tag: str, classes: str) -> tuple[str, ...]:
    return (f"{tag}:".upper(), *words_in(classes))


@lru_cache(maxsize=2048)
def _names(value: str) -> tuple[str, ...]:
    return tuple(words_in(value))


def _with_totals(regions: list[Region]) -> list[Region]:
    for region in reversed(regions):
        if region.pieces:
            text = " ".join(region.pieces)
            region.text = " ".join(text.split()) if "\n" in text or "  " in text else text
            if region.tag == "textarea":  # A long one would make its dialog look like content.
                region.text = region.text[:80]
            region.length = len(region.text)
            region.linked = min(region.linked, region.length)
            region.total_length += region.length
            region.total_linked += region.linked
            region.blocks += 1
        if parent := region.parent:
            parent.images += region.images
            if region.blocks:
                parent.total_length += region.total_length
                parent.total_linked += region.total_linked
                parent.blocks += region.blocks
                parent.children += 1
    return [region for region in regions if region.blocks]

"""Finds the ids by which a link can reach a heading or a definition term."""

from crawler.extract.html.tree import Element

# DocBook puts the id on a section that is four elements above its heading.
MOST_WRAPPERS = 4
LONGEST_ID = 300


def ids_of(element: Element) -> list[str]:
    """The one that its permalink names comes first, then its own, its section's, and the rest."""
    inner, permalink = [], ""
    for child in element.iter("a"):
        inner.append(child.get("id") or child.get("name"))
        if (href := child.get("href", "")).startswith("#"):
            permalink = href[1:]
    own = element.get("id")
    before, section = _ids_above(element, 0 if own else MOST_WRAPPERS)
    ids = [name for name in (own, section, *inner, *before) if name and len(name) <= LONGEST_ID]
    return [permalink, *ids] if permalink in ids else ids


def _ids_above(element: Element, wrappers: int) -> tuple[list[str | None], str | None]:
    """Those of the empty elements just before it, and that of the section that it opens."""
    before: list[str | None] = []
    while True:
        sibling = element.getprevious()
        while sibling is not None:
            if len(sibling) or _has_text(sibling.text) or _has_text(sibling.tail):
                return before, None
            before.append(sibling.get("id") or (sibling.get("name") if sibling.tag == "a" else ""))
            if len(before) > 8:  # So that a page of empty headings costs linear time.
                return before, None
            sibling = sibling.getprevious()
        parent = element.getparent()
        if not wrappers or parent is None or _has_text(parent.text):
            return before, None
        if section := parent.get("id"):
            return before, section
        element, wrappers = parent, wrappers - 1


def _has_text(text: str | None) -> bool:
    return text is not None and not text.isspace()

"""Removes what a reader does not see, and the parts of a site that surround every page."""

import re
from functools import lru_cache

from lxml import etree

from crawler.extract.tree import Element, empty, has, text_of

# fmt: off
NEVER_SHOWN = (
    "audio", "canvas", "datalist", "iframe", "noembed", "noframes", "rp", "script", "select",
    "style", "svg", "template", "textarea", "title", "video", "annotation", "annotation-xml",
)
FURNITURE_ROLES = frozenset({
    "alertdialog", "banner", "complementary", "contentinfo", "dialog", "menu", "menubar",
    "navigation", "search", "toolbar",
})
# fmt: on

# Whole words of a class or id. These are furniture wherever they stand...
_ANYWHERE = re.compile(
    r"\b(?:breadcrumbs?|(?:cookies?|consent|gdpr) (?:banner|bar|notice|consent|popup|law|modal)"
    r"|(?:share|sharing) (?:bar|buttons?|links?|icons?|this)|social (?:share|sharing|links|icons)"
    r"|sharedaddy|pagination|pager|prev next|skip (?:link|to)|nav ?(?:header|footer)|editsection"
    r"|edit (?:this )?page|newsletter (?:signup|form)|related (?:posts|articles)|feedback widget"
    r"|advert(?:isement)?|toc (?:mobile|desktop))\b|^(?:share|sharing|social|ads?)$"
)
# ...and these only outside the main content, where a manual has sections about them.
_AROUND = re.compile(
    r"\b(?:nav|navbar|navigation|menu|\w*sidebar|side bar|footer|masthead|topbar|toolbar|cookies?"
    r"|consent|newsletter|related|modal|popup|(?:site|global|top) header)\b|^(?:header|hd|ft)$"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_CONTAINERS = ("div", "ul", "ol", "section", "nav", "aside", "header", "footer", "form", "table")

_styled = etree.XPath("descendant::*/@style[contains(., 'none') or contains(., 'hidden')]/..")
_marked_hidden = etree.XPath("descendant::*/@hidden/..")


def remove_unseen(root: Element) -> None:
    empty(root.iter(*NEVER_SHOWN))


def remove_hidden(content: Element) -> None:
    hidden = [element for element in _styled(content) if _HIDING_STYLE.search(element.get("style"))]
    hidden += _marked_hidden(content)
    hidden += (dialog for dialog in content.iter("dialog") if dialog.get("open") is None)
    empty(element for element in hidden if not _opens_on_request(element))


def _opens_on_request(element: Element) -> bool:
    """Is this a tab or a folded section, hidden only until the reader asks for it?"""
    return (
        element.tag == "body"
        or element.get("role") in ("tabpanel", "region")
        or element.get("hidden") == "until-found"
        or has(element, "pre")
    )


def remove_furniture(content: Element, *, is_main: bool) -> None:
    """Go by tags, roles and names. `is_main` says that the page marked this as its content."""
    found = [
        element
        for element in content.iterdescendants(*_CONTAINERS)
        if _is_furniture(element, is_main)
    ]
    if found:
        # Wrappers have names such as "has-sidebar", so what holds the content must stay.
        holders = _holders(content)
        empty(element for element in found if element not in holders)
    empty(element for element in content.iter("button", "noscript") if is_control(element))


def is_control(element: Element) -> bool:
    """A button in a heading or with a panel to open is the title of a folded section."""
    if element.tag == "noscript":
        return not has(element, "h1", "h2", "article", "main")
    parent = element.getparent()
    in_text = parent is not None and (parent.tag in TEXT_TAGS or has(element, *TEXT_TAGS))
    return not in_text and len(text_of(element).split()) < 4


TEXT_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6", "p", "dt", "summary")


def _is_furniture(element: Element, in_main: bool) -> bool:
    tag, role, classes = element.tag, element.get("role"), element.get("class")
    if tag == "nav" or role in FURNITURE_ROLES:
        return True
    if tag in ("aside", "header", "footer"):
        is_note = tag == "aside" and (role in ("note", "doc-footnote") or _names_note(classes))
        owner = next(element.iterancestors("article", "section", "blockquote", "figure"), None)
        if not is_note and not in_main and owner is None:
            return tag != "header" or has(element, "a", "nav") or not has(element, "h1")
        if tag == "aside" and not is_note and _link_share(element) > 0.5:
            return True
    if classes and _names_furniture(classes, in_main):
        return True
    name = element.get("id")
    return bool(name and _names_furniture(name, in_main)) and not _is_named_after_heading(element)


@lru_cache(maxsize=8192)
def _names_furniture(names: str, in_main: bool) -> bool:
    return any(
        _ANYWHERE.search(name) or (not in_main and _AROUND.search(name))
        for name in (" ".join(words_in(name)) for name in names[:500].split())
    )


def _names_note(classes: str | None) -> bool:
    return bool(classes and re.search("note|admonition|callout|tip|warning|topic", classes))


def _is_named_after_heading(element: Element) -> bool:
    """Manuals make a section's id from its heading, as in id="cookies"."""
    return (
        element.tag == "section"
        or (element.get("class") or "").startswith(("sect", "refsect", "refentry", "chapter"))
        or element.tag == "table"
    ) and _link_share(element) < 0.9


def words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _link_share(element: Element) -> float:
    linked = sum(len(text_of(link)) for link in element.iter("a"))
    return linked / (len("".join(text_of(element).split())) or 1)


def _holders(content: Element) -> set[Element]:
    return set()

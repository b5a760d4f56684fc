"""Removes what a reader does not see, and the parts of a site that surround every page."""

import re
from functools import lru_cache

from lxml import etree

from crawler.extract.html.tree import (
    BLOCKS,
    HEADINGS,
    Element,
    empty,
    has,
    has_more_than,
    is_within,
    squeeze,
    text_of,
)

# fmt: off
NEVER_SHOWN = (
    "annotation", "annotation-xml", "audio", "canvas", "datalist", "iframe", "noembed", "noframes",
    "rp", "rt", "rtc", "script", "select", "style", "svg", "template", "title", "video",
)
ROLES = frozenset({
    "alertdialog", "banner", "complementary", "contentinfo", "dialog", "menu", "menubar",
    "navigation", "search", "toolbar",
})
# fmt: on
CONTAINERS = ("div", "ul", "ol", "section", "nav", "aside", "header", "footer", "form")
TEXT_TAGS = (*HEADINGS, "p", "dt", "summary")

# Words of a class or id. These name boilerplate wherever it stands...
_ANYWHERE = re.compile(
    r"\b(?:breadcrumbs?|(?:cookies?|consent|gdpr) (?:banner|bar|notice|consent|popup|law|modal)"
    r"|(?:share|sharing) (?:bar|buttons?|links?|icons?|this)|social (?:share|sharing|links|icons)"
    r"|pagination|pager|prev next|skip (?:links?|to)|nav ?(?:header|footer)|doc footer"
    r"|edit (?:this )?page|newsletter (?:signup|form)|related (?:posts|articles)|advertisement"
    r"|toc (?:mobile|desktop))\b|^(?:share|sharing|social|ads?|newsletter|feedback|sr only)$"
)
# ...and these only when the page does not mark it as part of its main content.
_AROUND = re.compile(
    r"\b(?:nav|navbar|navigation|menu|\w*sidebar|side bar|footer|masthead|topbar|toolbar|cookies?"
    r"|consent|newsletter|related|modal|popup|(?:site|global|top) header|tagline|slogan)\b"
    r"|^(?:header|hd|ft)$"
)
# These name the part of a section that opens, and what opens over the page instead.
_FOLDED = re.compile(
    r"accordion|collaps(?!ed)|faq|answer|spoiler|\b(?:tabs?|toggle) (?:content|pane)"
)
_OVERLAY = re.compile(r"menu|\bnav|dialog|modal|popup|popover|dropdown|drawer|tooltip|listbox")
_NOTE = re.compile("note|admonition|callout|tip|warning|caution|danger|topic")
_SECTION = re.compile(r"sect|refsect|refentry|chapter")
_SLIDE_NUMBER = re.compile(r"\s*\d\d?\s*")
_SPOKEN = re.compile("screen-reader|sr-only|visually-?hidden")
_CAPITALISED = re.compile("([A-Z]+[^A-Z]*)")
_LETTERS_ONLY = "".join(c if c.isalpha() else " " for c in map(chr, range(128)))
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)

_maybe_hidden = etree.XPath("descendant::*/@style/.. | descendant::*/@hidden/..")
_controlled = etree.XPath("descendant::*/@aria-controls[not(../@aria-haspopup)]")


def remove_unseen(root: Element) -> None:
    found = list(root.iter(*NEVER_SHOWN, "textarea"))
    tags = [element.tag for element in found]
    icons = _icons_in_tables(root) if "svg" in tags else {}
    if "textarea" in tags:
        found = [e for e in found if e.tag != "textarea" or not _is_snippet(e)]
    empty(found)
    # In a table an icon may be a cell's whole answer, so its name stays.
    for svg, name in icons.items():
        svg.set("aria-label", name)


def _is_snippet(textarea: Element) -> bool:
    """One that cannot be typed in is there to be read or copied."""
    is_seen = not is_hidden(textarea) and textarea.get("aria-hidden") != "true"
    return is_seen and not {"readonly", "disabled"}.isdisjoint(textarea.keys())


def _icons_in_tables(root: Element) -> dict[Element, str]:
    tables = (table for table in root.iter("table") if not is_within(table, "table"))
    return {svg: name for table in tables for svg in table.iter("svg") if (name := _icon_name(svg))}


def _icon_name(svg: Element) -> str:
    if svg.get("aria-hidden") == "true":
        return ""
    name = squeeze(svg.get("aria-label") or svg.findtext("title") or "")
    return name if name.isprintable() else ""  # lxml refuses to store control characters


def separate_spoken_text(content: Element) -> None:
    """Text for screen readers has no spaces around it, and may repeat what is shown."""
    for span in [s for s in content.iter("span") if _is_spoken(s.get("class"))]:
        shown = span.getprevious()
        if shown is not None and shown.get("aria-hidden") == "true":
            text = text_of(shown).strip()
            if text and text in text_of(span) and not (shown.tail or "").strip():
                shown.clear(keep_tail=True)
        span.tag = "label"  # which is written between spaces


@lru_cache(maxsize=1024)
def _is_spoken(classes: str | None) -> bool:
    return bool(classes and _SPOKEN.search(classes))


def remove_hidden(content: Element) -> None:
    hidden = [element for element in _maybe_hidden(content) if is_hidden(element)]
    hidden += (dialog for dialog in content.iter("dialog") if dialog.get("open") is None)
    hidden = [e for e in hidden if not _opens_on_request(e) and not is_folded(e)]
    texts = controlled_texts(content, hidden)
    empty(element for element in hidden if element not in texts)


def controlled_texts(content: Element, hidden: list[Element]) -> set[Element]:
    """The hidden elements that are folded text, by the id that a button names."""
    texts = [element for element in hidden if element.get("id") and _is_text(element)]
    ids = set(" ".join(_controlled(content)).split()) if texts else ()
    return {element for element in texts if element.get("id") in ids}


def remove_hidden_words(content: Element) -> None:
    """The classifier judges whole blocks, so it leaves what is hidden inside one."""
    found = (e for e in _maybe_hidden(content) if e.tag in ("span", "time") and is_hidden(e))
    empty(element for element in found if not is_folded(element))


def is_hidden(element: Element) -> bool:
    style = element.get("style")
    return bool(style and _HIDING_STYLE.search(style)) or element.get("hidden") is not None


def _opens_on_request(element: Element) -> bool:
    """Is this a tab or a folded section, hidden only until the reader asks for it?"""
    return (
        element.tag == "body"
        or element.get("role") in ("tabpanel", "region")
        or element.get("hidden") == "until-found"
        or has(element, "pre")
    )


def is_folded(element: Element) -> bool:
    """Do its names, or the title before it, say that this hidden element is a folded text?"""
    title = element.getprevious()
    if title is not None and title.tag in HEADINGS and len(title):
        title = title[0]
    is_marked = _FOLDED.search(_names_of(element)) or (title is not None and _unfolds(title))
    return bool(is_marked) and _is_text(element)


def _unfolds(control: Element) -> bool:
    return control.get("aria-expanded") is not None and control.get("aria-haspopup") is None


def _is_text(element: Element) -> bool:
    """Menus, dialogs and forms open in the same ways as a folded section does."""
    return (
        element.get("role") not in ROLES
        and not _OVERLAY.search(f"{element.tag!s} {_names_of(element)}")
        and not has(element, "form", "select", "textarea")
        and bool(text_of(element).strip())
        and _link_share(element) <= 0.5
    )


def _names_of(element: Element) -> str:
    return " ".join(words_in(" ".join(element.get(a, "")[:200] for a in ("class", "id", "role"))))


def remove_menus(root: Element) -> None:
    """The part of the work that tags alone decide, which leaves the classifier less to do."""
    empty(element for element in root.iter("nav", "footer") if _is_menu(element))
    _remove_controls(root)


def _is_menu(element: Element) -> bool:
    if element.tag == "footer" and is_within(element, "article", "blockquote"):
        return False
    if _is_tab_bar(element):
        return False
    # One that was never closed has swallowed the page.
    return not has(element, "main", "article", "h1") and not has_more_than(element, "p", 29)


def _remove_controls(content: Element) -> None:
    empty(element for element in content.iter("button", "noscript") if _is_control(element))


def _is_control(element: Element) -> bool:
    words = len(text_of(element).split(maxsplit=60))
    if not words:
        return True
    if element.tag == "noscript":  # a long one is the page, written out for crawlers
        return words < 60
    # A longer button, or one that is part of a text, is the title of a folded section.
    parent = element.getparent()
    in_text = (parent is not None and parent.tag in TEXT_TAGS) or has(element, *TEXT_TAGS)
    return words < 4 and not in_text and not is_title(element)


def is_title(button: Element) -> bool:
    """Does it name a tab, or the folded section after it?"""
    if button.get("role") == "tab":
        return not _SLIDE_NUMBER.fullmatch(text_of(button))
    section = button.getnext() if _unfolds(button) else None
    return section is not None and section.tag in BLOCKS and _is_text(section)


def _is_tab_bar(element: Element) -> bool:
    """Tabs often stand in a <nav>, or in a list that is styled as one."""
    button = next(element.iter("button", "a"), None)
    return button is not None and button.get("role") == "tab" and not has(element, "a")


def remove_boilerplate(content: Element, *, is_main: bool) -> None:
    """Go by tags, roles and names. `is_main` says that the page marks this as its content."""
    containers = list(content.iterdescendants(*CONTAINERS))
    found = [element for element in containers if is_boilerplate(element, is_main)]
    if found := [
        element for element in found if not _touches_code(element) and not _is_tab_bar(element)
    ]:
        spared = _parts_of_the_text(content, found)
        empty(element for element in found if element not in spared)
    _remove_controls(content)


def _touches_code(element: Element) -> bool:
    return is_within(element, "pre") or (element.tag != "nav" and has(element, "pre"))


def _parts_of_the_text(content: Element, suspects: list[Element]) -> set[Element]:
    """The suspects that wrap most of the text, or that hold its title and summary."""
    if not any(has(element, "p", "pre", "h1") for element in suspects):
        return set()
    around = _around_most_paragraphs(content)
    wrappers = [element for element in suspects if element in around]
    # Each look reads the whole wrapper, so of many nested ones the inner are simply kept.
    spared = {*filter(_holds_the_text, wrappers[:5]), *wrappers[5:]}
    titled = set(next(content.iter("h1"), content).iterancestors()) - spared
    return spared | {e for e in suspects if e in titled and _link_share(e) <= 0.5}


def _around_most_paragraphs(content: Element) -> set[Element]:
    paragraphs = list(content.iter("p", "pre"))
    if not paragraphs:
        return set()
    first, last = paragraphs[len(paragraphs) // 4], paragraphs[len(paragraphs) * 3 // 4]
    return set(first.iterancestors()) & set(last.iterancestors())


def _holds_the_text(wrapper: Element) -> bool:
    """Wrappers around the text can have names such as "has-sidebar"."""
    return has(wrapper, "h1") or (len(text_of(wrapper)) > 1000 and _link_share(wrapper) < 0.5)


def is_boilerplate(element: Element, in_main: bool) -> bool:
    tag = element.tag
    if tag in ("nav", "aside", "header", "footer") and _is_landmark(element, in_main):
        return True
    for attribute, value in element.items():
        if attribute == "role" and value in ROLES:
            return True
        if attribute == "class" and _names_boilerplate(value, in_main):
            return True
        # Manuals make a section's id from its heading, as in id="cookies".
        if attribute == "id" and not _is_section(element) and _names_boilerplate(value, in_main):
            return True
    return False


def _is_section(element: Element) -> bool:
    return element.tag == "section" or bool(_SECTION.match(element.get("class", "")))


def _is_landmark(element: Element, in_main: bool) -> bool:
    """Does this nav, aside, header or footer belong to the site, not to the text?"""
    if element.tag == "nav":
        return element.get("role") != "doc-toc"
    if element.tag == "aside" and _NOTE.search(f"{element.get('class')} {element.get('role')}"):
        return False
    if has_more_than(element, str(element.tag), 10):
        return False  # They were never closed, and have swallowed the text.
    if in_main or is_within(element, "article", "section", "blockquote", "figure"):
        return element.tag != "header" and _link_share(element) > 0.5
    return not has(element, "h1") or _link_share(element) > 0.5


@lru_cache(maxsize=8192)
def _names_boilerplate(names: str, in_main: bool) -> bool:
    return any(
        _ANYWHERE.search(name) or (not in_main and _AROUND.search(name))
        for name in (" ".join(words_in(name)) for name in names[:500].split())
    )


def words_in(names: str) -> list[str]:
    if not names.islower():
        names = " ".join(_CAPITALISED.split(names)).lower()
    return names.translate(_LETTERS_ONLY).split()


def _link_share(element: Element) -> float:
    linked = "".join(text_of(link) for link in element.iter("a") if link.get("href"))
    return len("".join(linked.split())) / (len("".join(text_of(element).split())) or 1)

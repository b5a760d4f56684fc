"""Rewrites what frameworks, themes and CDNs put in a page as the plain HTML that it stands for.

Searching a tree is slow, so each rule first looks for a clue: some bytes in the page's source,
or the name of its generator.
"""

import re
from collections.abc import Callable
from functools import cache

from lxml import etree

from crawler.extract.html import tabs
from crawler.extract.html.links import EMAIL_PATH
from crawler.extract.html.tree import BLOCKS, Element, integer, is_within

Clue = bytes | re.Pattern[bytes]
Repair = Callable[[Element], None]

# fmt: off
TAGS_OF_ROLES = {
    "blockquote": "blockquote", "cell": "td", "columnheader": "th", "gridcell": "td",
    "grid": "table", "list": "ul", "listitem": "li", "note": "blockquote", "paragraph": "p",
    "row": "tr", "rowgroup": "tbody", "rowheader": "th", "table": "table",
}
# fmt: on
CLASSIC_GENERATORS = ("sphinx", "docbook", "doxygen")
_CLASS_TEST = re.compile(r"class\((\S+?)\)")


def drop(element: Element) -> None:
    element.clear(keep_tail=True)


def becomes(tag: str) -> Repair:
    return lambda element: setattr(element, "tag", tag)


def follow_role(element: Element) -> None:
    role = element.get("role", "") if element.tag in ("div", "span") else ""
    if role == "heading":
        element.tag = f"h{min(max(integer(element, 'aria-level', 2), 1), 6)}"
    elif role in TAGS_OF_ROLES:
        element.tag = TAGS_OF_ROLES[role]


def follow_data_as(element: Element) -> None:
    if (tag := element.get("data-as")) in BLOCKS:
        element.tag = str(tag)


def make_block(span: Element) -> None:
    if not is_within(span, "pre", "code", "a"):
        span.tag = "div"


def reveal_email(element: Element) -> None:
    """Cloudflare encodes addresses with a key that changes in each response."""
    address = _decode_email(element.get("data-cfemail", ""))
    if address:
        element.clear(keep_tail=True)
        element.tag, element.text = "span", address
    elif address := _decode_email(element.get("href", "").partition("#")[2]):
        element.set("href", f"mailto:{address}")
    else:
        element.attrib.pop("href", "")


def _decode_email(digits: str) -> str:
    try:
        key, *encoded = bytes.fromhex(digits)
        address = bytes(byte ^ key for byte in encoded).decode()
    except ValueError:
        return ""
    return address if address.isprintable() else ""


def grid_to_table(grid: Element) -> None:
    """Javadoc lists a table's cells one after another, and leaves the rows to its style sheet."""
    cells = list(grid)
    width = sum("table-header" in cell.get("class", "") for cell in cells)
    if width:
        grid.tag = "table"
        for number, cell in enumerate(cells):
            if number % width == 0:
                row = etree.SubElement(grid, "tr")
            cell.tag = "th" if number < width else "td"
            row.append(cell)


# Each rule is an XPath and what to do with its matches. class(x) tests for the class x.
BY_CLUE: dict[Clue, dict[str, Repair]] = {
    EMAIL_PATH.encode(): {
        f".//*[@data-cfemail] | .//a[contains(@href, '{EMAIL_PATH}')]": reveal_email
    },
    b"tablist": {".//*/@role[. = 'tablist']/..": tabs.label_aria_tabs},
    b"radio": {".//input[@type='radio'][1]/..": tabs.label_radio_tabs},
}
# The classic generators write none of these, and their long manuals are spared the search.
BY_MODERN_CLUE: dict[Clue, dict[str, Repair]] = {
    re.compile(rb"""role=["']?(?:heading|list\b|table|grid|paragraph|blockquote|note\b)"""): {
        ".//*/@role/..": follow_role
    },
    b" data-as=": {".//span[@data-as] | .//div[@data-as]": follow_data_as},
    re.compile(rb"display: ?block"): {
        ".//span/@style[contains(translate(., ' ', ''), 'display:block')]/..": make_block
    },
    b"twoslash-": {
        ".//*[class(twoslash-popup-container) or class(twoslash-completion-list)]": drop,
        ".//*[class(twoslash)]//*[class(v-popper__popper) or class(twoslash-meta-line)]": drop,
    },
    b"mw-editsection": {".//*[class(mw-editsection)]": drop},
    b"expressive-code": {".//*[class(expressive-code)]//figcaption/*[class(sr-only)]": drop},
}
BY_GENERATOR: dict[str, dict[str, Repair]] = {
    "javadoc": {
        ".//div[class(table-tabs)]": drop,
        ".//div[class(summary-table)]": grid_to_table,
        # These lists only arrange sections.
        ".//ul[li/section or class(blockList)]/li": becomes("div"),
        ".//ul[div/section or class(blockList)]": becomes("div"),
    },
    "jupyter": {".//div[class(jp-InputPrompt) or class(jp-OutputPrompt) or class(prompt)]": drop},
    "mdbook": {".//code/span[class(boring)]": drop},  # lines that the book hides
    "mediawiki": {
        ".//*[class(noprint) or class(printfooter) or class(mw-jump-link)]": drop,
        ".//*[class(mw-cite-backlink) or class(vector-page-toolbar)]": drop,
        ".//*[@id='p-lang-btn' or @id='siteSub' or @id='catlinks']": drop,
    },
    "rustdoc": {
        # The compiler supplies these implementations, and they are much the same for every type.
        ".//*[starts-with(@id, 'blanket-impl') or starts-with(@id, 'synthetic-impl')]": drop,
        ".//button | .//summary[class(hideme)]": drop,
        ".//span[class(rightside) or class(sub-heading) or class(out-of-band)]": drop,
        ".//a[class(src) or class(anchor) or class(tooltip) or class(test-arrow)]": drop,
        ".//span[class(structfield)]": becomes("dt"),
    },
}


def repair(part: Element, source: bytes, generator: str) -> None:
    is_classic = any(name in generator for name in CLASSIC_GENERATORS)
    clues = BY_CLUE if is_classic else BY_CLUE | BY_MODERN_CLUE
    tables = [rules for name, rules in BY_GENERATOR.items() if name in generator]
    tables += (rules for clue, rules in clues.items() if _is_in(source, clue))
    for rules in tables:
        for path, action in rules.items():
            for element in _compile(path)(part):
                action(element)


def _is_in(source: bytes, clue: Clue) -> bool:
    return clue in source if isinstance(clue, bytes) else bool(clue.search(source))


@cache
def _compile(path: str) -> etree.XPath:
    test = r"(contains(@class, '\1') and contains(concat(' ', @class, ' '), ' \1 '))"
    return etree.XPath(_CLASS_TEST.sub(test, path))

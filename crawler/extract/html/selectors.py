"""The CSS selectors with which a definition overrides the guess at the main content."""

from functools import lru_cache

from lxml import etree

from crawler.extract.html.tree import Element


def check_selector(css: str) -> None:
    """Raise ValueError, with the cause, unless `css` is a selector that `extract` can use."""
    # Some faults, such as a namespace prefix, show only when the selector runs.
    try:
        select(etree.Element("html"), css)
    except etree.XPathError as error:
        raise ValueError(f"{css!r} is not a usable CSS selector: {error}") from error


def select(root: Element, css: str) -> list[Element]:
    found: list[Element] = _compile(css)(root)
    return found


def select_outermost(root: Element, css: str) -> list[Element]:
    """The matches that lie in no other match, so that no text is taken twice."""
    outermost: list[Element] = []
    for element in select(root, css):
        if not outermost or outermost[-1] not in element.iterancestors():
            outermost.append(element)
    # In sloppy markup, libxml2 leaves content outside the body that a browser puts inside.
    return [root] if any(element.tag == "body" for element in outermost) else outermost


@lru_cache(maxsize=256)
def _compile(css: str) -> etree.XPath:
    from cssselect import HTMLTranslator, SelectorError

    try:
        return etree.XPath(HTMLTranslator().css_to_xpath(css))
    except SelectorError as error:
        raise ValueError(f"{css!r} is not a usable CSS selector: {error}") from error

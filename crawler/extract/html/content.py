"""Finds a page's main content: by rules where markup can be trusted, else by the classifier."""

import re

from crawler.extract.html import boilerplate
from crawler.extract.html.metadata import Head
from crawler.extract.html.regions import Region, find_regions
from crawler.extract.html.tree import Element, has

# Pages from these tools are manuals, where an index of links is content like any other.
_GENERATOR = re.compile(
    "sphinx|docutils|docbook|mkdocs|zensical|docusaurus|vitepress|vuepress|starlight|gitbook"
    "|mdbook|rustdoc|javadoc|doxygen|antora|asciidoc|pdoc|makeinfo|texi2|docfx|pandoc|mintlify",
    re.I,
)
# Sphinx often names no generator, but always loads this script.
_SPHINX_SCRIPT = "doctools.js"
_MANUAL_URL = re.compile(
    r"https?://(?:(?:docs?|wiki)\.|[^?]*/(?:docs?|documentation|manual|reference|wiki)/)"
)
# A page with fewer different class attributes than this has little besides its content.
BUSY_CLASSES = 20


def main_content(root: Element, head: Head) -> Element:
    """Return the element with the main content, emptied of anything else."""
    if not is_manual(head) and _is_busy(root):
        from crawler.extract.html.classifier import keep_content

        regions = candidate_regions(root)
        return keep_content(regions, head) if regions else root
    main = _marked_main(root)
    content = root if main is None else main
    boilerplate.remove_hidden(content)
    boilerplate.remove_boilerplate(content, is_main=main is not None)
    return content


def candidate_regions(root: Element) -> list[Region]:
    """What the classifier chooses from. A marked main part with the heading in it is trusted."""
    main = _marked_main(root)
    part = main if main is not None and has(main, "h1") and has(main, "p") else root
    boilerplate.remove_menus(part)
    return find_regions(part)


def is_manual(head: Head) -> bool:
    return (
        any(map(_GENERATOR.search, head.generators))
        or any(_SPHINX_SCRIPT in source for source in head.scripts)
        or any(map(_MANUAL_URL.match, (head.resolver.page_url, head.canonical_url())))
    )


def _is_busy(root: Element) -> bool:
    classes = set()
    for element in root.iter(*boilerplate.CONTAINERS):
        classes.add(element.get("class"))
        if len(classes) > BUSY_CLASSES:
            return True
    return False


def _marked_main(root: Element) -> Element | None:
    """The first element that the page calls its main content, if it has text."""
    for element in root.iter("main", "div", "article", "section"):
        is_main = element.tag == "main" or element.get("role") == "main"
        if is_main and not boilerplate.is_hidden(element):
            return element if any(text.strip() for text in element.itertext()) else None
    return None

"""Finds a page's main content: by rules where markup can be trusted, else by the classifier."""

import re
from itertools import islice

from crawler.extract.html import boilerplate
from crawler.extract.html.code import drop_listing_labels
from crawler.extract.html.comments import is_discussion, is_title, might_be_name, remove_comments
from crawler.extract.html.formulas import mark_formulas
from crawler.extract.html.metadata import Head
from crawler.extract.html.model.regions import Region, find_regions
from crawler.extract.html.repairs import repair
from crawler.extract.html.tree import HEADINGS, Element, has, is_within, text_of

# Pages from these tools are manuals, where an index of links is content like any other.
_GENERATOR = re.compile(
    "sphinx|docutils|docbook|mkdocs|zensical|docusaurus|vitepress|vuepress|starlight|gitbook"
    "|mdbook|rustdoc|javadoc|doxygen|antora|asciidoc|pdoc|makeinfo|texi2|docfx|pandoc|mintlify"
    "|jupyter|mediawiki"
)
_MANUAL_URL = re.compile(
    r"https?://(?:(?:docs?|wiki)\.|[^?]*/(?:docs?|documentation|manual|reference|wiki)/)"
)
# A page with fewer different class attributes than this has little besides its content.
BUSY_CLASSES = 20
# An <article> with less text may be only the introduction.
MIN_STORY_LENGTH = 500
# A paragraph up to this long outside the article is a date or a credit.
MAX_CREDIT_LENGTH = 80


def main_content(root: Element, html: bytes, head: Head) -> Element:
    """Return the element with the main content, emptied of anything else."""
    manual = is_manual(head)
    by_model = not manual and _is_busy(root)
    content = main_part(root, by_model=by_model)
    html = _source_of(content, html)
    prepare(content, html, head)
    if by_model:
        from crawler.extract.html.model.classifier import keep_content

        regions = candidate_regions(content, head)
        content = keep_content(regions, head) if regions else content
        boilerplate.remove_hidden_words(content)
        return content
    is_main = content is not root
    if not manual:
        remove_comments(content, head)
    if manual or not is_discussion(head):
        content = _own_article(content, is_story=not manual)
    if not is_generated(head) or any(clue in html for clue in (b"none", b"hidden", b"<dialog")):
        boilerplate.remove_hidden(content)
    boilerplate.remove_boilerplate(content, is_main=is_main)
    return content


def main_part(root: Element, *, by_model: bool) -> Element:
    """What the page marks as its main content, or else all of it."""
    main = _marked_main(root)
    if main is None or (by_model and not (has(main, "h1") and has(main, "p"))):
        return root
    return main


def _source_of(part: Element, html: bytes) -> bytes:
    """The source less what surely comes before the part, which need not be searched for clues."""
    start = b'role="main"' if part.get("role") == "main" else b"<body"
    start = b"<main" if part.tag == "main" else start
    return html[max(html.find(start), 0) :]


def prepare(part: Element, html: bytes, head: Head) -> None:
    """Leave only what a reader sees, as plain HTML."""
    if b"<math" in html or b"math/tex" in html:
        mark_formulas(part)
    repair(part, html, head.generator)
    drop_listing_labels(part)
    boilerplate.remove_unseen(part)


def candidate_regions(part: Element, head: Head) -> list[Region]:
    """What the classifier chooses from."""
    boilerplate.remove_menus(part)
    regions = find_regions(part)
    names = {names for names in {r.names for r in regions} if might_be_name(" ".join(names))}
    suspects = [
        r.element for r in regions if r.names in names or (r.tag in HEADINGS and is_title(r.text))
    ]
    if remove_comments(part, head, suspects):
        regions = find_regions(part)
    hidden = {region.element: region for region in regions if region.hidden}
    for element in boilerplate.controlled_texts(part, list(hidden)):
        hidden[element].hidden = False
    return regions


def is_manual(head: Head) -> bool:
    return is_generated(head) or any(
        map(_MANUAL_URL.match, (head.resolver.page_url, head.canonical_url))
    )


def is_generated(head: Head) -> bool:
    return bool(_GENERATOR.search(head.generator))


def _own_article(part: Element, *, is_story: bool) -> Element:
    """The <article> with the page's heading, unless the text goes on outside it."""
    articles = [article for article in islice(part.iter("article"), 50) if has(article, "h1")]
    if len(articles) != 1:
        return part
    [article] = articles
    if any(other.get("class") == article.get("class") for other in article.itersiblings("article")):
        return part  # The posts of a thread
    # The paragraphs after a whole story are about other stories.
    is_whole = is_story and len(text_of(article)) > MIN_STORY_LENGTH and has(article, "p")
    tags = ("pre", "table", "dl") if is_whole else ("pre", "table", "dl", "p")
    inside = set(article.iter(*tags))
    for block in part.iter(*tags):
        is_apart = block in inside or is_within(block, "article", "aside", "footer", "li", "a")
        if not is_apart and len(text_of(block)) > (MAX_CREDIT_LENGTH if block.tag == "p" else 0):
            return part
    return article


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
            return element if any(map(_shows_text, element.iter())) else None
    return None


def _shows_text(element: Element) -> bool:
    text = "" if element.tag in boilerplate.NEVER_SHOWN else element.text or ""
    return bool(text.strip() or (element.tail or "").strip())

"""Reads an HTML page: one parse, then its links, its metadata and its main content."""

import re
from collections.abc import Sequence

from crawler.extract.html import boilerplate, shells
from crawler.extract.html.code import without_highlighting
from crawler.extract.html.content import is_generated, is_manual, main_content, prepare
from crawler.extract.html.links import find_links
from crawler.extract.html.metadata import Head, clean
from crawler.extract.html.selectors import select, select_outermost
from crawler.extract.html.templates import parse_as_shown
from crawler.extract.html.tree import Element, empty, squeeze, text_of
from crawler.extract.markdown.writer import to_markdown
from crawler.extract.page import Page

_FORWARDING = re.compile(r"redirect|forward|moved|weitergeleitet|redirig", re.I)


def read_html(
    html: bytes, url: str, content_selector: str, exclude_selectors: Sequence[str], with_links: bool
) -> Page:
    """Takes UTF-8, whatever the page declares."""
    html = html.replace(b"\0", b"")
    if not content_selector and not exclude_selectors:
        html = without_highlighting(html)
    root = parse_as_shown(html)
    head = Head(root, url)
    page = Page(
        title=head.title or next((clean(text_of(h1)) for h1 in root.iter("h1")), ""),
        metadata=head.metadata(),
        feeds=head.feeds(),
        robots=head.robots,
        has_password_field=head.has_password_field,
    )
    if with_links:
        page.links, page.bad_links = find_links(
            root, head.resolver, scripted=not is_generated(head)
        )
    # Selectors see the page as it was served, so that they may rely on any part of it.
    chosen = select_outermost(root, content_selector) if content_selector else []
    _exclude(root, exclude_selectors)
    awaits_app = bool(head.scripts) and not is_generated(head) and shells.awaits_its_app(root)
    if chosen:
        prepare(root, html, head)
    for element in chosen:
        boilerplate.remove_hidden(element)
    content = chosen or [main_content(root, html, head)]
    if not is_manual(head):  # A manual has very many spans to look through, and no prices.
        for element in content:
            boilerplate.separate_spoken_text(element)
    page.markdown, page.anchors = to_markdown(content, head)
    has_words = _has_words(page.markdown)
    if not chosen and not has_words:
        # The guess left nothing, and took the tree apart on the way. Keep all that there is.
        root = parse_as_shown(html)
        _exclude(root, exclude_selectors)
        prepare(root, html, head)
        boilerplate.remove_hidden(root)
        page.markdown, page.anchors = to_markdown([root], head)
    is_shell = _is_shell(page.markdown) or (awaits_app and not (chosen and has_words))
    page.needs_javascript = bool(head.scripts) and is_shell
    forwards = len(page.markdown) <= shells.MAX_SHELL_LENGTH and _FORWARDING.search(page.markdown)
    page.refresh_url = head.refresh_url(has_text=has_words and not is_shell and not forwards)
    return page


def _exclude(root: Element, selectors: Sequence[str]) -> None:
    empty(element for css in selectors for element in select(root, css))


def _without_images(markdown: str) -> str:
    return re.sub(r"!\[[^\]]*\]\S*|\]\(\S*", "", markdown)


def _has_words(markdown: str) -> bool:
    return len(markdown) > 2000 or any(map(str.isalnum, _without_images(markdown)))


def _is_shell(markdown: str) -> bool:
    if len(markdown) > shells.MAX_SHELL_LENGTH:
        return False
    text = re.sub(r"[*_\[]", "", squeeze(_without_images(markdown)))
    return not markdown or shells.only_asks_to_wait(text)

"""Reads an HTML page: one parse, then its links, its metadata and its main content."""

import re
from collections.abc import Sequence

from crawler.extract.html import boilerplate
from crawler.extract.html.code import without_highlighting
from crawler.extract.html.content import is_manual, main_content
from crawler.extract.html.formulas import mark_formulas
from crawler.extract.html.links import find_links
from crawler.extract.html.metadata import Head, clean
from crawler.extract.html.selectors import select, select_outermost
from crawler.extract.html.tree import Element, empty, parse, squeeze, text_of
from crawler.extract.markdown.writer import to_markdown
from crawler.extract.page import Page

# An app shell says no more than this before its scripts run.
MAX_SHELL_LENGTH = 300
_LOADING = re.compile(r"\W*(?:loading|please wait)\b.{0,20}", re.I)
_FORWARDING = re.compile(r"redirect|forward|moved|weitergeleitet|redirig", re.I)
# The verb must be about JavaScript itself: a real page may name it and also require something.
_ASKS_FOR_SCRIPTS = re.compile(
    r"""\b(?: enabl\w+ | (?:re)?activ(?:ate|e[rz]?|ar?) | aktiv(?:ie|e)r\w* | turn\ on | allow
            | requires? | needs? | benötig\w+ | erfordert | nécessite | requiert | requiere
            | besoin\ de | (?:work|run|function|fonction|funktion)\w*\ (?:\w+\ ){0,2}
              (?:without|ohne|sans)
            | (?:not|n['’]t)\ support )
        \ (?:(?:a|the|your|cookies\ and|sie|bitte|le|el)\ )*javascript
    | javascript\ (?:\w+\ ){0,5}
        (?: (?:en|dis)abled | required | needed | (?:turned|switched)\ o(?:n|ff)
          | not\ (?:available|supported)
          | (?:de)?aktivier\w+ | erforderlich | benötigt | (?:dés)?activé | requis | nécessaire )\b
    | javascript-(?:enabled|capable)\ browser
    | \bohne\ javascript\ nicht""",
    re.I | re.X,
)


def read_html(
    html: bytes, url: str, content_selector: str, exclude_selectors: Sequence[str], with_links: bool
) -> Page:
    """Takes UTF-8, whatever the page declares."""
    html = html.replace(b"\0", b"")
    if not content_selector and not exclude_selectors:
        html = without_highlighting(html)
    root = parse(html)
    head = Head(root, url)
    links, bad_links = find_links(root, head.resolver) if with_links else ([], [])
    page = Page(
        title=head.title or next((clean(text_of(h1)) for h1 in root.iter("h1")), ""),
        metadata=head.metadata(),
        links=links,
        bad_links=bad_links,
        feeds=head.feeds(),
        robots=head.robots,
        has_password_field=head.has_password_field,
    )
    # Selectors see the page as it was served, so that they may rely on any part of it.
    chosen = select_outermost(root, content_selector) if content_selector else []
    _prepare(root, exclude_selectors)
    for element in chosen:
        boilerplate.remove_hidden(element)
    content = chosen or [main_content(root, head)]
    if not is_manual(head):  # A manual has very many spans to look through, and no prices.
        for element in content:
            boilerplate.separate_spoken_text(element)
    page.markdown, page.anchors = to_markdown(content, head.resolver)
    has_words = _has_words(page.markdown)
    if not chosen and not has_words:
        # The guess left nothing, and took the tree apart on the way. Keep all that there is.
        root = parse(html)
        _prepare(root, exclude_selectors)
        boilerplate.remove_hidden(root)
        page.markdown, page.anchors = to_markdown([root], head.resolver)
    is_shell = _is_shell(page.markdown)
    page.needs_javascript = bool(head.scripts) and is_shell
    forwards = len(page.markdown) <= MAX_SHELL_LENGTH and _FORWARDING.search(page.markdown)
    page.refresh_url = head.refresh_url(has_text=has_words and not is_shell and not forwards)
    return page


def _prepare(root: Element, exclude_selectors: Sequence[str]) -> None:
    empty(element for css in exclude_selectors for element in select(root, css))
    mark_formulas(root)
    boilerplate.remove_unseen(root)


def _without_images(markdown: str) -> str:
    return re.sub(r"!\[[^\]]*\]\S*|\]\(\S*", "", markdown)


def _has_words(markdown: str) -> bool:
    return len(markdown) > 2000 or any(map(str.isalnum, _without_images(markdown)))


def _is_shell(markdown: str) -> bool:
    if len(markdown) > MAX_SHELL_LENGTH:
        return False
    text = re.sub(r"[*_\[]", "", squeeze(_without_images(markdown)))
    return not markdown or bool(_LOADING.fullmatch(text) or _ASKS_FOR_SCRIPTS.search(text))

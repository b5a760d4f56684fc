"""Reads an HTML page: one parse, then its links, its metadata and its main content."""

from collections.abc import Sequence

from crawler.extract import furniture
from crawler.extract.formulas import mark_formulas
from crawler.extract.links import find_links
from crawler.extract.metadata import Head, clean
from crawler.extract.page import Page
from crawler.extract.selectors import select
from crawler.extract.tree import empty, parse, text_of
from crawler.extract.writer import to_markdown


def read_html(html: str, url: str, content_selector: str, exclude_selectors: Sequence[str]) -> Page:
    root = parse(html)
    head = Head(root, url)
    links, bad_links = find_links(root, head.resolver)
    for css in exclude_selectors:
        empty(select(root, css))
    mark_formulas(root, html)
    furniture.remove_unseen(root)
    content = select(root, content_selector) if content_selector else []
    if not content:
        content = select(root, "main, [role=main]")[:1] or [root]
        furniture.remove_hidden(content[0])
        empty(content[0].iter("nav", "footer", "noscript"))
    markdown = to_markdown(content, head.resolver)
    refresh_url = head.refresh_url()
    return Page(
        title=head.title or next((clean(text_of(h1)) for h1 in root.iter("h1")), ""),
        markdown=markdown,
        metadata=head.metadata(),
        links=links,
        bad_links=bad_links,
        feeds=head.feeds(),
        robots=head.robots,
        refresh_url="" if refresh_url == url else refresh_url,
        needs_javascript=head.has_scripts and not markdown,
        has_password_field=head.has_password_field,
    )

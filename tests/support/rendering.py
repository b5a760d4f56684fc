"""Renders Markdown again, to compare it with the page that it came from."""

import lxml.html
from markdown_it import MarkdownIt

from crawler.extract import extract

URL = "http://a.test/a/b/page"
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def read(html, **options):
    return extract(html.encode(), URL, "text/html; charset=utf-8", **options)


def markdown_of(html, **options):
    return read(html, **options).markdown


def render(markdown):
    return lxml.html.fromstring(f"<div>{_MARKDOWN.render(markdown)}</div>")


def code_blocks(tree):
    return [pre.text_content().removesuffix("\n") for pre in tree.iter("pre")]


def rows(table):
    return [[" ".join(cell.text_content().split()) for cell in row] for row in table.iter("tr")]

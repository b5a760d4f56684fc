"""Decodes an HTML file for `webpage`, which reads it."""

from codecs import BOM_UTF8

from crawler.extract.page import Page
from crawler.extract.readers.file import File
from crawler.extract.readers.openapi import viewers
from crawler.extract.readers.webpage import read_html


def read(file: File) -> Page:
    html = _as_utf8(file)
    page = read_html(html, file.url, file.content_selector, file.exclude_selectors, file.with_links)
    if file.with_links:
        viewers.add_specs(page, html, file.url)
    return page


def _as_utf8(file: File) -> bytes:
    """Most bodies are sound UTF-8 already, and need not be encoded again."""
    encoding, text = file.decoded
    if encoding == "utf-8" and "\N{REPLACEMENT CHARACTER}" not in text:
        return file.body.removeprefix(BOM_UTF8)
    return text.encode(errors="replace")

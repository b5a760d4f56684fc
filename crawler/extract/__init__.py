"""Turns the bytes of a page or a file into its title, Markdown, links and metadata."""

from crawler.extract.html.selectors import check_selector
from crawler.extract.page import Page, Unreadable
from crawler.extract.readers.file import NotADocument, NoText, file_name
from crawler.extract.readers.formats import LARGE_BYTES, MAX_BYTES, extract, is_readable

# Raise this whenever the same bytes give another Page, so that recrawls extract again.
VERSION = 2

__all__ = [
    "LARGE_BYTES",
    "MAX_BYTES",
    "VERSION",
    "NoText",
    "NotADocument",
    "Page",
    "Unreadable",
    "check_selector",
    "extract",
    "file_name",
    "is_readable",
]

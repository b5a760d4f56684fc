"""Turns the bytes of a page into its title, Markdown, links and metadata."""

from crawler.extract.formats import MAX_BYTES, extract, is_readable
from crawler.extract.page import Page, Unreadable
from crawler.extract.selectors import check_selector

# Raise this whenever the same bytes give another Page, so that recrawls extract again.
VERSION = 1

__all__ = ["MAX_BYTES", "VERSION", "Page", "Unreadable", "check_selector", "extract", "is_readable"]

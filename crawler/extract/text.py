"""Reads plain text and Markdown files."""

import re

from crawler.extract.escaping import paragraph_from_text
from crawler.extract.metadata import clean
from crawler.extract.page import Page


def read_plain_text(text: str) -> Page:
    paragraphs = [part for part in re.split(r"\n\s*\n", text.strip()) if part]
    return Page(
        title=clean(text.strip().partition("\n")[0][:200]),
        markdown="\n\n".join(map(paragraph_from_text, paragraphs)),
    )


def read_markdown(text: str, url: str) -> Page:
    heading = re.search(r"^# +(.+)", text, re.M)
    return Page(title=clean(heading[1]) if heading else "", markdown=text.strip())

"""Decides what kind of file a body is, and hands it to the reader for that kind."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence

from w3lib.encoding import html_to_unicode

from crawler.extract.page import Page, Unreadable
from crawler.extract.readers.text import read_markdown, read_plain_text
from crawler.extract.readers.webpage import read_html

MAX_BYTES = 50 * 1024 * 1024

HTML, PDF, PLAIN, MARKDOWN = "text/html", "application/pdf", "text/plain", "text/markdown"
UNKNOWN = ""
KINDS = {
    HTML: HTML,
    "application/xhtml+xml": HTML,
    PDF: PDF,
    "application/x-pdf": PDF,
    PLAIN: PLAIN,
    MARKDOWN: MARKDOWN,
    "text/x-markdown": MARKDOWN,
    "": UNKNOWN,
    "application/octet-stream": UNKNOWN,
    "binary/octet-stream": UNKNOWN,
}

_WHOLE_PAGE = re.compile(r"\s*<(!doctype\s+html|html|head|body)[\s>]", re.I)
_PROLOGUE = re.compile(r"(\s*(<\?xml[^>]*>|<!--.*?-->))*", re.S)
_TAG = re.compile(r"\s*<[a-z!]", re.I)
# The control characters that no text has, as in the WHATWG's MIME sniffing standard.
_BINARY = re.compile(r"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


def is_readable(content_type: str) -> bool:
    """Might a response with this Content-Type header be a document?"""
    return _media_type(content_type) in KINDS


def extract(
    body: bytes,
    url: str,
    content_type: str = "",
    *,
    content_selector: str = "",
    exclude_selectors: Sequence[str] = (),
    with_links: bool = True,
) -> Page:
    """Read an HTML, PDF, Markdown or plain text body, or raise Unreadable.

    A caller that follows no links can save the time of listing them with `with_links=False`.
    """
    if len(body) > MAX_BYTES:
        raise Unreadable(f"The page is larger than {MAX_BYTES // 1024**2} MB.")
    if body[:1024].lstrip().startswith(b"%PDF-"):
        from crawler.extract.readers.pdf import read_pdf

        kind, page = PDF, read_pdf(body)
    else:
        encoding, text = html_to_unicode(content_type, body)
        kind = _kind_of_text(text[:1500], url, _media_type(content_type))
        if kind == HTML:
            html = _as_utf8(body, encoding, text)
            page = read_html(html, url, content_selector, exclude_selectors, with_links)
        elif kind == MARKDOWN:
            page = read_markdown(text, url)
        else:
            page = read_plain_text(text)
    page.metadata["content_type"] = kind
    return page


def _as_utf8(body: bytes, encoding: str, text: str) -> bytes:
    """Most bodies are sound UTF-8 already, and need not be encoded again."""
    if encoding == "utf-8" and "\N{REPLACEMENT CHARACTER}" not in text:
        return body.removeprefix(BOM_UTF8)
    return text.encode(errors="replace")


def _media_type(content_type: str) -> str:
    return re.split("[;,]", content_type)[0].strip().lower()


def _kind_of_text(start: str, url: str, media_type: str) -> str:
    """Servers mislabel files, so the start of the text and the URL have a say too."""
    if len(_BINARY.findall(start)) > 2 + len(start) // 100:
        raise Unreadable("The content is binary data, not a page.")
    if media_type not in KINDS:
        raise Unreadable(f"The content is {media_type}, not HTML, PDF, Markdown or plain text.")
    label = KINDS[media_type]
    if label in (HTML, MARKDOWN):
        return label
    start = _PROLOGUE.sub("", start, count=1)
    path = re.split("[?#]", url)[0].lower()
    if _WHOLE_PAGE.match(start):
        return HTML
    if label == PDF:
        raise Unreadable("The content is labelled as a PDF but is not one.")
    if path.endswith((".md", ".markdown")):
        return MARKDOWN
    if path.endswith((".html", ".htm", ".xhtml")) or (label == UNKNOWN and _TAG.match(start)):
        return HTML
    return PLAIN

"""Reads a PDF: its layout with liteparse, checked against its text layer from PDFium."""

import re
from collections.abc import Iterator
from contextlib import closing

import pypdfium2
from liteparse import LiteParse, ParseError
from liteparse.types import ParsedPage

from crawler.extract.html.metadata import clean
from crawler.extract.page import Page, Unreadable
from crawler.extract.readers.archive import real_title
from crawler.extract.readers.file import File, NoText
from crawler.extract.readers.pdf import blocks, margins
from crawler.extract.readers.pdf.text_layer import TextLayer
from crawler.extract.readers.text import markdown_page, title_from_text

MAX_PAGES = 5000
# Laying out more would pass the time limit.
MAX_LAID_OUT_PAGES = 1500
PAGES_AT_ONCE = 100

_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")


def read(file: File) -> Page:
    layer, fields = _open(file)
    if len(layer.pages) > MAX_LAID_OUT_PAGES:
        return _page(file, layer.as_markdown(), fields)
    try:
        return _page(file, list(_laid_out(file.body, layer)), fields)
    except ParseError:
        return _page(file, layer.as_markdown(), fields)


def read_text_layer(file: File) -> Page:
    """For a PDF whose layout takes too much memory or time."""
    layer, fields = _open(file)
    return _page(file, layer.as_markdown(), fields)


def _open(file: File) -> tuple[TextLayer, dict[str, str]]:
    if b"%PDF-" not in file.body[:1024]:
        raise Unreadable("The content is labelled as a PDF but is not one.")
    try:
        with closing(pypdfium2.PdfDocument(file.body)) as pdf:
            if len(pdf) > MAX_PAGES:
                raise Unreadable(f"The PDF has more than {MAX_PAGES:,} pages.")
            info, texts = pdf.get_metadata_dict(), list(map(_text, pdf))
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise Unreadable("The PDF is encrypted and needs a password.") from error
        raise Unreadable("The PDF is cut off or damaged, and cannot be read.") from error
    if not any(texts):
        raise NoText("The PDF has no text; it may be a scan.")
    return TextLayer(texts), {
        "title": real_title(clean(info["Title"])),
        "description": clean(info["Subject"]),
        "author": clean(info["Author"]),
        "published": _date(info["CreationDate"]),
        "modified": _date(info["ModDate"]),
    }


def _text(page: pypdfium2.PdfPage) -> str:
    with closing(page), closing(page.get_textpage()) as text_page:
        return str(text_page.get_text_bounded().replace("\0", "").strip())


def _date(value: str) -> str:
    date = _DATE.match(value)
    return "-".join(date.groups()) if date else ""


def _laid_out(body: bytes, layer: TextLayer) -> Iterator[str]:
    """The Markdown of each page."""
    parser = LiteParse(
        ocr_enabled=False,
        quiet=True,
        max_pages=MAX_PAGES,
        output_format="markdown",
        extract_blocks=True,
        image_mode="off",
        # Its own test misses many headers, and takes some lines of the text for headers.
        keep_headers_footers=True,
    )
    running = margins.RunningLines()
    for batch in parser.parse_batches(body, PAGES_AT_ONCE):
        pages: list[ParsedPage] = batch.result.pages
        running.learn(pages)
        for page in pages:
            dropped = running.items_on(page)
            markdown = blocks.to_markdown(page, dropped)
            left_out = " ".join(page.text_items[index].text for index in sorted(dropped))
            yield layer.mend(page.page_num - 1, markdown, left_out)


def _page(file: File, pages: list[str], fields: dict[str, str]) -> Page:
    anchors, line = [], 0
    for number, markdown in enumerate(pages, 1):
        if markdown:
            anchors.append((line, f"page={number}"))
            line += markdown.count("\n") + 2
    markdown = "\n\n".join(filter(None, pages))
    page = markdown_page(markdown, file.url, fields)
    page.title = fields["title"] or title_from_text(next(filter(None, pages), ""))
    page.anchors = anchors
    return page

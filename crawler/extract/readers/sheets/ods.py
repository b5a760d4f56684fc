"""Reads an OpenDocument workbook a row at a time, so that a large one fits in memory."""

import zipfile
from collections.abc import Iterator
from itertools import repeat

from lxml import etree

from crawler.extract.html.tree import Element
from crawler.extract.page import Page
from crawler.extract.readers.archive import open_archive
from crawler.extract.readers.file import File
from crawler.extract.readers.sheets.layout import Sheet, workbook_page

MAX_COLUMNS = 16_384  # As in Excel and LibreOffice.

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"


def read(file: File) -> Page:
    archive = open_archive(file)
    return workbook_page(file, archive, _sheets(archive))


def _sheets(archive: zipfile.ZipFile) -> Iterator[Sheet]:
    tags = (f"{_STYLE}table-properties", f"{_TABLE}table", f"{_TABLE}table-row")
    content = archive.open("content.xml")
    events = etree.iterparse(content, ("start", "end"), tag=tags, resolve_entities=False)
    hidden_styles = set()
    for event, element in events:
        if element.get(f"{_TABLE}display") == "false":
            hidden_styles.add(element.xpath("string(../@*[local-name() = 'name'])"))
        elif event == "start" and element.tag == f"{_TABLE}table":
            rows = _rows(events)
            if element.get(f"{_TABLE}style-name") not in hidden_styles:
                yield element.get(f"{_TABLE}name", ""), rows
            for _ in rows:  # A hidden sheet's rows must be cleared from memory too.
                pass


def _rows(events: Iterator[tuple[str, Element]]) -> Iterator[list[str]]:
    """Takes the events up to the end of one sheet."""
    for event, element in events:
        if event == "start":
            continue
        if element.tag == f"{_TABLE}table":
            return
        cells: list[str] = []
        column = 0
        for cell in element:
            count = min(int(cell.get(f"{_TABLE}number-columns-repeated", 1)), MAX_COLUMNS - column)
            if len(cell) and (text := "\n".join(map(_text, cell.iterchildren(f"{_TEXT}p")))):
                cells += [""] * (column - len(cells)) + [text] * count
            column += count
        if cells:
            yield from repeat(cells, int(element.get(f"{_TABLE}number-rows-repeated", 1)))
        element.clear()


def _text(paragraph: Element) -> str:
    """An ods cell holds its value as it is shown."""
    if not len(paragraph):
        return paragraph.text or ""
    for space in paragraph.iter(f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break"):
        space.text = " "
    return "".join(paragraph.itertext())

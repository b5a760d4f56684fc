"""Reads xlsx and ods workbooks, a row at a time, so that large ones fit in memory."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from itertools import repeat

from lxml import etree

from crawler.extract.html.tree import Element
from crawler.extract.page import Page
from crawler.extract.readers import tables
from crawler.extract.readers.archive import open_archive, properties
from crawler.extract.readers.file import File
from crawler.extract.readers.sheets.layout import MAX_ROWS, sheet_to_markdown, too_many_rows
from crawler.extract.readers.sheets.number_formats import shown

MAX_COLUMNS = 16_384  # As in Excel and LibreOffice.

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"

Sheet = tuple[str, Iterable[list[str]]]


def read_xlsx(file: File) -> Page:
    archive = open_archive(file)
    _refuse_long_sheets(archive)
    return _page(file, archive, _xlsx_sheets(file))


def read_ods(file: File) -> Page:
    archive = open_archive(file)
    return _page(file, archive, _ods_sheets(archive))


def _page(file: File, archive: zipfile.ZipFile, sheets: Iterable[Sheet]) -> Page:
    sections = (
        f"## {tables.cell(name)}\n\n{markdown}"
        for name, rows in sheets
        if (markdown := sheet_to_markdown(rows))
    )
    metadata = properties(archive)
    return Page(metadata.pop("title", file.name), "\n\n".join(sections), metadata=metadata)


def _refuse_long_sheets(archive: zipfile.ZipFile) -> None:
    """Counting the rows that have values is a hundred times quicker than reading them."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as xml:
                chunks = iter(lambda: xml.read(2**20), b"")
                if sum(chunk.count(b"</c></row>") for chunk in chunks) > MAX_ROWS:
                    raise too_many_rows()


def _xlsx_sheets(file: File) -> Iterator[Sheet]:
    import openpyxl

    stream = io.BytesIO(file.body)
    book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs declare A1:A1.
            rows = (
                ["" if c.value is None else shown(c.value, c.number_format) for c in row]
                for row in sheet.iter_rows()
            )
            yield sheet.title, rows


def _ods_sheets(archive: zipfile.ZipFile) -> Iterator[Sheet]:
    tags = (f"{_STYLE}table-properties", f"{_TABLE}table", f"{_TABLE}table-row")
    content = archive.open("content.xml")
    events = etree.iterparse(content, ("start", "end"), tag=tags, resolve_entities=False)
    hidden_styles = set()
    for event, element in events:
        if element.get(f"{_TABLE}display") == "false":
            hidden_styles.add(element.xpath("string(../@*[local-name() = 'name'])"))
        elif event == "start" and element.tag == f"{_TABLE}table":
            rows = _ods_rows(events)
            if element.get(f"{_TABLE}style-name") not in hidden_styles:
                yield element.get(f"{_TABLE}name", ""), rows
            for _ in rows:  # A hidden sheet's rows must be cleared from memory too.
                pass


def _ods_rows(events: Iterator[tuple[str, Element]]) -> Iterator[list[str]]:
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
            if len(cell) and (text := "\n".join(map(_ods_text, cell.iterchildren(f"{_TEXT}p")))):
                cells += [""] * (column - len(cells)) + [text] * count
            column += count
        if cells:
            yield from repeat(cells, int(element.get(f"{_TABLE}number-rows-repeated", 1)))
        element.clear()


def _ods_text(paragraph: Element) -> str:
    """An ods cell holds its value as it is shown."""
    if not len(paragraph):
        return paragraph.text or ""
    for space in paragraph.iter(f"{_TEXT}s", f"{_TEXT}tab", f"{_TEXT}line-break"):
        space.text = " "
    return "".join(paragraph.itertext())

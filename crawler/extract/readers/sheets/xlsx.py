"""Reads an Excel workbook a row at a time, so that a large one fits in memory.

openpyxl takes four times as long, and the faster libraries lose number formats or hold the whole
sheet in memory.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache, reduce

from lxml import etree

from crawler.extract.html.tree import Element
from crawler.extract.page import Page
from crawler.extract.readers.archive import open_archive, parse_xml
from crawler.extract.readers.file import File
from crawler.extract.readers.sheets import layout, number_formats

_ESCAPED_CHARACTER = re.compile(r"_x([0-9A-Fa-f]{4})_")
_DAYS_FROM_1900_TO_1904 = 1462


def read(file: File) -> Page:
    archive = open_archive(file)
    return layout.workbook_page(file, archive, Workbook(archive).sheets())


class Workbook:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.root = parse_xml(archive.read("xl/workbook.xml"))
        self.parts = {}  # By their id, and by the last word of their type.
        for link in parse_xml(archive.read("xl/_rels/workbook.xml.rels")).iter("{*}Relationship"):
            path = posixpath.normpath(posixpath.join("/xl", link.get("Target", ""))).lstrip("/")
            kind = link.get("Type", "").rpartition("/")[2]
            self.parts[link.get("Id", "")] = self.parts[kind] = path
        settings = self.root.find("{*}workbookPr")
        is_1904 = settings is not None and settings.get("date1904") in ("1", "true")
        self.first_day = _DAYS_FROM_1900_TO_1904 if is_1904 else 0
        self.formats = self._formats()
        self.strings: list[str] = []

    def sheets(self) -> Iterator[layout.Sheet]:
        shown = [
            s for s in self.root.iterfind("{*}sheets/*") if s.get("state") in (None, "visible")
        ]
        parts = [self.parts[s.xpath("string(@*[local-name() = 'id'])")] for s in shown]
        for part in parts:
            self._refuse_if_long(part)
        if "sharedStrings" in self.parts:
            self.strings = list(map(_text, self._elements(self.parts["sharedStrings"], "si")))
        for sheet, part in zip(shown, parts, strict=True):
            yield sheet.get("name", ""), map(self._cells, self._elements(part, "row"))

    def _refuse_if_long(self, part: str) -> None:
        """Counting the rows that have values is a hundred times quicker than reading them."""
        with self.archive.open(part) as xml:
            chunks = iter(lambda: xml.read(2**20), b"")
            if sum(chunk.count(b"</c></row>") for chunk in chunks) > layout.MAX_ROWS:
                raise layout.too_many_rows()

    def _formats(self) -> dict[str | None, str]:
        """The number format of each style, by the style's index as a cell spells it."""
        if "styles" not in self.parts:
            return {}
        styles = parse_xml(self.archive.read(self.parts["styles"]))
        codes = dict(number_formats.BUILT_IN)
        for custom in styles.iterfind("{*}numFmts/*"):
            codes[int(custom.get("numFmtId", 0))] = custom.get("formatCode", "")
        used = (int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/*"))
        return {str(index): codes.get(number, "") for index, number in enumerate(used)}

    def _elements(self, part: str, tag: str) -> Iterator[Element]:
        with self.archive.open(part) as xml:
            for _, element in etree.iterparse(xml, tag=f"{{*}}{tag}", resolve_entities=False):
                yield element
                element.clear()
                if (parent := element.getparent()) is not None and parent[0] is not element:
                    del parent[0]

    def _cells(self, row: Element) -> list[str]:
        cells: list[str] = []
        column = -1
        for cell in row:
            place = cell.get("r")
            column = _column(place.rstrip("0123456789")) if place else column + 1
            if len(cell) and (text := self._value(cell)):
                if column > len(cells):
                    cells += [""] * (column - len(cells))
                cells.append(text)
        return cells

    def _value(self, cell: Element) -> str:
        """A formula gives the value that was saved with it."""
        kind, last = cell.get("t", "n"), cell[-1]
        if kind == "inlineStr":
            return _text(last)
        value = last.text if str(last.tag).endswith("}v") else cell.findtext("{*}v")
        if not value:
            return ""
        if kind == "s":
            return self.strings[int(value)]
        if kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        code = self.formats.get(cell.get("s"), "")
        if kind == "n":
            return number_formats.shown(float(value), code, self.first_day)
        if kind == "d" and code and "-" in value:
            return number_formats.shown_date(datetime.fromisoformat(value), code)
        return value


def _text(string: Element) -> str:
    """Whole or in runs, without the readings that Japanese text may carry."""
    if len(string) == 1 and not len(string[0]):
        text = string[0].text or ""
    else:
        text = "".join(string.xpath("(. | *[local-name() = 'r'])/*[local-name() = 't']/text()"))
    return (
        _ESCAPED_CHARACTER.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text
    )


@lru_cache(maxsize=1000)
def _column(letters: str) -> int:
    """A is 0, and AA is 26."""
    return reduce(lambda number, letter: 26 * number + ord(letter) - 64, letters[:3], 0) - 1

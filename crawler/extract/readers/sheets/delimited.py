"""Reads CSV and TSV files, as spreadsheets and people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from w3lib.encoding import html_to_unicode

from crawler.extract.page import Page
from crawler.extract.readers.file import File
from crawler.extract.readers.sheets.layout import sheet_to_markdown

# Commas come late, as they are also in the numbers and the prose that the others separate.
DELIMITERS = "\t;,|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]+')


def read(file: File) -> Page:
    text = html_to_unicode(file.content_type, file.body, auto_detect_fun=_encoding)[1]
    csv.field_size_limit(len(text) + 1)
    if hint := _EXCEL_HINT.match(text):
        delimiter, text = hint[1], text[hint.end() :]
    else:
        delimiter = max(DELIMITERS, key=lambda each: _even_rows(text[:50_000], each))
    return Page(file.name, sheet_to_markdown(_rows(text, delimiter)))


def _encoding(body: bytes) -> str:
    """Excel's plain "CSV" is in the Windows code page, and does not say so."""
    try:
        body.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    # StringIO would take four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _even_rows(sample: str, delimiter: str) -> int:
    """How many rows this delimiter cuts to the same width. csv.Sniffer fails on title rows."""
    widths = Counter(len(row) for row in islice(_rows(sample, delimiter), 100) if row)
    most = max((count for width, count in widths.items() if width > 1), default=0)
    # A mark that is in only a few lines is part of their text, unless it is a comma.
    return most if most >= widths[1] or delimiter == "," else -1

"""Lays a sheet's rows out as a Markdown table, the same whichever format they came from."""

import zipfile
from collections.abc import Iterable
from itertools import compress, count

from crawler.extract.markdown.escaping import escape_line_start, might_be_markup
from crawler.extract.page import Page, Unreadable
from crawler.extract.readers import tables
from crawler.extract.readers.archive import properties
from crawler.extract.readers.file import File
from crawler.extract.readers.tables import SEPARATOR

MAX_ROWS = 200_000

Sheet = tuple[str, Iterable[list[str]]]


def workbook_page(file: File, archive: zipfile.ZipFile, sheets: Iterable[Sheet]) -> Page:
    sections = (
        f"## {tables.cell(name)}\n\n{markdown}"
        for name, rows in sheets
        if (markdown := sheet_to_markdown(rows))
    )
    metadata = properties(archive)
    return Page(metadata.pop("title", file.name), "\n\n".join(sections), metadata=metadata)


def too_many_rows() -> Unreadable:
    return Unreadable(f"A sheet has more than {MAX_ROWS:,} rows.")


def sheet_to_markdown(rows: Iterable[list[str]]) -> str:
    """Empty rows and columns are left out, and titles above the header become paragraphs."""
    lines: list[str] = []  # A row as one string takes a sixth of the memory of its cells.
    used: set[int] = set()
    lone_cells: list[int] = []  # The column of each leading row that has only one cell.
    for cells in rows:
        line = SEPARATOR.join(cells)
        if not _is_plain(line, len(cells)):
            cells = [tables.cell(text).replace("|", "\\|") for text in cells]
            line = SEPARATOR.join(cells)
        if not any(cells):
            continue
        if len(lines) == MAX_ROWS:
            raise too_many_rows()
        lines.append(line)
        if not used and cells.count("") == len(cells) - 1:
            lone_cells += compress(count(), cells)
        else:
            used.update(compress(count(), cells))
    # A lone cell is a title, unless there is no wider row or it heads the second of two columns.
    titles = len(lone_cells) if used else 0
    if titles and len(used) == 2 and lone_cells[-1] == max(used):
        titles -= 1
    columns = sorted(used.union(lone_cells[titles:]))
    blocks = [escape_line_start("".join(line.split(SEPARATOR))) for line in lines[:titles]]
    del lines[:titles]
    if columns:
        last = len(columns) - 1
        for at, line in enumerate(lines):
            if columns[-1] != last or line.count(SEPARATOR) != last:
                cells = line.split(SEPARATOR)
                lines[at] = SEPARATOR.join(cells[c] if c < len(cells) else "" for c in columns)
        blocks.append(tables.from_lines(lines, len(columns)))
    return "\n\n".join(blocks)


def _is_plain(line: str, width: int) -> bool:
    """Whether a row can be written as it is. Most can, and this is quicker than cell by cell."""
    is_tidy = line.isprintable() and "  " not in line and line == line.strip()
    return is_tidy and line.count("|") == width - 1 and not might_be_markup(line)

"""Lays a sheet's rows out as a Markdown table, the same whichever format they came from."""

from collections.abc import Iterable

from crawler.extract.markdown.escaping import escape_line_start
from crawler.extract.page import Unreadable
from crawler.extract.readers import tables

MAX_ROWS = 200_000
# Rows are kept as one string each, which takes a sixth of the memory of a list of cells.
_SEPARATOR = "\n"


def too_many_rows() -> Unreadable:
    return Unreadable(f"A sheet has more than {MAX_ROWS:,} rows.")


def sheet_to_markdown(rows: Iterable[list[str]]) -> str:
    """Empty rows and columns are left out, and titles above the header become paragraphs."""
    kept: list[str] = []
    used: set[int] = set()
    lone_cells: list[int] = []  # The column of each leading row that has only one cell.
    for row in rows:
        cells = [text and tables.cell(text) for text in row]
        filled = [column for column, text in enumerate(cells) if text]
        if not filled:
            continue
        if len(kept) == MAX_ROWS:
            raise too_many_rows()
        if len(filled) == 1 and len(lone_cells) == len(kept):
            lone_cells += filled
        else:
            used.update(filled)
        kept.append(_SEPARATOR.join(cells[: filled[-1] + 1]))
    # A lone cell is a title, unless there is no wider row or it heads a later column.
    titles = len(lone_cells) if used else 0
    if titles and lone_cells[-1] > min(used) and len(used) == 2:
        titles -= 1
    columns = sorted(used.union(lone_cells[titles:]))
    blocks = [escape_line_start(row.strip(_SEPARATOR)) for row in kept[:titles]]
    if columns:
        split = (row.split(_SEPARATOR) for row in kept[titles:])
        body = ([cells[c] for c in columns if c < len(cells)] for cells in split)
        blocks.append(tables.table(body, len(columns)))
    return "\n\n".join(blocks)

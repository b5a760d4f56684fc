"""Tells data tables from layout, and lays their cells out on a grid."""

import re
from collections.abc import Callable

from crawler.extract.tree import Element

Grid = list[list[Element | None]]

# Spans can ask for a grid out of all proportion to the page.
MAX_SLOTS_PER_CELL = 50

_NUMBER = re.compile(r"\s*(\d{1,5})")


def data_grid(table: Element) -> Grid | None:
    """Each cell in its row and column, or None if the table only arranges the page."""
    if table.get("role") in ("presentation", "none"):
        return None
    if next(table.iterdescendants("table"), None) is not None:
        return None
    rows = [cells for row in table.iter("tr") if (cells := list(row.iterchildren("td", "th")))]
    if not rows:
        return None
    if next(table.iter("th"), None) is None and (len(rows) < 2 or max(map(len, rows)) < 2):
        return None
    return _place(rows)


def _place(rows: list[list[Element]]) -> Grid | None:
    max_width = MAX_SLOTS_PER_CELL * sum(map(len, rows)) // len(rows)
    grid: Grid = []
    taken_until: dict[int, int] = {}  # column: the first row that a rowspan leaves free
    for number, cells in enumerate(rows):
        row: list[Element | None] = []
        for cell in cells:
            while taken_until.get(len(row), 0) > number:
                row.append(None)
            width, height = _span(cell, "colspan") or 1, _span(cell, "rowspan") or len(rows)
            if len(row) > max_width:
                return None
            if height > 1:
                taken_until.update(
                    dict.fromkeys(range(len(row), len(row) + width), number + height)
                )
            row += [cell] + [None] * (min(width, max_width) - 1)
        grid.append(row)
    return grid


def _span(cell: Element, name: str) -> int:
    value = cell.get(name)
    number = _NUMBER.match(value) if value else None
    return int(number[1]) if number else 1


def pipe_table(grid: Grid, write_cell: Callable[[Element], str]) -> str:
    rows = [
        ["" if cell is None else write_cell(cell).replace("|", "\\|") for cell in row]
        for row in grid
    ]
    width = max(map(len, rows))
    if any(cell is not None and cell.tag != "th" for cell in grid[0]):
        rows.insert(0, [])
    rows.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in rows)

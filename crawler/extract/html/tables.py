"""Tells data tables from layout, and puts each cell in its row and column."""

from collections.abc import Callable
from dataclasses import dataclass

from crawler.extract.html.tree import HEADINGS, Element, has, integer, text_of

# Spans can ask for a grid out of all proportion to the page.
MAX_SLOTS_PER_CELL = 50
MAX_EMPTY_SLOTS = 500_000
# Without headers, a cell with more text than this is a column of the page.
MAX_CELL_LENGTH = 1500

_GROUPS = ("thead", "tbody", "tfoot", "form")
_NOT_SHOWN = ("colgroup", "col", "script", "style", "input", "template")


@dataclass
class Table:
    captions: list[Element]
    # None stands where a cell from the left or above spans.
    grid: list[list[Element | None]]
    has_header: bool

    def to_markdown(self, write_cell: Callable[[Element], str]) -> str:
        rows = [["" if cell is None else write_cell(cell) for cell in row] for row in self.grid]
        if not any(map(any, rows)):
            return ""
        width = max(map(len, rows))
        if not self.has_header:
            rows.insert(0, [])
        rows.insert(1, ["---"] * width)
        return "\n".join(f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in rows)


def data_table(table: Element) -> Table | None:
    """Return None for a table that only arranges the page: its cells are written in turn."""
    if table.get("role") in ("presentation", "none"):
        return None
    parts = _rows_and_captions(table)
    if parts is None:
        return None
    groups, captions = parts
    rows = [row for group in groups for row in group]
    if not rows:
        return None
    parent = rows[0][0].getparent()
    has_header = all(cell.tag == "th" or not text_of(cell).strip() for cell in rows[0]) or (
        parent is not None and next(parent.iterancestors("thead"), None) is not None
    )
    if _is_layout(table, rows, has_header):
        return None
    cells = sum(map(len, rows))
    slots = min(MAX_SLOTS_PER_CELL * cells, 2 * cells + MAX_EMPTY_SLOTS)
    grid = _place(groups, max_width=slots // len(rows))
    return None if grid is None else Table(captions, grid, has_header)


def icon_names(cell: Element) -> str:
    """What the icons in a cell without text stand for, such as "Yes"."""
    icons = (e for e in cell.iter("svg", "i", "span", "img") if e.get("aria-hidden") != "true")
    names = (icon.get("aria-label") or icon.get("title") for icon in icons)
    return " ".join(dict.fromkeys(filter(None, names)))


def _rows_and_captions(table: Element) -> tuple[list[list[list[Element]]], list[Element]] | None:
    """The rows of each group in the order shown, or None if there is content outside cells."""
    groups: dict[Element, list[list[Element]]] = {}
    captions = []
    pending = [table]
    while pending:
        element = pending.pop()
        if element is not table and (element.tail or "").strip():
            return None
        if element.tag == "caption":
            captions.append(element)
        elif element is table or element.tag == "tr" or element.tag in _GROUPS:
            if (element.text or "").strip():
                return None
            cells = list(element.iterchildren("td", "th"))
            if any(cell.tail and not cell.tail.isspace() for cell in cells):
                return None
            if cells:
                parent = element.getparent()
                groups.setdefault(table if parent is None else parent, []).append(cells)
            if len(cells) < len(element):
                pending += (child for child in reversed(element) if child.tag not in ("td", "th"))
        elif element.tag not in _NOT_SHOWN and (len(element) or element.text):
            return None
    order = sorted(groups, key=lambda group: (group.tag != "thead", group.tag == "tfoot"))
    return [groups[group] for group in order], captions


def _is_layout(table: Element, rows: list[list[Element]], has_header: bool) -> bool:
    if has(table, "table"):
        return not (has_header and len(rows) > 1 and _holds_only_plain_tables(table))
    if has_header or has(table, "th"):
        return False
    if len(rows) < 2 or max(map(len, rows)) < 2:
        return len(rows[0]) < 2 or has(table, "p", "div", "ul", "ol", "dl", "pre", "br", *HEADINGS)
    return has(table, "h1", "h2", "h3", "nav") or any(
        len(cell) > 2 and len(text_of(cell)) > MAX_CELL_LENGTH for row in rows for cell in row
    )


def _holds_only_plain_tables(table: Element) -> bool:
    return not any(has(inner, "table", "h1", "h2") for inner in table.iterdescendants("table"))


def _place(groups: list[list[list[Element]]], max_width: int) -> list[list[Element | None]] | None:
    grid = []
    for rows in groups:
        taken_until: dict[int, int] = {}  # for a column, the first row that a rowspan leaves free
        for number, cells in enumerate(rows):
            row: list[Element | None] = []
            for cell in cells:
                while taken_until and taken_until.get(len(row), 0) > number:
                    row.append(None)
                if len(row) > max_width:
                    return None
                column = len(row)
                row.append(cell)
                if cell.keys():
                    row += [None] * (min(integer(cell, "colspan", 1), max_width) - 1)
                    height = integer(cell, "rowspan", 1) or len(rows)
                    if height > 1:
                        taken_until |= dict.fromkeys(range(column, len(row)), number + height)
            while row[-1] is None:  # colspan="100" is a common way to say "all"
                row.pop()
            grid.append(row)
    return grid

"""Writes rows of text as a Markdown table."""

from collections.abc import Iterable, Sequence

from crawler.extract.markdown.escaping import escape

SEPARATOR = " | "


def cell(text: str) -> str:
    """Plain text as Markdown that fits on one line."""
    if text.isalnum():
        return text
    lines = (" ".join(line.split()) for line in text.strip().splitlines())
    return "<br>".join(map(escape, lines))


def table(rows: Iterable[Sequence[str]], width: int) -> str:
    """The cells are Markdown already. The first row is the header."""
    padded = (
        [text.replace("|", "\\|") for text in row] + [""] * (width - len(row)) for row in rows
    )
    return from_lines(list(map(SEPARATOR.join, padded)), width)


def from_lines(lines: list[str], width: int) -> str:
    """Each line is a row's cells, joined by `SEPARATOR`."""
    body = " |\n| ".join([lines[0], SEPARATOR.join(["---"] * width), *lines[1:]])
    return f"| {body} |"

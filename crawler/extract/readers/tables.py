"""Writes rows of text as a Markdown table."""

from collections.abc import Iterable, Sequence

from crawler.extract.markdown.escaping import escape


def cell(text: str) -> str:
    """Plain text as Markdown that fits on one line."""
    if text.isalnum():
        return text
    lines = (" ".join(line.split()) for line in text.strip().splitlines())
    return "<br>".join(map(escape, lines))


def table(rows: Iterable[Sequence[str]], width: int) -> str:
    """The cells are Markdown already. The first row is the header."""
    lines = []
    for row in rows:
        cells = [text.replace("|", "\\|") for text in row] + [""] * (width - len(row))
        lines.append(f"| {' | '.join(cells)} |")
    lines.insert(1, "|" + " --- |" * width)
    return "\n".join(lines)

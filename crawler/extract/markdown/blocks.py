"""Stacks finished blocks into a document, inside their lists and quotes."""

import re

from crawler.extract.markdown.escaping import escape, escape_line_start, fenced

# Renderers drop what is nested much deeper, so further levels are written at this one.
MAX_NESTING = 8

_NEXT_ITEM = re.compile(r'(?<=</li>)(?:</ul><ul>|</ol><ol start="\d+">)(?=<li>)')


class Blocks:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.tight = False  # no blank line before the next block
        self._widths: list[int] = []  # of the indent outside each open list item or quote
        self._indent = ""
        self._lead = ""  # the indent, with the list markers that are still to be written
        self._gap = ""  # as much of the indent as the last block and the next have in common
        self._ids: dict[str, int] = {}  # how many pieces had been written before each

    def markdown(self) -> str:
        return "".join(self.pieces[1:])

    def anchors(self) -> list[tuple[int, str]]:
        """The line of the block that follows each id."""
        anchors, line, counted = [], 0, 1
        for name, written in self._ids.items():
            if written < len(self.pieces):
                line += "".join(self.pieces[counted : written + 1]).count("\n")
                counted = written + 1
                anchors.append((line, name))
        return anchors

    def add_ids(self, ids: list[str]) -> None:
        """Names the next block. As in a browser, the first use of an id counts."""
        for name in ids:
            self._ids.setdefault(name, len(self.pieces))

    def add(self, block: str) -> None:
        gap = "\n" if self.tight else f"\n{self._gap.rstrip()}\n"
        if self._indent:
            block = self._lead + block.replace("\n", "\n" + self._indent)
        self.pieces += gap, block
        self._lead = self._gap = self._indent
        self.tight = False

    def add_paragraph(self, text: str) -> None:
        if "\n" not in text:
            self.add(escape_line_start(text))
        else:
            lines = text.split("\n")
            # A backslash, unlike two spaces, also breaks a line that has nothing on it.
            ended = [escape_line_start(line) + "  " if line else "\\" for line in lines]
            self.add("\n".join(ended).rstrip())

    def add_heading(self, level: int, text: str) -> None:
        if text[-1] == "#":
            text = text[:-1] + "\\#"
        self.add(" ".join(["#" * level, *text.split()]))

    def add_code(self, code: str, language: str) -> None:
        self.add(fenced(code, language))

    def add_rule(self) -> None:
        if self.pieces and self._lead == self._indent and self.pieces[-1] != "---":
            self.tight = False
            self.add("---")

    def enter(self, marker: str) -> None:
        """Start a quote ("> ") or a list item ("- ", "1. ")."""
        self._widths.append(len(self._indent))
        if len(self._widths) <= MAX_NESTING:
            self._lead += marker
            self._indent += marker if marker == "> " else " " * len(marker)
        else:
            self.tight = False

    def leave(self) -> None:
        width = self._widths.pop()
        self._indent = self._indent[:width]
        self._lead = self._lead[:width]
        self._gap = self._gap[:width]
        self.tight = False


class CellBlocks(Blocks):
    """The same for a table cell, where everything has to go on one line, so lists are HTML."""

    def __init__(self) -> None:
        super().__init__()
        self._closings: list[str] = []
        self._after_text = False

    def markdown(self) -> str:
        return _NEXT_ITEM.sub("", "".join(self.pieces)).replace("|", "\\|")

    def add(self, block: str) -> None:
        self.pieces.append("<br>" + block if self._after_text else block)
        self._after_text = True

    def enter(self, marker: str) -> None:
        if marker[0].isdigit():
            self._add_tags(f'<ol start="{marker[:-2]}"><li>')
            self._closings.append("</li></ol>")
        elif marker[0] in "-*":
            self._add_tags("<ul><li>")
            self._closings.append("</li></ul>")
        else:
            self._closings.append("")

    def leave(self) -> None:
        if closing := self._closings.pop():
            self._add_tags(closing)

    def _add_tags(self, tags: str) -> None:
        self.pieces.append(tags)
        self._after_text = False

    def add_paragraph(self, text: str) -> None:
        self.add(text.replace("\n", "<br>"))

    def add_heading(self, level: int, text: str) -> None:
        self.add_paragraph(text)

    def add_code(self, code: str, language: str) -> None:
        # Only HTML can keep lines and indents in a cell. Markdown still applies inside it.
        code = re.sub("[\n\r]", "&#10;", escape(code))
        self.add(f"<pre><code>{code}</code></pre>")

    def add_rule(self) -> None:
        pass

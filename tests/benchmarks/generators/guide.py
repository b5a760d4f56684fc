"""One page with every feature, which each generator builds from its own dialect of Markdown."""

from collections.abc import Callable
from dataclasses import dataclass
from textwrap import indent

PLAIN = 'def moor(boat):\n    if boat.draft < 2 and "<b>" not in boat.name:\n\n        return 7'
TITLED = "region: north-quay\nberths:\n  - 12\n  - 14"
NUMBERED = "const tide = rise(3)\n\nconsole.log(tide)\n42"
DIFF = " export default {\n-  buoy: 'red',\n+  buoy: 'green',\n }"
MARKED = "let depth = 4\nlet speed = 5\nlet course = 6"
SHELL = "harbour open --gate west\nharbour status"
DIAGRAM = "graph LR\n  A[Sea] --> B{Lock}"
TEXT_TABS = {
    "Linux": "Fetch the tarball from the mirror.",
    "macOS": "Drag the bundle into place.",
    "Windows": "Not supported on this system.",
}
CODE_TABS = {"npm": "npm install harbour", "yarn": "yarn add harbour"}
TABLE = [
    ["Flag", "Default", "Meaning"],
    ["`--gate`", "west", "Which gate opens"],
    ["`--pilot`", "", "Ask for a **pilot**"],
    ["`--mode`", "fast", "Either fast or slow"],
]
INLINE_TEX = r"h_{t} = \alpha_1 * x_1 + \beta_2 * x_2"
DISPLAY_TEX = r"\bar{x} = \frac{1}{n} \sum_{i=1}^{n} x_i"
NOTE = "The channel shifts after every storm."


def fence(code, info=""):
    return f"```{info}\n{code}\n```"


def commented_diff(removed, added):
    """The diff as Shiki takes it, with a comment on each changed line."""
    comments = {"-": removed, "+": added, " ": ""}
    return "\n".join(line[1:] + comments[line[0]] for line in DIFF.split("\n"))


def nested(opening, body):
    return f"{opening}\n\n{indent(body, '    ')}"


@dataclass
class Dialect:
    """How a generator spells each feature. An empty one is a feature that it lacks."""

    head: str = "# Entering the harbour"
    titled: str = ""
    numbered: str = ""
    marked: str = ""
    diff: str = fence(DIFF, "diff")
    diagram: str = fence(DIAGRAM, "mermaid")
    note: str = f"> {NOTE}"
    formulas: str = f"The height is ${INLINE_TEX}$ at noon.\n\n$$\n{DISPLAY_TEX}\n$$"
    tasks: str = "- [x] Raise the flag\n- [ ] Pay the dues"
    footnote: str = "Dues are paid yearly.[^1]\n\n[^1]: Visitors pay by the night."
    tabs: Callable[[dict[str, str]], str] | None = None
    code_tabs: Callable[[dict[str, str]], str] | None = None
    extra: str = ""

    def source(self):
        rows = [TABLE[0], ["---"] * len(TABLE[0]), *TABLE[1:]]
        listings = {label: fence(code, "sh") for label, code in CODE_TABS.items()}
        code_tabs = self.code_tabs or self.tabs
        parts = [
            self.head,
            "The tide comes in *twice* a day, and `moor()` finds a berth in ~~one~~ two hours.",
            "## Installing",
            self.tabs and self.tabs(TEXT_TABS),
            "Then add the client.",
            code_tabs and code_tabs(listings),
            "## Mooring",
            fence(PLAIN, "python"),
            self.titled,
            self.numbered,
            self.marked,
            self.diff,
            self.diagram,
            self.note,
            "1. Call the office.\n2. Open the gate:\n\n" + indent(fence(SHELL, "sh"), "    "),
            "## Flags",
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            "### Heights",
            self.formulas,
            self.tasks,
            self.extra,
            self.footnote,
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

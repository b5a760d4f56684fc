"""Finds the TeX that MathML, KaTeX and MathJax pages keep beside a rendered formula."""

import re
from collections.abc import Callable
from itertools import islice

from crawler.extract.html.mathml import tex_of
from crawler.extract.html.tree import Element, is_within, squeeze

# Each formula becomes a <math> element with its source in this attribute.
TEX = "alttext"

_WRAPPER = re.compile(r"(?:^|\s)(?:katex|katex-display|mwe-math-element)(?:\s|$)")
_DELIMITED = re.compile(r"\\\((.+)\\\)|\\\[(.+)\\\]|(\\begin\{.+\})")
_FORMULA_CLASS = re.compile(r"(?:^|\s)(?:math|latex|tex|arithmatex)(?:\s|$)")
_LOOKS_LIKE_MARKUP = re.compile(r"<(?=\S)|\](?=\()")
_COMMENT = re.compile(r"(?<!\\)%.*\n")
# A formula in running text. Prices have dollar signs too, so single ones must hug their formula
# or hold a command. The bounds keep a text full of unclosed delimiters from taking long.
_IN_TEXT = re.compile(
    r"""\$\$ (?P<display>[^$]{1,4000}) \$\$
    | \\\[ (?P<bracketed>(?:(?!\\\[\s).){1,4000}?) \\\]
    | (?P<environment>\\begin\{(?P<name>\w{1,20}\*?)\} .{1,4000}? \\end\{(?P=name)\})
    | \\\( (?P<inline>(?:(?!\\\().){1,4000}?) \\\)
    | (?<!\\)\$ (?P<dollars>(?!\s)[^$]{1,1000}(?<![\s\\])
        | (?=[^$]{0,1000}\\\w)[^$]{1,1000}) \$(?!\d)
    """,
    re.S | re.X,
)


def mark_formulas(root: Element) -> None:
    for element in [e for e in root.iter("math", "script") if not is_within(e, "math")]:
        if element.tag == "math":
            _mark_mathml(element)
        elif (kind := element.get("type", "")).startswith("math/tex"):
            _mark(element, element.text or "", block="display" in kind)


def delimited_tex(element: Element) -> str:
    """The Markdown for an element such as <span class="math">\\(x\\)</span>, or else ""."""
    found = has_formula_class(element) and _DELIMITED.fullmatch(_one_line(element.text or ""))
    if not found:
        return ""
    return inline_tex(found[1]) if found[1] else display_tex(found[2] or found[3])


def escape_around_formulas(escape: Callable[[str], str], text: str) -> str:
    """For a page whose script typesets the TeX in its text, which must stay as it is."""
    pieces: list[str] = []
    end = 0
    for found in _IN_TEXT.finditer(text):
        kind = str(found.lastgroup)
        write = inline_tex if kind in ("inline", "dollars") else display_tex
        pieces += escape(text[end : found.start()]), write(found[kind])
        end = found.end()
    return "".join(pieces) + escape(text[end:])


def _mark_mathml(math: Element) -> None:
    sources = (note.text for note in math.iter("annotation") if "tex" in note.get("encoding", ""))
    tex = next(sources, None) or math.get(TEX) or math.get("data-latex") or tex_of(math)
    if not tex:
        return
    # The wrapper also holds the same formula drawn in HTML or as an image.
    wrappers = [
        ancestor
        for ancestor in islice(math.iterancestors(), 3)
        if ancestor.tag == "mjx-container" or _WRAPPER.search(ancestor.get("class", ""))
    ]
    _mark(wrappers[-1] if wrappers else math, tex, block=math.get("display") == "block")


def _mark(element: Element, tex: str, *, block: bool) -> None:
    tex = "".join(filter(str.isprintable, _one_line(tex)))
    element.clear(keep_tail=True)
    element.tag = "math"
    element.text = tex
    element.attrib.update({TEX: tex, "display": "block" if block else "inline"})


def has_formula_class(element: Element) -> bool:
    return bool(_FORMULA_CLASS.search(element.get("class", "")))


def display_tex(tex: str) -> str:
    return f"${inline_tex(tex)}$"


def inline_tex(tex: str) -> str:
    # TeX ignores the added spaces. They keep a formula from being read as a tag or a link.
    tex = _LOOKS_LIKE_MARKUP.sub(r"\g<0> ", _one_line(tex))
    if tex.startswith("$"):
        tex = tex.strip("$")
    return "$" + tex.replace("`", "'") + "$"


def _one_line(tex: str) -> str:
    """A comment ends with its line, so it must go before the lines are joined."""
    return squeeze(_COMMENT.sub(" ", tex))

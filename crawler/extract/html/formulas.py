"""Finds the TeX that MathML, KaTeX and MathJax pages keep beside a rendered formula."""

import re
from itertools import islice

from crawler.extract.html.tree import Element, squeeze

# Each formula becomes a <math> element with its source in this attribute.
TEX = "alttext"

_WRAPPER = re.compile(r"(?:^|\s)(?:katex|katex-display|mwe-math-element)(?:\s|$)")
_DELIMITED = re.compile(r"\\\((.+)\\\)|\\\[(.+)\\\]|(\\begin\{.+\})")
_FORMULA_CLASS = re.compile(r"(?:^|\s)(?:math|latex|tex|arithmatex)(?:\s|$)")
_LOOKS_LIKE_MARKUP = re.compile(r"<(?=\S)|\](?=\()")


def mark_formulas(root: Element) -> None:
    for element in list(root.iter("math", "script")):
        if element.tag == "math":
            _mark_mathml(element)
        elif (kind := element.get("type", "")).startswith("math/tex"):
            _mark(element, element.text or "", block="display" in kind)


def delimited_tex(element: Element) -> str:
    """The Markdown for an element such as <span class="math">\\(x\\)</span>, or else ""."""
    found = has_formula_class(element) and _DELIMITED.fullmatch(squeeze(element.text or ""))
    if not found:
        return ""
    return inline_tex(found[1]) if found[1] else display_tex(found[2] or found[3])


def _mark_mathml(math: Element) -> None:
    sources = (note.text for note in math.iter("annotation") if "tex" in note.get("encoding", ""))
    tex = next(sources, None) or math.get(TEX)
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
    tex = "".join(filter(str.isprintable, squeeze(tex)))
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
    tex = _LOOKS_LIKE_MARKUP.sub(r"\g<0> ", squeeze(tex).strip("$"))
    return "$" + tex.replace("`", "'") + "$"

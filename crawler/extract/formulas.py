"""Finds the TeX that MathML, KaTeX and MathJax pages keep beside a rendered formula."""

import re
from itertools import islice

from lxml import etree

from crawler.extract.tree import Element, squeeze, text_of

# Each formula becomes a <math> element with its source in this attribute.
TEX = "alttext"

_WRAPPER = re.compile(r"(?:^|\s)(?:katex|katex-display|mwe-math-element)(?:\s|$)")
_DELIMITED = re.compile(r"\\\((.+)\\\)|\\\[(.+)\\\]|(\\begin\{.+\})")
_FORMULA_CLASS = re.compile(r"(?:^|\s)(?:math|latex|tex|arithmatex)(?:\s|$)")
_LOOKS_LIKE_MARKUP = re.compile(r"<(?=\S)|\](?=\()")
_maybe_delimited = etree.XPath(
    "//@class[contains(., 'math') or contains(., 'tex')]/parent::*[not(*/*)]"
)


def mark_formulas(root: Element, html: str) -> None:
    for element in list(root.iter("math", "script")):
        if element.tag == "math":
            _mark_mathml(element)
        elif (kind := element.get("type", "")).startswith("math/tex"):
            _mark(element, element.text or "", block="display" in kind)
    if "\\" in html and ("\\(" in html or "\\[" in html or "\\begin{" in html):
        for element in _maybe_delimited(root):
            if _FORMULA_CLASS.search(element.get("class", "")) and (
                found := _DELIMITED.fullmatch(squeeze(text_of(element)))
            ):
                _mark(element, found[1] or found[2] or found[3], block=not found[1])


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


def is_formula_image(image: Element) -> bool:
    return bool(_FORMULA_CLASS.search(image.get("class", "")))


def inline_tex(tex: str) -> str:
    # TeX ignores the added spaces. They keep a formula from being read as a tag or a link.
    tex = _LOOKS_LIKE_MARKUP.sub(r"\g<0> ", squeeze(tex).strip("$"))
    return "$" + tex.replace("`", "'") + "$"

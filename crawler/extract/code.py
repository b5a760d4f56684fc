"""Reads a code block's text and language out of the markup that highlighters put around it."""

import re
from functools import lru_cache
from itertools import islice

from lxml import etree

from crawler.extract.tree import Element, text_of

_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-(?:source-|text-)?|brush:\s*|sourceCode\s+)([\w+#.-]+)"
)
_NO_LANGUAGE = frozenset({"default", "none", "nohighlight", "undefined", "numbersource"})


def code_of(pre: Element) -> str:
    code = (
        _text_with_breaks(pre)
        if next(pre.iter("br", "div", "p"), None) is not None
        else text_of(pre)
    )
    # A browser ignores a newline straight after <pre>, and the fence supplies the last one.
    if (pre.text or "").startswith("\n"):
        code = code[1:]
    return code.removesuffix("\n")


def _text_with_breaks(pre: Element) -> str:
    pieces = ["\n"]
    for event, element in etree.iterwalk(pre, events=("start", "end")):
        if element.tag in ("div", "p") and not pieces[-1].endswith("\n"):
            pieces.append("\n")
        if event == "start":
            text = "\n" if element.tag == "br" else element.text
        else:
            text = None if element is pre else element.tail
        if text:
            pieces.append(text)
    return "".join(pieces[1:])


def language_of(pre: Element) -> str:
    for element in (*islice(pre.iterchildren("code"), 1), pre, *islice(pre.iterancestors(), 3)):
        language = _language(
            element.get("data-language") or element.get("data-lang"), element.get("class")
        )
        if language:
            return "" if language in _NO_LANGUAGE else language
    return ""


@lru_cache(maxsize=1024)
def _language(declared: str | None, classes: str | None) -> str:
    found = _LANGUAGE.search(f"language-{declared}" if declared else classes or "")
    return found[1].lower() if found else ""

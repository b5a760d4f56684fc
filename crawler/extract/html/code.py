"""Reads a code block's text and language out of the markup that highlighters put around it."""

import re
from functools import lru_cache
from itertools import chain, islice

from lxml import etree

from crawler.extract.html.tree import Element, empty, has, text_of

_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|lang-|hl-(?=i?python)|highlight-(?:source-|text-)?|brush:\s*|sourceCode\s+)([\w+#.-]+)"
    r"|(?:^|\s)(mermaid|rust)(?:\s|$)"
)
_NO_LANGUAGE = frozenset({"default", "none", "nohighlight", "undefined", "numbersource"})
_LINE_NUMBER = re.compile(
    r"line-?(?:no|num)|gutter|blob-num|(?:^|[\s-])(?:ln|lnt|gl)(?:\s|$)", re.I
)
_LINE = re.compile(r"(?:^|\s)(?:line|code-line|token-line|ec-line)(?:\s|$)")
# The classes of a line that a style sheet marks as added or removed.
_CHANGES = {"add": "+", "ins": "+", "remove": "-", "del": "-"}
_LANGUAGE_LABEL = re.compile(r"(?:^|[\s_-])lang(?:uage)?(?:[_-]?(?:label|name|badge))?(?:\s|$)")
# Generators whose spans are known to do nothing but style their text.
_STYLES_WITH_SPANS = (b"doctools.js", b"DocBook", b"Doxygen", b"GTK-Doc", b"mkdocs")
_LINE_TAGS = ("div", "p", "li", "tr")
# A span that only styles its text, such as a highlighter's token. Not a line, a line number, a
# formula or text for screen readers, and not one beside a bare "&" or "<", where the text would
# become markup. "pre", which Sphinx gives each word of code, comes first only for speed.
_TOKEN = re.compile(
    rb'<span class="(?<![<&]<span class=")'
    rb'(?:pre"|(?!ln|gl)[a-z][a-z\d]?"'
    rb'|(?!sr-only|visually|screen-|[a-z -]*?(?:line|ln|gutter|num|math|tex|\bgl))[a-z -]++")'
    rb">([^<\n]*+)(?<!&)</span>"
)


def without_highlighting(html: bytes) -> bytes:
    """Tokens are often half of a manual's elements, and cost less to drop than to parse."""
    if all(html.find(name, 0, 16384) < 0 for name in _STYLES_WITH_SPANS):
        return html
    return b"".join(_TOKEN.split(html))


def read_listing(pre: Element) -> tuple[str, str]:
    """The code and its language."""
    is_diff = len(pre) and _tidy_lines(pre)
    return code_of(pre), "diff" if is_diff else language_of(pre)


def _tidy_lines(pre: Element) -> bool:
    """Where each line is an element, write out its mark as a diff has it. True if any has one."""
    holder = pre[-1] if pre[-1].tag == "code" else pre
    if not len(holder) or not _is_line(holder[0]):
        return False
    lines = list(filter(_is_line, holder))
    for line in lines:
        # Some highlighters put a space on a blank line, so that it keeps its height.
        if line.text == " " and not len(line) and line.get("data-line") is not None:
            line.text = None
    marks = [_change_mark(line.get("class", "")) for line in lines]
    if not any(marks):
        return False
    is_written = language_of(pre) == "diff" and all(
        text_of(line).startswith(mark) for line, mark in zip(lines, marks, strict=True)
    )
    _drop_line_numbers(pre)
    for line, mark in zip(lines, marks, strict=True):
        if not is_written and (mark or text_of(line).strip()):
            etree.strip_tags(line, *_LINE_TAGS)
            line.text = (mark or " ") + "".join(filter(_is_storable, line.text or ""))
    return True


def _is_storable(character: str) -> bool:
    return character.isprintable() or character in "\t\n\xa0"


@lru_cache(maxsize=256)
def _change_mark(classes: str) -> str:
    return next((_CHANGES[name] for name in classes.split() if name in _CHANGES), "")


def drop_listing_labels(root: Element) -> None:
    """Take out the name of the language and the column of numbers that stand beside a listing."""
    for pre in root.iter("pre"):
        before, after = pre.getprevious(), pre.getnext()
        is_label = before is not None and _names_language(before.get("class"))
        if before is not None and is_label and not len(before) and " " not in (before.text or ""):
            before.text = None
        for side in (before, after):
            if side is not None and side.tag != "pre" and _is_line_number(side):
                side.clear(keep_tail=True)


@lru_cache(maxsize=1024)
def _names_language(classes: str | None) -> bool:
    return bool(classes and _LANGUAGE_LABEL.search(classes))


def is_preformatted(code: Element) -> bool:
    """Does a style make a listing of this <code> element?"""
    style = code.get("style", "").replace(" ", "") + code.get("class", "")
    keeps_lines = "white-space:pre" in style or "whitespace-pre" in style
    return keeps_lines and "\n" in text_of(code).strip()


def code_of(pre: Element) -> str:
    if not len(pre):
        code = pre.text or ""
    else:
        _drop_line_numbers(pre)
        has_tags = has(pre, "br", "button", *_LINE_TAGS)
        if has_tags:
            empty(pre.iter("button"))
        code = text_of(pre)
        if "\n" not in code.strip("\n"):
            needs_breaks = has_tags or any(map(_is_line, islice(pre.iterdescendants(), 3)))
        else:
            lines = code.strip("\n").count("\n") + 1
            needs_breaks = has_tags and (
                has(pre, "br") or len(list(pre.iterdescendants(*_LINE_TAGS))) > lines
            )
        if needs_breaks:
            code = _text_with_breaks(pre)
    # A browser ignores a newline straight after <pre>, and the fence supplies the last one.
    if (pre.text or "").startswith("\n"):
        code = code[1:]
    return code.removesuffix("\n")


def _drop_line_numbers(pre: Element) -> None:
    # A listing with numbers starts with one, so the rest need no look.
    if tags := {str(e.tag) for e in islice(pre.iterdescendants(), 5) if _is_line_number(e)}:
        for number in list(filter(_is_line_number, pre.iterdescendants(*tags))):
            number.clear(keep_tail=True)
            number.tag = "span"  # An empty block would count as a line.


def _is_line_number(element: Element) -> bool:
    return _names_line_number(element.get("class")) and not any(map(str.isalpha, text_of(element)))


@lru_cache(maxsize=1024)
def _names_line_number(classes: str | None) -> bool:
    return bool(classes and _LINE_NUMBER.search(classes))


def _is_line(element: Element) -> bool:
    classes = element.get("class", "")
    return element.tag in _LINE_TAGS or (
        bool(_LINE.search(classes)) if "line" in classes else element.get("data-line") is not None
    )


def _text_with_breaks(pre: Element) -> str:
    """The text of a listing whose lines are elements, with or without newlines between them."""
    pieces = ["\n"]
    line_ended = False
    for event, element in etree.iterwalk(pre, events=("start", "end")):
        is_line = _is_line(element)
        if event == "start":
            if is_line and (line_ended or not pieces[-1].endswith("\n")):
                pieces.append("\n")
                line_ended = False
            text = "\n" if element.tag == "br" else element.text
        else:
            if is_line:
                line_ended = not pieces[-1].endswith("\n") or not (len(element) or element.text)
            text = None if element is pre else element.tail
        if text:
            pieces.append("\n" + text if line_ended and text[0] != "\n" else text)
            line_ended = False
    return "".join(pieces[1:])


def keep_only_lines(division: Element) -> bool:
    """Doxygen writes a listing as a <div> a line, then its tooltips. False if this is none."""
    if not len(division) or division[0].get("class") != "line":
        return False
    for tooltip in division.findall('div[@class="ttc"]'):
        division.remove(tooltip)
    return True


def listing_title(table: Element) -> Element | None:
    """The cell with a file's name, above a listing's numbers and code."""
    first = next(table.iter("td", "th"), None)
    return first if first is not None and "filename" in first.get("class", "") else None


def numbered_listing(table: Element) -> Element | None:
    """The code in a table whose first column holds line numbers."""
    start = 0 if listing_title(table) is None else 1
    cells = list(islice(table.iter("td", "th"), start, start + 3))
    if len(cells) < 2 or cells[0].tag == "th" or len(cells[0]) > 1000:
        return None
    if len(cells) == 2 and has(cells[0], "pre") and not has(cells[0], "table"):
        is_numbers = "".join(text_of(cells[0]).split()).isdigit()
        return next(cells[1].iter("pre"), None) if is_numbers else None
    return table if _is_line_number(cells[0]) and has(cells[1], "span", "code", "div") else None


def language_of(pre: Element) -> str:
    inner = islice(pre.iter("code"), 1) if len(pre) else ()
    for element in chain(inner, [pre], islice(pre.iterancestors(), 7)):
        if language := _language(tuple(element.items()), element.tag in ("pre", "code")):
            return "" if language in _NO_LANGUAGE else language
        if element.tag in ("section", "article", "main") or (
            element.tag == "div" and element is not pre and len(element[:4]) > 3
        ):
            break  # past the listing's own wrappers, lang-en would name a human language
    return ""


@lru_cache(maxsize=256)
def _language(attributes: tuple[tuple[str, str], ...], is_code: bool) -> str:
    values = dict(attributes)
    declared = values.get("data-language") or values.get("data-lang")
    if is_code and not declared:
        declared = values.get("lang")
    found = _LANGUAGE.search(f"language-{declared}" if declared else values.get("class", ""))
    return (found[1] or found[2]).lower() if found else ""

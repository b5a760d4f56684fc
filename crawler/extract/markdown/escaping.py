"""Spells text so that Markdown shows it as it is."""

import re

might_be_markup = re.compile(r"[\\`*_\[\]<&~]").search
# An underscore inside a word, and an ampersand that starts no entity, are harmless. The text
# may go on in the next node, so its end counts as the worst case.
_MARKUP = re.compile(r"[\\`*\[\]~<_&](?<![^\W_]_(?=[^\W_]))(?<!<(?=\s))(?<!&(?!#?\w*(?:;|$)))")
_LINE_START = re.compile(r"\d{1,9}(?=[.)](?: |$))|(?=#{1,6}(?: |$)|\+(?: |$)|- |>|[-=:| ]+$)")
_LINE_STARTERS = frozenset("0123456789#+->=:|")
_BACKTICKS = re.compile("`+")
_is_plain_url = re.compile(r"[a-zA-Z0-9_:/.?=#%~+,@-]*").fullmatch
_UNSAFE_IN_URL = re.compile(r"[\s\x00-\x1f\x7f<>()\\`|&](?<!&(?!#?\w+;))")


def escape(text: str) -> str:
    return _MARKUP.sub(_with_backslash, text) if might_be_markup(text) else text


def _with_backslash(match: re.Match[str]) -> str:
    return "\\" + match[0]


def escape_line_start(line: str) -> str:
    """Keep a line from starting a heading, list, quote, rule or table."""
    if line[0] in _LINE_STARTERS and (start := _LINE_START.match(line)):
        return f"{start[0]}\\{line[start.end() :]}"
    return line


def paragraph_from_text(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "  \n".join(escape_line_start(escape(line)) for line in lines if line)


def code_span(code: str) -> str:
    ticks = _backticks_around(code, 1)
    return f"{ticks} {code} {ticks}" if "`" in code else f"`{code}`"


def fenced(code: str, language: str = "") -> str:
    fence = _backticks_around(code, 3)
    return f"{fence}{language}\n{code}\n{fence}"


def _backticks_around(code: str, at_least: int) -> str:
    longest = max(map(len, _BACKTICKS.findall(code))) if "`" in code else 0
    return "`" * max(at_least, longest + 1)


def link_destination(url: str) -> str:
    return url if _is_plain_url(url) else _UNSAFE_IN_URL.sub(_escape_in_url, url)


def _escape_in_url(match: re.Match[str]) -> str:
    character = match[0]
    if character in "()&":
        return "\\" + character
    return "".join(f"%{byte:02X}" for byte in character.encode())

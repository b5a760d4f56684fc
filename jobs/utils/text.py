"""Keeps other people's text harmless where we store or print it."""

import re

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = set("=+-@\t\r\n＝＋－＠")


def storable(text: str, limit: int | None = None) -> str:
    """Without what PostgreSQL or UTF-8 refuses."""
    return _UNSTORABLE.sub("\ufffd", text[:limit])


def printable(text: str) -> str:
    """Without what a terminal would obey."""
    return _CONTROL.sub("\ufffd", text)


def spreadsheet_cell(value: object) -> object:
    """A CSV cell that no spreadsheet runs as a formula. Numbers stay numbers."""
    if isinstance(value, str) and (value[:1] in _FORMULA or value.lstrip()[:1] in _FORMULA):
        return f"'{value}"
    return value


def number(given: int | str | None) -> int:
    """An id or a page that someone typed, or 0, which no row has, if that is not one."""
    text = str(given)
    return int(text) if text.isdecimal() and len(text) < 19 else 0

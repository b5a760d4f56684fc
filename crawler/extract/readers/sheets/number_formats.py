"""Shows a cell's value as its Excel number format says, such as `#,##0.00` or `d mmm yyyy`.

The formats are those of ECMA-376, part 1, section 18.8.31. Names and separators are English.
"""

import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

# Excel shows 14, 22 and the Asian dates as its user's country does. Here they are ISO dates.
BUILT_IN = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 5: "$#,##0;($#,##0)", 6: "$#,##0;($#,##0)",
    7: "$#,##0.00;($#,##0.00)", 8: "$#,##0.00;($#,##0.00)", 9: "0%", 10: "0.00%", 11: "0.00E+00",
    12: "# ?/?", 13: "# ??/??", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd hh:mm", 32: "h:mm",
    33: "h:mm:ss", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0",
    **dict.fromkeys((14, *range(27, 32), 36, 50, 51, 54, 57, 58), "yyyy-mm-dd"),
    **dict.fromkeys((37, 38, 41, 42), "#,##0;(#,##0)"),
    **dict.fromkeys((39, 40, 43, 44), "#,##0.00;(#,##0.00)"),
}  # fmt: skip

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|.', re.I | re.S
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARE = {
    "<": operator.lt, "<=": operator.le, "=": operator.eq,
    ">": operator.gt, ">=": operator.ge, "<>": operator.ne,
}  # fmt: skip
_PLACEHOLDERS = ("0", "#", "?")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)
_DATE_UNIT = re.compile(r"\[?[ymdhs]+\]?", re.I)
_DAY_ZERO = datetime.datetime.fromisoformat("1899-12-30")
_LAST_DAY = 2_950_000  # In the year 9976.

Tokens = tuple[str, ...]


def shown(number: float, code: str, first_day: int = 0) -> str:
    """A date is a number of days, counted from the workbook's `first_day`."""
    if code in ("", "General", "@"):
        return _general(number)
    if not _is_date(code):
        return _number(number, _sections(code))
    if not 0 <= number < _LAST_DAY:
        return _general(number)
    if not re.search(r"\[[hms]+\]", code, re.I):
        # Excel counts a 29th of February in 1900, which had none.
        number += first_day or number < 60
    return shown_date(_DAY_ZERO + datetime.timedelta(milliseconds=round(number * 864e5)), code)


@lru_cache
def _is_date(code: str) -> bool:
    return any(map(_DATE_UNIT.fullmatch, _sections(code)[0]))


@lru_cache
def _sections(code: str) -> list[Tokens]:
    """A format's parts for positive numbers, negative numbers and zero."""
    sections: list[Tokens] = [()]
    for token in _TOKEN.findall(code[:255]):
        if token == ";":
            sections.append(())
        else:
            sections[-1] += (token,)
    return sections[:3]


def _literal(token: str) -> str:
    if token.startswith("[$"):  # A currency and a locale, as in [$€-407].
        return token[2:-1].partition("-")[0]
    if len(token) == 1:
        return "" if token == "@" else token
    return {'"': token[1:-1], "\\": token[1], "_": " ", "*": "", "[": ""}.get(token[0], token)


def _general(number: float) -> str:
    return str(int(number)) if number % 1 == 0 and abs(number) < 1e20 else f"{number:.15G}"


def _number(number: float, sections: list[Tokens]) -> str:
    tokens, sign = _section_for(number, sections)
    places = [at for at, token in enumerate(tokens) if token in _PLACEHOLDERS]
    if not places:
        words = (_general(abs(number)) if t.lower() == "general" else _literal(t) for t in tokens)
        return sign + "".join(words)
    start, end = places[0], places[-1] + 1
    if tokens[start - 1 : start] == (".",):
        start -= 1
    value = Decimal(_general(abs(number))) * 100 ** tokens.count("%")
    before, mask = "".join(map(_literal, tokens[:start])), tokens[start:end]
    while tokens[end : end + 1] == (",",):  # Each comma after the digits stands for a thousand.
        value, end = value / 1000, end + 1
    if "/" in tokens[start:]:
        return sign + before + _fraction(value, "".join(tokens[start:]))
    digits = _digits(value, mask)
    sign = sign if digits.strip("0., ") else ""
    return sign + before + digits + "".join(map(_literal, tokens[end:]))


def _section_for(number: float, sections: list[Tokens]) -> tuple[Tokens, str]:
    """The section that applies, and the minus sign that it needs if it has none of its own."""
    sign = "-" if number < 0 else ""
    conditions = [next(filter(None, map(_CONDITION.fullmatch, s)), None) for s in sections]
    if any(conditions):
        for tokens, condition in zip(sections, conditions, strict=True):
            if not condition or _COMPARE[condition[1]](number, float(condition[2])):
                return tokens, "" if "-" in map(_literal, tokens) else sign
        return ("General",), sign
    numeric = [tokens for tokens in sections if "@" not in tokens] or [("General",)]
    index = 1 if number < 0 else 2 if number == 0 else 0
    return (numeric[index], "") if 0 < index < len(numeric) else (numeric[0], sign)


def _digits(value: Decimal, mask: Tokens) -> str:
    if marks := [at for at, token in enumerate(mask) if token.lower() in ("e+", "e-")]:
        mask, width = mask[: marks[0]], len(mask) - marks[0] - 1
        step = max(mask.index(".") if "." in mask else len(mask), 1)
        decimals = max(len(mask) - step - 1, 0)
        exponent = int(f"{value:.{decimals + step - 1}E}".partition("E")[2]) if value else 0
        exponent -= exponent % step
        return f"{_digits(value.scaleb(-exponent), mask)}E{exponent:+0{width + 1}}"
    point = mask.index(".") if "." in mask else len(mask)
    left, right = mask[:point], mask[point + 1 :]
    decimals = sum(token in _PLACEHOLDERS for token in right)
    rounded = value.quantize(Decimal(1).scaleb(-decimals), context=_ROUNDING)
    whole, _, part = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(left.count("0"))
    whole = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", whole) if "," in left else _fill(whole, left)
    part = part.rstrip("0").ljust(right.count("0"), "0")
    return f"{whole}.{part}" if part else whole


def _fill(digits: str, mask: Tokens) -> str:
    """Puts digits in a mask such as 000-0000, from the right."""
    text = ""
    for token in reversed(mask):
        if token in _PLACEHOLDERS:
            digits, text = digits[:-1], digits[-1:] + text
        else:
            text = _literal(token) + text
    return digits + text


def _fraction(value: Decimal, mask: str) -> str:
    above, _, below = mask.partition("/")
    whole = int(value) if " " in above else 0
    rest = Fraction(value - whole)
    if below.isdecimal() and int(below):
        top, bottom = round(rest * int(below)), int(below)
    else:
        rest = rest.limit_denominator(10 ** max(below.count("?"), 1) - 1)
        top, bottom = rest.numerator, rest.denominator
    if top % bottom == 0:
        return str(whole + top // bottom)
    return f"{whole or ''} {top}/{bottom}".strip()


def shown_date(moment: datetime.datetime, date_format: str) -> str:
    tokens = _sections(date_format)[0]
    codes = [token.lower() for token in tokens]
    if "0" not in codes:
        moment += datetime.timedelta(milliseconds=500)
    hour = (moment.hour - 1) % 12 + 1 if {"am/pm", "a/p"} & set(codes) else moment.hour
    units = [code.strip("[]")[:1] if _DATE_UNIT.fullmatch(code) else "" for code in codes]
    thousandths = iter(f"{moment.microsecond:06}")
    text = ""
    for at, (token, code, unit) in enumerate(zip(tokens, codes, units, strict=True)):
        if unit and code[0] == "[":
            seconds = (moment - _DAY_ZERO).total_seconds()
            text += f"{int(seconds // {'h': 3600, 'm': 60}.get(unit, 1)):0{len(code) - 2}}"
        elif unit == "y":
            text += f"{moment:%Y}" if len(code) > 2 else f"{moment:%y}"
        elif unit in ("m", "d") and len(code) > 2:
            name = f"{moment:%B}" if unit == "m" else f"{moment:%A}"
            text += name[: {3: 3, 5: 1}.get(len(code))]
        elif unit:
            # An m is minutes after hours or before seconds, and otherwise the month.
            is_time = "".join(units[:at])[-1:] == "h" or "".join(units[at + 1 :])[:1] == "s"
            month_or_minute = moment.minute if is_time else moment.month
            number = {"d": moment.day, "h": hour, "m": month_or_minute, "s": moment.second}[unit]
            text += f"{number:0{min(len(code), 2)}}"
        elif code in ("am/pm", "a/p"):
            text += token.split("/")[moment.hour >= 12]
        else:
            text += next(thousandths, "0") if code == "0" else _literal(token)
    return text

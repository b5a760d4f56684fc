"""Shows a cell's value as its Excel number format says, such as `#,##0.00` or `d mmm yyyy`.

The formats are those of ECMA-376, part 1, section 18.8.31. Names and separators are English.
"""

import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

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
# Excel shows these two built-in formats in the order of its user's country, which is not known.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_DAY_ZERO = datetime.datetime.fromisoformat("1899-12-30")

Tokens = tuple[str, ...]


def shown(value: object, code: str | None) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    code = code or "General"
    if isinstance(value, int | float):
        return _general(value) if code in ("General", "@") else _number(value, _sections(code))
    if isinstance(value, datetime.timedelta):
        value = _DAY_ZERO + value
    elif isinstance(value, datetime.time):
        value = datetime.datetime.combine(_DAY_ZERO, value)
    if isinstance(value, datetime.datetime) and code != "General":
        return _moment(value, _sections(_LOCAL_DATES.get(code, code))[0])
    return str(value)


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
    return str(number) if isinstance(number, int) else f"{number:.15g}".upper()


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


def _moment(moment: datetime.datetime, tokens: Tokens) -> str:
    codes = [token.lower() for token in tokens]
    if "0" not in codes:
        moment += datetime.timedelta(milliseconds=500)
    hour = (moment.hour - 1) % 12 + 1 if {"am/pm", "a/p"} & set(codes) else moment.hour
    units = [
        code.strip("[]")[:1] if re.fullmatch(r"\[?[ymdhs]+\]?", code) else "" for code in codes
    ]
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

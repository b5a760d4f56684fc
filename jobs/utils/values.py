"""Value types that settings and definitions share."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer, ValidationError, WithJsonSchema

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = re.compile(r"(\d{1,8}(?:\.\d+)?)\s*(ms|s|m|h|d)\s*")


def parse_duration(value: Any) -> timedelta:
    """Reads "500ms", "30s" or "1h30m". A bare number has no unit, so only 0 passes."""
    if isinstance(value, timedelta):
        return value
    text = str(value).strip().lower()
    if text not in ("", "0") and _PART.sub("", text):
        raise ValueError(f'{value!r} is not a duration; write it like "500ms", "30s" or "1h30m"')
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text))
    if seconds > 3650 * 86400:
        raise ValueError(f"{value!r} is longer than ten years")
    return timedelta(seconds=seconds)


def format_duration(duration: timedelta) -> str:
    left, parts = round(duration.total_seconds() * 1000), []
    for unit in ("h", "m", "s", "ms"):
        count, left = divmod(left, round(_SECONDS[unit] * 1000))
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"


Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration, when_used="json"),
    WithJsonSchema({"type": "string", "examples": ["30s", "1h30m"]}),
]


def split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def describe(error: ValidationError) -> str:
    """One line that names each key at fault. It leaves out the values, which may be secret."""
    problems = []
    for problem in error.errors():
        key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{key[1:]}: {message}" if key else message)
    return "; ".join(problems)

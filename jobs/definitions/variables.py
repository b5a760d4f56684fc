"""Fills in "{config.key}". Secrets, written "{name}", stay as they are until they are used."""

import re
from typing import Any

MAX_FILLED = 1_000_000
_VARIABLE = re.compile(r"\{config\.([\w.-]+)\}")
PATTERN = f"^{_VARIABLE.pattern}$"


def fill(data: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
    """Only a whole string is replaced, as regexes use braces too. The value keeps its type."""
    filled = 0

    def visit(value: Any) -> Any:
        nonlocal filled
        if isinstance(value, dict):
            return {key: visit(item) for key, item in value.items()}
        if isinstance(value, list):
            return [visit(item) for item in value]
        if not isinstance(value, str) or not (match := _VARIABLE.search(value)):
            return value
        if match[0] != value:
            warnings.append(f"{match[0]} stays as written, because it is not the whole string")
            return value
        value = _look_up(match[1], data.get("config"))
        filled += len(str(value))
        if filled > MAX_FILLED:
            raise ValueError(f"[config] values may fill in at most {MAX_FILLED:,} characters")
        return value

    return {key: value if key == "config" else visit(value) for key, value in data.items()}


def _look_up(name: str, value: Any) -> Any:
    for key in name.split("."):
        if not isinstance(value, dict) or key not in value:
            raise ValueError(f"{{config.{name}}} names nothing in [config]")
        value = value[key]
    if _VARIABLE.search(str(value)):
        raise ValueError(f"{{config.{name}}} holds another variable; write its value out")
    return value

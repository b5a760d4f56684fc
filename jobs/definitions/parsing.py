"""From TOML text to a validated definition."""

import re
from typing import Any, NamedTuple

import tomli
from pydantic import ValidationError

from jobs import actions
from jobs.definitions.dialects import normalise
from jobs.definitions.schema import Definition, Step
from jobs.errors import Refused
from jobs.text import storable
from jobs.values import describe

MAX_SIZE = 1_000_000
MAX_NESTING = 20
_CONFIG_VARIABLE = re.compile(r"\{config\.([\w.-]+)\}")


class Parsed(NamedTuple):
    definition: Definition
    toml: str
    warnings: list[str]


def parse(text: str, default_name: str = "") -> Parsed:
    """Raises `Refused`, naming the key or the line. `default_name` stands in for id and name."""
    if len(text) > MAX_SIZE:
        raise Refused(f"a definition may have at most {MAX_SIZE:,} characters")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    warnings: list[str] = []
    try:
        data = tomli.loads(text)
        _check_values(data)
        if default_name:
            data.setdefault("id", id_from(default_name))
        data.setdefault("name", default_name or data.get("id", "unnamed"))
        data = normalise(_fill(data, data.get("config")), warnings)
        definition = Definition.model_validate(data, context=warnings)
        for step in definition.steps:
            step.config = _validate_config(step, warnings)
    except ValidationError as error:
        raise Refused(describe(error)) from None
    except (ValueError, RecursionError) as error:
        raise Refused(str(error)) from None
    return Parsed(definition, text, list(dict.fromkeys(warnings)))


def parse_data(data: dict[str, Any]) -> Parsed:
    """For definitions that arrive as options or JSON. They are stored as TOML like any other."""
    import tomlkit

    try:
        return parse(tomlkit.dumps(_without_nulls(data)))
    except (ValueError, TypeError, RecursionError) as error:
        raise Refused(str(error)) from None


def id_from(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name)[:100].strip("-.")


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _check_values(value: Any, depth: int = 0) -> None:
    """Refuses what TOML allows and the database does not."""
    if depth > MAX_NESTING:
        raise ValueError(f"tables and lists may nest at most {MAX_NESTING} deep")
    if isinstance(value, str) and storable(value) != value:
        raise ValueError("a value holds a NUL or a broken character")
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_values(item, depth + 1)


def _fill(value: Any, config: Any) -> Any:
    """Replaces "{config.key}". Only a whole string counts, as regexes use braces too."""
    if isinstance(value, dict):
        return {key: _fill(item, config) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, config) for item in value]
    if isinstance(value, str) and (match := _CONFIG_VARIABLE.fullmatch(value)):
        for key in match[1].split("."):
            if not isinstance(config, dict) or key not in config:
                raise ValueError(f"{value} names nothing in [config]")
            config = config[key]
        return config
    return value


def _validate_config(step: Step, warnings: list[str]) -> dict[str, Any]:
    try:
        model = actions.get(step.action).config_model
        options = model.model_validate(step.config, context=warnings)
    except ValidationError as error:
        raise ValueError(f"step {step.name!r}: {describe(error)}") from None
    config: dict[str, Any] = options.model_dump(mode="json", exclude_none=True)
    return config

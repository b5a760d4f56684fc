"""From TOML text to a validated definition."""

import math
import unicodedata
from typing import Any, NamedTuple

import regex
import tomli
from pydantic import ValidationError

from jobs import actions
from jobs.definitions import variables
from jobs.definitions.dialects import normalise
from jobs.definitions.options import suggestion
from jobs.definitions.schema import Definition, Step
from jobs.errors import Refused
from jobs.utils.text import storable
from jobs.utils.values import describe

MAX_SIZE = 1_000_000
MAX_NESTING = 20


class Parsed(NamedTuple):
    definition: Definition
    toml: str
    warnings: list[str]


def parse(text: str, default_name: str = "", default_id: str = "") -> Parsed:
    """Raises `Refused`, naming the key or the line. The defaults stand in for a missing key."""
    if len(text) > MAX_SIZE:
        raise Refused(f"a definition may have at most {MAX_SIZE:,} characters")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    default_name = unicodedata.normalize("NFC", storable(default_name, 200))
    warnings: list[str] = []
    try:
        data = tomli.loads(text)
        _check_values(data)
        _check_values(text)  # For its comments.
        if default_name:
            data.setdefault("id", default_id or id_from(default_name))
        if "id" not in data:
            raise Refused('id: give the definition one, like id = "my-site"')
        data.setdefault("name", default_name or data["id"])
        data = normalise(variables.fill(data, warnings), warnings)
        definition = Definition.model_validate(data, context=warnings)
        names = [step.name for step in definition.steps]
        for number, step in enumerate(definition.steps):
            step.config = _validate_config(step, names[:number], warnings)
    except ValidationError as error:
        raise Refused(describe(error)) from None
    except tomli.TOMLDecodeError as error:
        # A pasted no-break space or curly quote looks just like the character that belongs there.
        found = text[error.pos : error.pos + 1]
        hint = "" if found.isascii() else f": found a {unicodedata.name(found, '?').lower()}"
        raise Refused(f"{error.msg} (at line {error.lineno}, column {error.colno}){hint}") from None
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
    return regex.sub(r"[^\w.-]+", "-", name).strip("-.")[:100]


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _check_values(value: Any, path: tuple[str, ...] = ()) -> None:
    """Refuses what TOML allows and the database does not."""
    problem = ""
    if len(path) > MAX_NESTING:
        problem = f"tables and lists may nest at most {MAX_NESTING} deep"
    elif isinstance(value, str) and storable(value) != value:
        problem = "the text holds a NUL or a broken character"
    elif isinstance(value, float) and not math.isfinite(value):
        problem = "a number must be finite"
    elif isinstance(value, int) and abs(value) >= 2**63:
        problem = "the number is too large"
    elif isinstance(value, dict):
        for key, item in value.items():
            _check_values(key, path)
            _check_values(item, (*path, key))
    elif isinstance(value, list):
        for number, item in enumerate(value):
            _check_values(item, (*path, str(number)))
    if problem:
        raise ValueError(f"{'.'.join(path)[:200]}: {problem}" if path else problem)


def _validate_config(step: Step, earlier: list[str], warnings: list[str]) -> dict[str, Any]:
    """The step's config as understood, with its defaults filled in."""
    found: list[str] = []
    try:
        options = actions.get(step.action).config_model.model_validate(step.config, context=found)
    except ValidationError as error:
        raise ValueError(f"step {step.name!r}: {describe(error)}") from None
    for name in options.named_steps():
        if name not in earlier:
            hint = suggestion(name, earlier)
            raise ValueError(f"step {step.name!r}: no earlier step is named {name!r}{hint}")
    if lack := options.lacks():
        found.append(f"it cannot run as it stands. {lack}")
    warnings += [f"step {step.name!r}: {warning}" for warning in found]
    config: dict[str, Any] = options.model_dump(mode="json", exclude_none=True)
    return config

"""The JSON Schema for editors, made from the models that validate definitions."""

from typing import Any

from pydantic.json_schema import models_json_schema

from jobs import actions, registry
from jobs.definitions import variables
from jobs.definitions.options import Options
from jobs.definitions.schema import Definition


def json_schema() -> dict[str, Any]:
    """Covers the flat dialect and `[[steps]]`, with every action that is installed."""
    configs = {name: action.config_model for name, action in sorted(actions.every().items())}
    models: list[type[Options]] = [Definition, *configs.values()]
    refs, generated = models_json_schema([(model, "validation") for model in models])
    tables = generated["$defs"]
    for table in tables.values():
        for key, field in table.get("properties", {}).items():
            table["properties"][key] = field if key == "steps" else _or_variable(field)

    step = tables["Step"]
    step["required"] = ["action"]  # Names and the id have defaults.
    step["properties"]["action"] = {"enum": list(configs)}
    del step["additionalProperties"]
    step["allOf"] = []
    for name, model in configs.items():
        reference = refs[model, "validation"]
        config = tables[reference["$ref"].rpartition("/")[2]]
        # An action's keys may stand in the step or in its config, so neither must have them.
        config.pop("required", None)
        keys = config["properties"] | dict.fromkeys(step["properties"], True)
        step["allOf"].append(
            {
                "if": {"properties": {"action": {"const": name}}, "required": ["action"]},
                "then": {"properties": keys | {"config": reference}, "additionalProperties": False},
            }
        )
    with_steps = tables.pop("Definition") | {"required": ["steps"]}
    [(flat_action, start_keys)] = registry.flat_actions.items()
    keys = tables[configs[flat_action].__name__]["properties"] | with_steps["properties"]
    flat = {
        "properties": {key: field for key, field in keys.items() if key != "steps"},
        "additionalProperties": False,
        "anyOf": [{"required": [key]} for key in start_keys],
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Quaero definition",
        "type": "object",
        "if": {"required": ["steps"]},
        "then": with_steps,
        "else": flat,
        "$defs": tables,
    }


def _or_variable(field: dict[str, Any]) -> dict[str, Any]:
    hints = {key: field[key] for key in ("description", "default") if field.get(key) is not None}
    return hints | {"anyOf": [field, {"type": "string", "pattern": variables.PATTERN}]}

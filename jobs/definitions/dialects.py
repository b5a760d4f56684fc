"""Rewrites the four ways of writing steps as one: a list of steps, each with a `config`."""

from typing import Any

from jobs import actions, registry
from jobs.definitions.options import MAX_KEYS, suggestion
from jobs.definitions.schema import MAX_STEPS, Definition, Step
from jobs.errors import Refused

# Keys at the top of a file that belong to whichever steps understand them.
_INHERITED = ("source_type", "base_url", "auth_id", "authentication", "headers")
_STEP_KEYS = [*Step.model_fields, *Step.unsupported]


def normalise(data: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
    data = dict(data)
    if "steps" in data and "step" in data:
        raise ValueError("write steps as [[steps]] or as [step.NAME], not both")
    if len(data) > MAX_KEYS:
        raise ValueError(f"a table may have at most {MAX_KEYS} keys")
    tables = _step_tables(data)
    if not 0 < len(tables) <= MAX_STEPS:
        raise ValueError(f"a definition needs 1 to {MAX_STEPS} steps")
    steps = [_step(table, number) for number, table in enumerate(tables, 1)]
    _check_actions(steps)
    for key in _INHERITED:
        if key in data:
            value = data.pop(key)
            takers = [step for step in steps if key in _keys_of(step["action"])]
            for step in takers:
                step["config"].setdefault(key, value)
            if not takers:
                warnings.append(f"no step uses {key!r}, so it is ignored")
    for key in sorted(data.keys() - Definition.model_fields.keys()):
        if any(key in _keys_of(step["action"]) for step in steps):
            raise ValueError(f"{key!r} belongs in a step's config, not at the top of the file")
    return data | {"steps": steps}


def with_keys(text: str, keys: dict[str, Any], action: str = "") -> str:
    """Sets a definition's own keys and those of its step with this action, in any dialect.

    None takes a key out. Comments and layout stay.
    """
    import tomlkit

    document: Any = tomlkit.parse(text)
    steps = document.get("steps") or document.get("step", {}).values()
    step = next((table for table in steps if _action_of(table) == action), document)
    config = document if step is document else step.get("config", step)
    for key, value in keys.items():
        table = document if key in Definition.model_fields else step if key in step else config
        try:
            if value is None:
                table.pop(key, None)
            else:
                table[key] = value
        except (ValueError, TypeError, RecursionError) as error:
            raise Refused(f"{key}: {error}") from None
    return tomlkit.dumps(document)


def _action_of(table: dict[str, Any]) -> str:
    action = table.get("action", table.get("type"))
    return registry.aliases.get(action, action) if isinstance(action, str) else ""


def _step_tables(data: dict[str, Any]) -> list[Any]:
    """Takes the steps out of `data`."""
    if "steps" in data:
        tables = data.pop("steps")
        if not isinstance(tables, list):
            raise ValueError("steps: write each as [[steps]], with double brackets")
        return tables
    if "step" in data:
        named = data.pop("step")
        if not isinstance(named, dict) or not all(isinstance(t, dict) for t in named.values()):
            raise ValueError("step: write each as [step.NAME] or as [[steps]]")
        return [{"name": name, **table} for name, table in named.items()]
    # The flat dialect: whatever is not the definition's own key describes one step.
    [(action, [first_key, *_])] = registry.flat_actions.items()
    own = [*Definition.model_fields, *Definition.unsupported]
    step_keys = _keys_of(action)
    keys = [k for k in data if k not in own and (k in step_keys or not suggestion(k, own))]
    if _action_of({"type": data.get("type")}) != action and not any(
        suggestion(key, step_keys) for key in keys
    ):
        typos = [(key, suggestion(key, own)) for key in data if key not in own]
        problems = [f"unknown key {key!r}{hint}" for key, hint in typos if hint]
        raise ValueError(
            problems[0] if problems else f"nothing to run: give {first_key} or [[steps]]"
        )
    return [{"action": action, "config": {key: data.pop(key) for key in keys}}]


def _step(table: Any, number: int) -> dict[str, Any]:
    if not isinstance(table, dict) or not isinstance(table.get("config", {}), dict):
        raise ValueError(f"step {number} and its config must be tables")
    label = f"step {table.get('name', number)!r}"
    if len(table) > MAX_KEYS:
        raise ValueError(f"{label}: a table may have at most {MAX_KEYS} keys")
    table, action = dict(table), _action_of(table)
    if "action" not in table:
        table.pop("type", None)
    # The action's keys may stand inline, beside the step's own.
    config = dict(table.get("config", {}))
    for key in [key for key in table if key not in _STEP_KEYS]:
        # An unknown action's keys are unknown too, and its name is the better complaint.
        judged = not action or (action in registry.actions and key not in _keys_of(action))
        if judged and (hint := suggestion(key, _STEP_KEYS)):
            raise ValueError(f"{label}: unknown key {key!r}{hint}")
        if key in config:
            raise ValueError(f"{label}: {key!r} is given both in the step and in its config")
        config[key] = table.pop(key)
    if not action:
        raise ValueError(f"{label} needs an action, such as 'crawl'")
    # In TOML, a key written below [steps.config] lands there, whatever was meant.
    for key in ("on_error", "depends", "always_run"):
        if key in config and key not in _keys_of(action):
            raise ValueError(f"{label}: {key!r} belongs to the step; move it above its config")
    return {"name": action, **table, "action": action, "config": config}


def _keys_of(action: str) -> list[str]:
    return list(actions.get(action).config_model.model_fields) if action in registry.actions else []


def _check_actions(steps: list[dict[str, Any]]) -> None:
    known = sorted(registry.actions)
    unknown = list(dict.fromkeys(s["action"] for s in steps if s["action"] not in known))
    if unknown:
        hint = suggestion(unknown[0], known) or f"; the actions are {', '.join(known)}"
        raise ValueError(f"unknown action {', '.join(map(repr, unknown))}{hint}")

"""Rewrites the four ways of writing steps as one: a list of steps, each with a `config`."""

from typing import Any

from jobs import actions, registry
from jobs.definitions.options import suggestion
from jobs.definitions.schema import Definition, Step

ACTION_ALIASES = {"crawler": "crawl", "summarizer": "summarize", "places": "places_search"}
# Keys at the top of a file that belong to whichever steps understand them.
_INHERITED = ("source_type", "base_url", "auth_id", "authentication")
_STEP_KEYS = {*Step.model_fields, *Step.unsupported}


def normalise(data: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
    data = dict(data)
    if "steps" in data and "step" in data:
        raise ValueError("write steps as [[steps]] or as [step.NAME], not both")
    steps = [_step(table, number) for number, table in enumerate(_step_tables(data), 1)]
    _check_actions(steps)
    for key in _INHERITED:
        if key in data:
            value = data.pop(key)
            takers = [s for s in steps if key in actions.get(s["action"]).config_model.model_fields]
            for step in takers:
                step["config"].setdefault(key, value)
            if not takers:
                warnings.append(f"no step uses {key!r}, so it is ignored")
    for key in data.keys() - Definition.model_fields.keys():
        if any(key in actions.get(step["action"]).config_model.model_fields for step in steps):
            raise ValueError(f"{key!r} belongs in a step's config, not at the top of the file")
    return data | {"steps": steps}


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
    # The flat dialect: whatever is not the definition's own key describes one crawl.
    own = [*Definition.model_fields, *Definition.unsupported]
    crawl_keys = actions.get("crawl").config_model.model_fields
    keys = [k for k in data if k not in own and (k in crawl_keys or not suggestion(k, own))]
    if not keys:
        raise ValueError("nothing to run: give start_urls, or [[steps]]")
    return [{"action": "crawl", "config": {key: data.pop(key) for key in keys}}]


def _step(table: Any, number: int) -> dict[str, Any]:
    if not isinstance(table, dict) or not isinstance(table.get("config", {}), dict):
        raise ValueError(f"step {number} and its config must be tables")
    table = dict(table)
    action = table.pop("type", None) if "action" not in table else table["action"]
    if not isinstance(action, str):
        raise ValueError(f"step {table.get('name', number)!r} needs an action, such as 'crawl'")
    action = ACTION_ALIASES.get(action, action)
    # Options may stand inline. A near miss of a step's own key stays, to be refused as a typo.
    inline = [k for k in table if k not in _STEP_KEYS and not suggestion(k, list(_STEP_KEYS))]
    config = {key: table.pop(key) for key in inline} | table.get("config", {})
    return {"name": action, **table, "action": action, "config": config}


def _check_actions(steps: list[dict[str, Any]]) -> None:
    known = sorted(registry.actions)
    unknown = list(dict.fromkeys(s["action"] for s in steps if s["action"] not in known))
    if unknown:
        hint = suggestion(unknown[0], known) or f"; the actions are {', '.join(known)}"
        raise ValueError(f"unknown action {', '.join(map(repr, unknown))}{hint}")

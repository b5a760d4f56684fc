"""Parses JSON and YAML.

YAML's scalars stay as they were written, where PyYAML's loaders would turn `NO` into false and
`1.10` into 1.1. Working from its events also bounds aliases and depth, and saves memory.
"""

from dataclasses import dataclass, field
from typing import Any

import yaml

from crawler.extract.page import Unreadable

MAX_DEPTH = 200
MAX_EXPANSION = 100


@dataclass
class _Collection:
    anchor: str | None = None
    size_before: int = 0
    items: list[Any] = field(default_factory=list)


def load_json(source: bytes) -> Any:
    """pydantic's parser shares repeated strings, and needs no decoded copy of the source."""
    from pydantic_core import from_json

    try:
        return from_json(source)
    except ValueError as error:
        raise Unreadable(f"The JSON is cut off or malformed: {error}.") from error


def load_yaml(text: str | bytes) -> Any:
    """The first document in the text."""
    try:
        return _build(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise Unreadable(f"The YAML is malformed{place}.") from error


def _build(text: str | bytes) -> Any:
    stack, size = [_Collection()], 0
    anchors: dict[str | None, tuple[Any, int]] = {}
    for event in yaml.parse(text, yaml.CBaseLoader):
        value: Any
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Collection(event.anchor, size))
            size += 1
            if len(stack) > MAX_DEPTH:
                raise Unreadable(f"The YAML nests more than {MAX_DEPTH} deep.")
            continue
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            size += len(value) + 1
            anchors[event.anchor] = value, len(value) + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            done = stack.pop()
            value = _mapping(done.items) if isinstance(event, yaml.MappingEndEvent) else done.items
            anchors[done.anchor] = value, size - done.size_before
        elif isinstance(event, yaml.AliasEvent):
            value, repeated = anchors.get(event.anchor, ("", 0))
            size += repeated
            if size > MAX_EXPANSION * len(text):
                raise Unreadable(f"The YAML's aliases expand it more than {MAX_EXPANSION} times.")
        else:
            continue
        if len(stack) == 1:
            return value
        stack[-1].items.append(value)
    return None


def _mapping(items: list[Any]) -> dict[str, Any]:
    mapping = {str(key): value for key, value in zip(items[::2], items[1::2], strict=True)}
    merged = mapping.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        if isinstance(other, dict):
            mapping = other | mapping
    return mapping

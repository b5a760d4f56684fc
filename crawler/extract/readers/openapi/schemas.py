"""Describes the JSON Schemas in an API's spec. References to other files are named, not opened."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from crawler.extract.readers import tables

MAX_DEPTH = 6
FIELD_COLUMNS = ("Field", "Type", "Required", "Description")

Node = dict[str, Any]


def mapping(value: object) -> Node:
    """Specs are often not valid, so a value of the wrong kind counts as an empty one."""
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: object) -> str:
    """A value as the spec has it. YAML's scalars are strings already."""
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_true(value: object) -> bool:
    return text(value).lower() == "true"


class Schemas:
    def __init__(self, spec: Node) -> None:
        self.spec = spec

    def resolve(self, value: object) -> Node:
        """Follows `$ref`, keeping what is written beside it."""
        node = mapping(value)
        for _ in range(MAX_DEPTH):
            reference = text(node.get("$ref"))
            if not reference.startswith("#/"):
                break
            target: Any = self.spec
            for step in unquote(reference[2:]).split("/"):
                if isinstance(target, list):
                    target = {str(index): item for index, item in enumerate(target)}
                target = mapping(target).get(step.replace("~1", "/").replace("~0", "~"))
            node = mapping(target) | {key: item for key, item in node.items() if key != "$ref"}
        return node

    def type_of(self, value: object, depth: int = 0) -> str:
        """Such as "string (date)", "array of Pet" or "Cat or Dog"."""
        schema = mapping(value)
        if "$ref" in schema:
            return text(schema["$ref"]).rpartition("/")[2]
        if depth > MAX_DEPTH:
            return ""
        for key, word in (("oneOf", " or "), ("anyOf", " or "), ("allOf", " and ")):
            names = (self.type_of(part, depth + 1) for part in sequence(schema.get(key)))
            if joined := word.join(dict.fromkeys(filter(None, names))):
                return joined
        if items := self.type_of(schema.get("items"), depth + 1) if "items" in schema else "":
            return f"array of {items}"
        kind = " or ".join(map(text, sequence(schema.get("type")) or [schema.get("type")]))
        return f"{kind} ({text(schema['format'])})" if "format" in schema else kind

    def notes(self, node: Node, value: object) -> str:
        """A parameter's or a field's description, with what its schema allows, for a cell."""
        schema = self.resolve(value)
        description = text(node.get("description") or schema.get("description"))
        # A description is Markdown already.
        notes = ["<br>".join(" ".join(part.split()) for part in description.split("\n\n"))]
        if choices := sequence(schema.get("enum") or self.resolve(schema.get("items")).get("enum")):
            notes.append(tables.cell(f"One of: {', '.join(map(text, choices))}"))
        for key in ("const", "default", "minimum", "maximum", "pattern", "example"):
            if shown := text(node.get(key, schema.get(key))):
                notes.append(tables.cell(f"{key.title()}: {shown}"))
        if is_true(node.get("deprecated")):
            notes.append("Deprecated")
        return "<br>".join(filter(None, notes))

    def table(self, schema: object) -> str:
        rows = dict.fromkeys(self._fields(schema, "", 0))  # Schemas that are combined share fields.
        return tables.table([FIELD_COLUMNS, *rows], len(FIELD_COLUMNS)) if rows else ""

    def _fields(self, value: object, prefix: str, depth: int) -> Iterator[tuple[str, ...]]:
        """Within a field, a named schema is not spelled out, as it has a section of its own."""
        if depth > MAX_DEPTH or not value or (prefix and _reference(value)):
            return
        schema = self.resolve(value)
        for key in ("allOf", "oneOf", "anyOf"):
            for part in sequence(schema.get(key)):
                if key == "allOf" or not _reference(part):
                    yield from self._fields(part, prefix, depth + 1)
        yield from self._fields(schema.get("items"), prefix, depth + 1)
        for name, field in mapping(schema.get("properties")).items():
            yield (
                tables.cell(prefix + name),
                tables.cell(self.type_of(field)),
                "yes" if name in sequence(schema.get("required")) else "",
                self.notes(mapping(field), field),
            )
            yield from self._fields(field, f"{prefix}{name}.", depth + 1)


def _reference(value: object) -> str:
    return text(mapping(value).get("$ref"))

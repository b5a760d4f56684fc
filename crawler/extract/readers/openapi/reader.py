"""Reads an OpenAPI 3 or Swagger 2 spec, in JSON or YAML, as a section for each operation."""

import re
from collections.abc import Iterator

from crawler.extract.html.metadata import clean
from crawler.extract.markdown.escaping import (
    code_span,
    fenced,
    link_destination,
    paragraph_from_text,
)
from crawler.extract.page import Page
from crawler.extract.readers import data, tables
from crawler.extract.readers.file import File, NotADocument
from crawler.extract.readers.openapi.schemas import Node, Schemas, is_true, mapping, sequence, text
from crawler.extract.readers.text import edit_prose, markdown_page

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
PARAMETER_COLUMNS = ("Parameter", "In", "Type", "Required", "Description")
_HEADING = re.compile(r"^(#{1,3}) ", re.M)


def read(file: File) -> Page:
    markdown, fields = _write(file)  # The parsed spec is freed here, as it may be large.
    return markdown_page(markdown, file.url, fields)


def _write(file: File) -> tuple[str, dict[str, str]]:
    load = data.load_json if file.start.lstrip().startswith("{") else data.load_yaml
    spec = mapping(load(file.utf8))
    if not spec.keys() & {"openapi", "swagger"} or not spec.keys() & {"info", "paths"}:
        raise NotADocument("Not a document: JSON or YAML that is no OpenAPI spec")
    info = mapping(spec.get("info"))
    title = clean(text(info.get("title"))) or file.name
    blocks = [f"# {_line(title)}", *Spec(spec).blocks()]
    return "\n\n".join(filter(None, blocks)), {
        "title": title,
        "description": clean(text(info.get("summary") or info.get("description"))),
        "api_version": clean(text(info.get("version"))),
    }


class Spec:
    """Each method gives blocks of Markdown, of which some may be empty."""

    def __init__(self, spec: Node) -> None:
        self.spec = spec
        self.components = mapping(spec.get("components"))
        self.schemas = Schemas(spec)

    def blocks(self) -> Iterator[str]:
        yield from self._introduction()
        for group, label in (("paths", ""), ("webhooks", " (webhook)")):
            for path, value in mapping(self.spec.get(group)).items():
                item = self.schemas.resolve(value)
                for method in filter(METHODS.__contains__, item):
                    yield f"## {method.upper()} {_line(path)}{label}"
                    yield from self._operation(item, mapping(item[method]))
        if named := mapping(self.components.get("schemas") or self.spec.get("definitions")):
            yield "## Schemas"
        for name, schema in named.items():
            yield f"### {_line(name)}"
            yield _prose(mapping(schema).get("description"))
            yield self.schemas.table(schema) or self._summary(schema)

    def _introduction(self) -> Iterator[str]:
        spec, info = self.spec, mapping(self.spec.get("info"))
        yield _labelled("Version", info.get("version"))
        yield _prose(info.get("summary"))
        yield _prose(info.get("description"), under=1)
        yield _further_reading(spec)
        if "host" in spec:
            yield f"Server: {_code(text(spec['host']) + text(spec.get('basePath')))}"
        for server in map(mapping, sequence(spec.get("servers"))):
            yield f"Server: {_code(server.get('url'))} {_line(server.get('description'))}".strip()
        for tag in map(mapping, sequence(spec.get("tags"))):
            if description := _prose(tag.get("description")):
                yield from (f"**{_line(tag.get('name'))}**", description)
        schemes = mapping(self.components.get("securitySchemes") or spec.get("securityDefinitions"))
        if schemes:
            yield "## Authentication"
        for name, value in schemes.items():
            scheme = self.schemas.resolve(value)
            facts = (text(scheme.get(key)) for key in ("type", "scheme", "in", "name"))
            yield _labelled(_line(name), ", ".join(filter(None, facts)))
            yield _prose(scheme.get("description"))

    def _operation(self, item: Node, operation: Node) -> Iterator[str]:
        yield paragraph_from_text(text(operation.get("summary") or item.get("summary")))
        yield "Deprecated." if is_true(operation.get("deprecated")) else ""
        yield _prose(operation.get("description") or item.get("description"))
        yield _further_reading(operation)
        yield _labelled("Operation", operation.get("operationId"))
        yield _labelled("Tags", ", ".join(map(text, sequence(operation.get("tags")))))
        needs = map(mapping, sequence(operation.get("security", self.spec.get("security"))))
        yield _labelled("Authentication", " or ".join(" and ".join(n) or "none" for n in needs))

        listed = sequence(item.get("parameters")) + sequence(operation.get("parameters"))
        # An operation's parameter replaces its path's one of the same name.
        parameters = {
            (
                text(parameter.get("name") or parameter.get("$ref")),
                text(parameter.get("in")),
            ): parameter
            for parameter in map(self.schemas.resolve, listed)
        }
        body, rows = self.schemas.resolve(operation.get("requestBody")), []
        for (name, place), parameter in parameters.items():
            if place == "body":  # Swagger 2 has the body among the parameters.
                body = parameter
                continue
            schema = parameter.get("schema", parameter)
            required = "yes" if is_true(parameter.get("required")) else ""
            cells = map(_line, (name, place, self.schemas.type_of(schema), required))
            rows.append([*cells, self.schemas.notes(parameter, schema)])
        if rows:
            yield "### Parameters"
            yield tables.table([PARAMETER_COLUMNS, *rows], len(PARAMETER_COLUMNS))
        if body:
            yield "### Request body"
            yield from self._message(body, set())
        if responses := mapping(operation.get("responses")):
            yield "### Responses"
        shown: set[str] = set()
        for status, response in responses.items():
            if not status.startswith("x-"):
                yield f"**{_line(status)}**"
                yield from self._message(self.schemas.resolve(response), shown)

    def _message(self, message: Node, shown: set[str]) -> Iterator[str]:
        """A request's body or a response. Fields that are among those `shown` are not repeated."""
        yield _prose(message.get("description"))
        yield _labelled("See", message.get("$ref"))
        for name, value in mapping(message.get("headers")).items():
            description = _line(self.schemas.resolve(value).get("description"))
            yield f"Header {_code(name)} {description}".strip()
        for media_type, value in (mapping(message.get("content")) or {"": message}).items():
            content = mapping(value)
            schema = content.get("schema")
            kinds = [media_type and _code(media_type), _line(self.schemas.type_of(schema))]
            if any(kinds):
                yield "Content: " + ", ".join(filter(None, kinds))
            if (table := self.schemas.table(schema)) not in shown:
                shown.add(table)
                yield table
            named = map(self.schemas.resolve, mapping(content.get("examples")).values())
            for example in filter(None, [content.get("example"), *(e.get("value") for e in named)]):
                yield fenced(text(example))

    def _summary(self, schema: object) -> str:
        """For a schema that has no fields, such as a list of allowed words."""
        facts = mapping(schema) | {"description": ""}
        kind = _line(self.schemas.type_of(schema)) or "any"
        return f"Type: {kind}. {self.schemas.notes({}, facts)}".strip()


def _line(value: object) -> str:
    return tables.cell(" ".join(text(value).split()))


def _code(value: object) -> str:
    return code_span(" ".join(text(value).split()) or "/")


def _labelled(label: str, value: object) -> str:
    return f"{label}: {_line(value)}" if text(value) else ""


def _prose(value: object, under: int = 3) -> str:
    """A description is Markdown. Its headings are moved down, to stay within their section."""
    return edit_prose(text(value), lambda prose: _HEADING.sub("#" * under + r"\1 ", prose))


def _further_reading(node: Node) -> str:
    docs = mapping(node.get("externalDocs"))
    url = text(docs.get("url"))
    return url and f"[{_line(docs.get('description') or url)}]({link_destination(url)})"

"""What every route accepts: bounded bodies and pages, and only text that can be stored."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict
from ninja import Field, Schema
from ninja.errors import HttpError
from ninja.parser import Parser
from pydantic import BeforeValidator

from crawler.search.filters import Filters
from jobs.definitions.options import suggestion
from jobs.errors import Refused
from jobs.utils.text import storable
from quaero import tokens
from quaero.models import Token

MAX_BODY = 1024 * 1024
MAX_NESTING = 32
MAX_PAGE = 1000
COMMA_SEPARATED = {"tag", "tags", "status", "level"}  # These may also be repeated.

_EXAMPLE = 'id = "docs"\nstart_urls = ["https://docs.example.com/"]\n'
TOML_BODY = {
    "requestBody": {
        "required": True,
        "content": {"text/plain": {"schema": {"type": "string"}, "example": _EXAMPLE}},
    }
}

T = TypeVar("T")
Direction = Annotated[Literal["asc", "desc"], BeforeValidator(str.lower)]
Id = Annotated[int, Field(ge=0, le=2**63 - 1)]


class Page(Schema):
    limit: int = Field(50, ge=1, le=MAX_PAGE)
    offset: int = Field(0, ge=0, le=10**9)

    def of(self, rows: QuerySet[Any, T]) -> list[T]:
        return list(rows[self.offset : self.offset + self.limit])

    def envelope(self, total_count: int) -> dict[str, int]:
        return {"total_count": total_count, "limit": self.limit, "offset": self.offset}


class DocumentFilters(Schema):
    definition_id: list[str] = Field([], description="Repeat it for several")
    tag: str = Field("", description="Comma-separated; a document must have them all")
    since: str = Field("", description="Changed since a date, a time, or a time ago such as 7d")
    source_type: str = ""
    job_id: Id | None = Field(None, description="The job that last added or changed it")
    tags: str = Field("", description="The same as `tag`")
    sourceType: str = Field("", description="The same as `source_type`")

    def filters(self, request: HttpRequest) -> Filters:
        tag = ",".join(filter(None, [self.tag, self.tags]))
        source_type = self.source_type or self.sourceType
        definition_id = visible(request, ",".join(self.definition_id))
        Filters(",".join(self.definition_id)).check()
        return Filters(definition_id, tag, self.since, source_type, self.job_id)


def visible(request: HttpRequest, definition_id: str = "") -> str:
    """The `definition_id` to filter by, within those that the caller's token is limited to."""
    caller = vars(request)["auth"]
    return tokens.narrow(definition_id, caller.definitions if isinstance(caller, Token) else [])


class StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        data = json.loads(request.body, parse_constant=_refuse_constant)
        _check(data)
        return data

    def parse_querydict(
        self, data: MultiValueDict[str, Any], list_fields: list[str], request: HttpRequest
    ) -> dict[str, Any]:
        """An empty parameter, as a form sends it, counts as left out."""
        given = {name: list(dict.fromkeys(filter(None, values))) for name, values in data.lists()}
        for name, values in given.items():
            if len(values) > 1 and name not in (*COMMA_SEPARATED, *list_fields):
                raise Refused(f"{name}: give it once")
        return {
            name: values if name in list_fields else ",".join(values)
            for name, values in given.items()
            if values
        }


def check_request(request: HttpRequest) -> None:
    length = request.headers.get("Content-Length") or "0"
    if not length.isdecimal() or len(length) > 9 or int(length) > MAX_BODY:
        raise HttpError(413, f"A request's body can be at most {MAX_BODY:,} bytes")
    if "Transfer-Encoding" in request.headers:  # Django would read such a body as empty.
        raise HttpError(411, "Send the body with a Content-Length")
    _check([request.path, *(values for _, values in request.GET.lists())])


def only_known_parameters(view: Callable[..., T]) -> Callable[..., T]:
    """A mistyped filter would otherwise pass for no filter."""

    @wraps(view)
    def checked(request: HttpRequest, **values: Any) -> T:
        known = _parameters_of(view) if request.GET else []
        for name in request.GET:
            if name not in known:
                listed = f"; this route takes {', '.join(known) or 'none'}"
                hint = suggestion(name[:100], known) or listed
                raise Refused(f"Unknown parameter {name[:100]!r}{hint}")
        return view(request, **values)

    return checked


def _parameters_of(view: Any) -> list[str]:
    models = view._ninja_operation.models
    queries = [model for model in models if model.__ninja_param_source__ == "query"]
    return sorted(name for model in queries for name in model.__ninja_flatten_map__)


def toml_of(request: HttpRequest) -> str:
    """The body, for routes declared with `openapi_extra=TOML_BODY`."""
    try:
        if request.content_type == "application/json" and request.body.lstrip().startswith(b"{"):
            raise Refused("Send the definition's TOML itself as the body")
        return request.body.decode()
    except UnicodeDecodeError:
        raise Refused("The body is not UTF-8 text") from None


def _check(value: Any, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise Refused(f"JSON can be nested at most {MAX_NESTING} deep")
    if isinstance(value, str) and storable(value) != value:
        raise Refused("Text cannot hold NUL or half a surrogate pair")
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            _check(item, depth + 1)


def _refuse_constant(name: str) -> None:
    raise Refused(f"{name} is not a JSON number")

"""What can be said about a source, checked the same way wherever it comes from."""

import math
from datetime import timedelta
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StrictInt,
    ValidationError,
    field_validator,
    model_validator,
)

from jobs.definitions.options import Documented, OneOrMany, Url, Words, suggestion
from jobs.errors import Refused
from jobs.models import Priority, Source
from jobs.sources import definition
from jobs.utils.text import storable
from jobs.utils.values import describe, parse_duration

Text = Annotated[str, Field(max_length=1000)]
Texts = Annotated[list[Text], OneOrMany, Field(max_length=200)]


def _check_rate(rate: int | str) -> int | str:
    if isinstance(rate, int):
        return min(max(rate, 0), 1_000_000)
    rate = rate.strip()
    if rate.replace(".", "", 1).isdecimal():
        rate += "s"  # As source managers read it.
    if len(rate) > 50 or parse_duration(rate) > timedelta(hours=1):
        raise ValueError("a delay may be at most an hour")
    return rate or 0


class PageSelectors(BaseModel):
    container: Text | None = None
    body: Text | None = None
    content: Text | None = None
    exclude: Texts | None = None


class Selectors(BaseModel):
    """A source manager's selectors. Only those for content and exclusions have a use here."""

    article: PageSelectors | None = None
    page: PageSelectors | None = None

    def as_fields(self) -> dict[str, Any]:
        kinds = [kind for kind in (self.article, self.page) if kind]
        content = [css for kind in kinds if (css := kind.body or kind.content)]
        content = content or [kind.container for kind in kinds if kind.container]
        excluded = [css for kind in kinds for css in kind.exclude or [] if css.strip()]
        return {
            "content_selector": ", ".join(dict.fromkeys(content)),
            "exclude_selectors": list(dict.fromkeys(excluded)),
        }


class SourceFields(Documented):
    """A key that is absent or null is left as it is."""

    model_config = ConfigDict(str_strip_whitespace=True)

    name: str | None = Field(None, max_length=200)
    """Defaults to the URL, without its scheme."""
    url: Url | None = None
    """Where the crawl starts. It covers the whole host."""
    enabled: bool | None = None
    priority: str | None = None
    """critical, high, normal or low. Anything else is normal."""
    rate_limit: Annotated[StrictInt | str, AfterValidator(_check_rate)] | None = None
    """An integer is requests a second; a string such as "2s" is the delay between them."""
    max_depth: int | None = Field(None, ge=-1, le=1_000_000)
    """The start page has depth 1. -1 is no limit."""
    max_pages: int | None = Field(None, ge=0, le=1_000_000_000)
    """0 is no limit."""
    include_patterns: Texts | None = None
    exclude_patterns: Texts | None = None
    content_selector: Text | None = None
    exclude_selectors: Texts | None = None
    selectors: Selectors | None = None
    """A source manager's way to give `content_selector` and `exclude_selectors`."""
    tags: Words | None = None
    auth: dict[str, str | dict[str, str]] | None = None
    """A crawl's `auth` table, which names secrets: {"bearer": "{wiki_token}"}."""
    schedule: str | None = Field(None, max_length=200)
    """Five-field cron, in place of the computed interval."""
    timezone: str | None = Field(None, max_length=100)
    max_retries: int | None = Field(None, ge=0, le=10)
    retry_backoff_seconds: int | None = Field(None, ge=1, le=3600)

    @model_validator(mode="before")
    @classmethod
    def _refuse_typos(cls, data: Any) -> Any:
        """Other strangers pass, so that what a read returned can be sent back."""
        for key in data.keys() - cls.model_fields.keys() if isinstance(data, dict) else ():
            if hint := suggestion(key[:100], list(cls.model_fields)):
                raise ValueError(f"unknown key {key!r}{hint}")
        return data

    @field_validator("priority")
    @classmethod
    def _known_priority(cls, value: str | None) -> str | None:
        if value is None:
            return None
        return value.lower() if value.lower() in Priority.values else Priority.NORMAL.value


NAMES = [name for name in SourceFields.model_fields if name != "selectors"]


def clean(data: dict[str, Any]) -> dict[str, Any]:
    """The given values as a `Source` holds them. Raises `Refused`."""
    try:
        given = SourceFields.model_validate(data)
    except ValidationError as error:
        raise Refused(describe(error)) from None
    fields = given.selectors.as_fields() if given.selectors else {}
    fields |= given.model_dump(exclude_none=True, exclude={"selectors"})
    if "rate_limit" in fields:
        fields["rate_has_no_unit"] = False
    # The crawl judges its own keys. It sees these alone, so that the verdict on an event never
    # depends on which others came first.
    try:
        trial = definition.describe(Source(**{"url": "https://example.com/"} | fields))
    except Refused as error:
        raise Refused(str(error).removeprefix("step 'crawl': ")) from None
    if trial.warnings:
        raise Refused(trial.warnings[0].removesuffix(", and is ignored"))
    return fields


def clean_external(data: dict[str, Any]) -> dict[str, Any]:
    """The same for a source manager's data, which we cannot ask anyone to correct."""
    data = {key: value for key, value in data.items() if key in SourceFields.model_fields}
    if isinstance(data.get("name"), str):
        data["name"] = storable(data["name"], 200)
    if data.get("url") == "":
        del data["url"]
    if isinstance(data.get("rate_limit"), str):
        try:
            _check_rate(data["rate_limit"])
        except ValueError:
            data["rate_limit"] = 0
    fields = clean(data)
    if "rate_limit" in fields:
        fields["rate_has_no_unit"] = isinstance(fields["rate_limit"], int)
    return fields


def typed_rate(text: str) -> int | str:
    """In a form or on the command line, a number alone is requests a second."""
    if len(text) >= 10 or not text.replace(".", "", 1).isdecimal():
        return text
    rate = float(text)
    return int(rate) if rate.is_integer() else f"{math.ceil(1000 / rate)}ms"


def typed_auth(pairs: list[str]) -> dict[str, Any]:
    """Reads `bearer={token}` and `headers.X-Key={key}` into an `auth` table."""
    auth: dict[str, Any] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or key == "headers":
            raise Refused("auth: write each like bearer={token} or headers.X-Key={key}")
        if key.startswith("headers."):
            auth.setdefault("headers", {})[key.removeprefix("headers.")] = value
        else:
            auth[key] = value
    return auth

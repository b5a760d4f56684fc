"""Nothing that arrives here is trusted to name a private address."""

from typing import Any, Literal

from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from ninja import Field, Query, Router, Status
from pydantic import BaseModel

from crawler import start
from crawler.pages.preview import preview
from jobs import lifecycle, registry
from jobs.definitions import store
from jobs.definitions.parsing import Parsed, id_from, parse, parse_data
from jobs.errors import Conflict, Refused
from jobs.models import JobDefinition
from quaero.api import job_json, replies
from quaero.api.cookies import Cookie, save_cookies
from quaero.api.inputs import TOML_BODY, Direction, Page, toml_of
from quaero.api.jobs import save_and_start

router = Router(tags=["definitions"])

API = JobDefinition.Origin.API
# What a reply holds beside the definition's own keys. Sent back, they are ignored.
READ_ONLY = ["origin", "next_run_at", "created_at", "updated_at"]


class DefinitionList(Page):
    type: str = Field("", description="Its label, or the action of its first step")
    enabled: bool | None = None
    order_by: Literal["id", "name", "created_at", "updated_at", "next_run_at"] = "name"
    order_dir: Direction = "asc"


class Written(BaseModel, extra="allow"):
    """The keys of a definition in any dialect, or its text in `toml`."""

    toml: str = ""

    @property
    def given(self) -> dict[str, Any]:
        ignored = {*READ_ONLY, "warnings"}
        return {key: value for key, value in (self.model_extra or {}).items() if key not in ignored}

    def as_new(self) -> Parsed:
        keys = self.given
        if not self.toml:
            return parse_data({"id": id_from(str(keys.get("name", "")).lower())} | keys)
        parsed = parse(self.toml, str(keys.get("id") or ""))
        if key := _disagreement(keys, parsed):
            written = parsed.definition.as_json().get(key)
            raise Refused(f"{key}: the TOML makes it {written!r:.100}; change it there")
        return parsed

    def as_replacement(self, before: JobDefinition) -> Parsed:
        keys = self.given
        # A reply that is sent back holds both. The one that was edited counts.
        if not self.toml or (
            self.toml == before.toml and keys.keys() - {"id"} and keys != before.spec
        ):
            return parse_data({"id": before.pk} | keys)
        parsed = store.parse_for(before, self.toml)
        if keys != before.spec and (key := _disagreement(keys, parsed)):
            raise Conflict(
                f"{key} and toml disagree, and neither is as stored. "
                "Read the definition again, or send only one of them"
            )
        return parsed


def _disagreement(keys: dict[str, Any], parsed: Parsed) -> str:
    spec = parsed.definition.as_json()
    return next((key[:100] for key, value in keys.items() if value not in (spec.get(key), "")), "")


class QuickCrawl(BaseModel, extra="allow"):
    """Also takes every other key of a flat crawl definition."""

    url: str = Field(examples=["https://docs.example.com/"])
    name: str = ""
    max_depth: int = 2
    max_pages: int = 10
    include_patterns: list[str] = []
    exclude_patterns: list[str] = []
    cookies: list[Cookie] = []


@router.get("/job-definitions", response=replies.Definitions)
def list_definitions(request: HttpRequest, asked: Query[DefinitionList]) -> dict[str, Any]:
    rows = JobDefinition.objects.order_by("-" * (asked.order_dir == "desc") + asked.order_by, "pk")
    if asked.enabled is not None:
        rows = rows.filter(enabled=asked.enabled)
    if asked.type:
        action = registry.aliases.get(asked.type, asked.type)
        rows = rows.filter(Q(spec__type=asked.type) | Q(spec__steps__0__action=action))
    return {"job_definitions": list(map(_describe, asked.of(rows)))} | asked.envelope(rows.count())


@router.post("/job-definitions", response={201: replies.Definition})
def create_definition(request: HttpRequest, written: Written) -> Any:
    parsed = written.as_new()
    with transaction.atomic():
        if _exists(parsed):
            raise Conflict(f"A definition already has the id {parsed.definition.id}")
        return Status(201, _save(parsed))


@router.post("/job-definitions/validate", response={200: dict, 400: dict}, openapi_extra=TOML_BODY)
def validate_definition(request: HttpRequest, name: str = "") -> Any:
    """Saves nothing. `name` stands in for a missing id and name, as a file's name does."""
    try:
        parsed = parse(toml_of(request), name or "unnamed")
        store.check_chain(parsed.definition)
    except Refused as error:
        return Status(400, {"valid": False, "error": str(error), "message": "It is not valid"})
    reply = {"valid": True, "error": "", "message": "It is valid", "warnings": parsed.warnings}
    return reply | {"job_definition": parsed.definition.as_json()}


@router.post(
    "/job-definitions/upload",
    response={200: replies.Definition, 201: replies.Definition},
    openapi_extra=TOML_BODY,
)
def upload_definition(request: HttpRequest, name: str = "") -> Any:
    """Creates or replaces. `name` stands in for a missing id and name, as a file's name does."""
    parsed = parse(toml_of(request), name)
    return Status(200 if _exists(parsed) else 201, _save(parsed))


@router.post("/job-definitions/preview", response=replies.Preview, openapi_extra=TOML_BODY)
def preview_crawl(request: HttpRequest) -> dict[str, Any]:
    """Fetches a few pages, and says what would be kept and skipped, and why. Stores nothing."""
    parsed = parse(toml_of(request), "preview")
    urls, summary, error = preview(parsed, trusted=False)
    found = {"urls": urls, "count": len(urls), "summary": summary, "error": error}
    return found | {"warnings": parsed.warnings}


@router.post("/job-definitions/quick-crawl", response={202: replies.Started})
def quick_crawl(request: HttpRequest, crawl: QuickCrawl) -> Any:
    options = crawl.model_dump(exclude={"url", "cookies"})
    options["id"] = options.get("id") or start.default_id([crawl.url]) + start.QUICK
    with transaction.atomic():
        if crawl.cookies:
            options["auth_id"] = save_cookies(crawl.url, crawl.cookies).name
        return Status(202, save_and_start([crawl.url], options))


@router.get("/job-definitions/{definition_id}", response=replies.Definition)
def show_definition(request: HttpRequest, definition_id: str) -> dict[str, Any]:
    return _describe(store.get(definition_id))


@router.put("/job-definitions/{definition_id}", response=replies.Definition)
def replace_definition(request: HttpRequest, definition_id: str, written: Written) -> Any:
    parsed = written.as_replacement(store.get(definition_id))
    if parsed.definition.id != definition_id:
        raise Refused(f"The id must stay {definition_id}, as its documents belong to that id")
    return _save(parsed)


@router.delete("/job-definitions/{definition_id}", response={204: None})
def delete_definition(request: HttpRequest, definition_id: str) -> Any:
    """Cancels its job. Its documents and finished jobs stay."""
    store.delete(definition_id, API)
    return Status(204, None)


@router.get("/job-definitions/{definition_id}/export")
def download_definition(request: HttpRequest, definition_id: str) -> HttpResponse:
    row = store.get(definition_id)
    headers = {"Content-Disposition": content_disposition_header(True, f"{row.pk}.toml")}
    return HttpResponse(
        store.portable_text(row), "application/toml; charset=utf-8", headers=headers
    )


@router.post("/job-definitions/{definition_id}/execute", response={202: replies.Started})
def run_definition(request: HttpRequest, definition_id: str, full: bool = False) -> Any:
    """With `full`, every page is fetched whole, whatever its validators say."""
    job = lifecycle.start(store.get(definition_id), trigger="api", full=full)
    return Status(202, job_json.started(job))


def _exists(parsed: Parsed) -> bool:
    return JobDefinition.objects.filter(pk=parsed.definition.id).exists()


def _save(parsed: Parsed) -> dict[str, Any]:
    return _describe(store.save(parsed, API, trusted=False)) | {"warnings": parsed.warnings}


def _describe(row: JobDefinition) -> dict[str, Any]:
    described: dict[str, Any] = row.spec | {"toml": row.toml}
    return described | {name: getattr(row, name) for name in READ_ONLY}

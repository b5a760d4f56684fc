"""Sources. A token never earns trust, so their URLs must be public or in `private_networks`."""

from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema
from pydantic import BaseModel

from jobs.definitions.options import Url
from jobs.models import Source
from jobs.sources import editing, queries, reports
from jobs.sources.fields import SourceFields
from quaero.api.inputs import Page

router = Router(tags=["sources"])
Json = dict[str, Any]


class NewSource(SourceFields):
    url: Url
    """Where the crawl starts. It covers the whole host."""


class Batch(BaseModel):
    sources: list[NewSource] = Field(min_length=1, max_length=editing.MAX_BATCH)


class SourceFilters(Schema):
    search: str = Field("", description="Part of a name or URL")
    enabled: bool | None = None
    sort_by: Literal["name", "url", "enabled", "created_at"] = "name"
    sort_order: Literal["asc", "desc"] = "asc"


class SourcePage(SourceFilters, Page):
    page: int | None = Field(None, ge=1, le=10**6, description="In place of `offset`")


@router.get("/v1/sources")
def list_sources(request: HttpRequest, asked: Query[SourcePage]) -> Json:
    if asked.page:
        asked.offset = (asked.page - 1) * asked.limit
    order = f"{'-' if asked.sort_order == 'desc' else ''}{asked.sort_by}"
    sources = queries.matching(asked.search, asked.enabled).order_by(order, "pk")
    total = sources.count()
    return {
        "sources": [report.as_source() for report in reports.of_many(asked.of(sources))],
        "total": total,
        "page": asked.offset // asked.limit + 1,
        "per_page": asked.limit,
        "total_pages": -(-total // asked.limit),
    }


@router.post("/v1/sources", response={201: Json})
def create_source(request: HttpRequest, body: NewSource) -> Json:
    return _shown(editing.create(body.model_dump(), trusted=False))


@router.post("/v1/sources/batch", response={201: Json})
def create_sources(request: HttpRequest, body: Batch) -> Json:
    """Adds none if any is refused."""
    created = editing.create_many([each.model_dump() for each in body.sources], trusted=False)
    shown = [report.as_source() for report in reports.of_many(created)]
    return {"sources": shown, "count": len(shown)}


@router.get("/v1/sources/{source_id}")
def read_source(request: HttpRequest, source_id: str) -> Json:
    return _shown(queries.get(source_id))


@router.patch("/v1/sources/{source_id}", operation_id="patch_source")
@router.put("/v1/sources/{source_id}")
def update_source(request: HttpRequest, source_id: str, body: SourceFields) -> Json:
    """Changes only the keys that are sent."""
    return _shown(editing.update(queries.get(source_id), body.model_dump(), trusted=False))


@router.delete("/v1/sources/{source_id}", response={204: None})
def delete_source(request: HttpRequest, source_id: str) -> HttpResponse:
    """Cancels its crawl and deletes its definition. Its documents stay."""
    editing.delete(queries.get(source_id))
    return HttpResponse(status=204)


@router.patch("/v1/sources/{source_id}/enable", operation_id="patch_enable_source")
@router.post("/v1/sources/{source_id}/enable")
def enable_source(request: HttpRequest, source_id: str) -> Json:
    """Makes it due now."""
    return _shown(editing.set_enabled(queries.get(source_id), True))


@router.patch("/v1/sources/{source_id}/disable", operation_id="patch_disable_source")
@router.post("/v1/sources/{source_id}/disable")
def disable_source(request: HttpRequest, source_id: str) -> Json:
    """Also pauses a crawl that is running."""
    return _shown(editing.set_enabled(queries.get(source_id), False))


def _shown(source: Source) -> Json:
    return reports.of(source).as_source()

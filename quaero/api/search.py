from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from crawler.documents.queries import Filters
from crawler.documents.search import search
from quaero.api.inputs import Id, Page

router = Router(tags=["documents"])


class DocumentFilters(Schema):
    definition_id: str = ""
    tag: str = Field("", description="Comma-separated; a document must have them all")
    since: str = Field("", description="Changed since a date, a time, or a time ago such as 7d")
    source_type: str = ""
    job_id: Id | None = Field(None, description="The job that last added or changed it")
    tags: str = Field("", description="The same as `tag`")
    sourceType: str = Field("", description="The same as `source_type`")

    def filters(self) -> Filters:
        tag, source_type = self.tag or self.tags, self.source_type or self.sourceType
        return Filters(self.definition_id, tag, self.since, source_type, self.job_id)


class Search(DocumentFilters, Page):
    q: str = Field("", description='`words "a phrase" -without this OR that prefix*`')
    limit: int = Field(50, ge=1, description="More than 100 counts as 100")
    content: bool = Field(True, description="Include `content_markdown`")


@router.get("/search")
def search_documents(request: HttpRequest, asked: Query[Search]) -> dict[str, Any]:
    """Best first. `highlights` are the spans of `brief` that matched, in code points."""
    asked.limit = min(asked.limit, 100)
    found = search(asked.q, asked.filters(), limit=asked.limit, offset=asked.offset)
    results = [hit.as_json(content=asked.content) for hit in found.hits]
    reply = {"results": results, "count": len(results), "query": asked.q, "capped": found.capped}
    return reply | asked.envelope(found.total)

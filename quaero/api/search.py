from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router

from crawler.search.results import search
from quaero.api import document_json, replies
from quaero.api.inputs import DocumentFilters, Page

router = Router(tags=["documents"])


class Search(DocumentFilters, Page):
    q: str = Field("", description='`words +needed "a phrase" -without this OR that prefix*`')
    limit: int = Field(50, ge=1, description="More than 100 counts as 100")
    content: bool = Field(True, description="Include `content_markdown`")


@router.get("/search", response=replies.SearchResults)
def search_documents(request: HttpRequest, asked: Query[Search]) -> dict[str, Any]:
    """Best first. `highlights` are the spans of `brief` that matched, in code points."""
    asked.limit = min(asked.limit, 100)
    found = search(asked.q, asked.filters(request), limit=asked.limit, offset=asked.offset)
    results = [
        document_json.one(hit.document, content=asked.content) | hit.excerpt() for hit in found.hits
    ]
    reply = {"results": results, "count": len(results), "query": asked.q, "capped": found.capped}
    reply |= {"notes": found.notes, "corrections": found.corrections}
    return reply | asked.envelope(found.total)

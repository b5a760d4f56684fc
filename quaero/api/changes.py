from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from crawler.documents import changes, feed
from crawler.search.filters import Filters
from quaero.api import replies
from quaero.api.inputs import MAX_PAGE, visible

router = Router(tags=["documents"])


class Following(Schema):
    after: str = Field("", description="The cursor of an export or a change")
    limit: int = Field(MAX_PAGE, ge=1, le=MAX_PAGE)
    definition_id: list[str] = Field([], description="Repeat it for several")
    tag: str = ""
    since: str = Field("", description="A date, or a time ago such as 7d")
    matching: str = Field("", description="Words that must all be in the added or removed lines")


@router.get("/changes", response=replies.Changes)
def list_changes(request: HttpRequest, asked: Query[Following]) -> dict[str, Any]:
    """Oldest first. Go on from `next_cursor`. Status 410 means: export again.

    With `matching`, `since` or `tag`, each change also has its `title` and its lines, in `edits`.
    """
    filters = Filters(visible(request, ",".join(asked.definition_id)), asked.tag, asked.since)
    page, cursor = changes.read(filters, asked.matching, after=asked.after, limit=asked.limit)
    reply = {"changes": page, "count": len(page)}
    return reply | {"next_cursor": cursor, "has_more": cursor != feed.head()}

from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from crawler.documents import feed
from quaero.api import replies
from quaero.api.inputs import MAX_PAGE

router = Router(tags=["documents"])


class Following(Schema):
    after: str = Field("", description="The cursor of an export or a change")
    limit: int = Field(MAX_PAGE, ge=1, le=MAX_PAGE)
    definition_id: str = ""


@router.get("/changes", response=replies.Changes)
def list_changes(request: HttpRequest, asked: Query[Following]) -> dict[str, Any]:
    """Oldest first. Go on from `next_cursor`. Status 410 means: export again."""
    changes, cursor = feed.read(asked.after, asked.limit, asked.definition_id)
    reply = {"changes": [change.as_json() for change in changes], "count": len(changes)}
    return reply | {"next_cursor": cursor, "has_more": cursor != feed.head()}

"""What `sync` needs to know of a service."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Protocol

from crawler import extract
from crawler.connectors.api import Api

# Dates in queries are read in the account's time zone, and search lags behind writes.
OVERLAP = timedelta(days=1)

# The query parameters that lead to a page of a listing. Empty for the first.
Cursor = dict[str, Any]


@dataclass
class Attachment:
    name: str
    media_type: str
    # Where people open it, and where the API gives its bytes.
    url: str
    download_url: str
    metadata: dict[str, Any]

    @property
    def is_readable(self) -> bool:
        """By its name or an exact type, as a file that gives no document is fetched every time."""
        is_vague = self.media_type in ("", "application/octet-stream")
        return extract.is_readable("unknown" if is_vague else self.media_type, self.name)


@dataclass
class Item:
    id: str
    # Differs whenever the item's document would.
    stamp: str
    # What the listing gave of its content, if that was asked for.
    content: Any = None
    attachment: Attachment | None = None

    def __str__(self) -> str:
        return f"{self.id} ({self.attachment.name})" if self.attachment else self.id


class ResultPage(NamedTuple):
    items: list[Item]
    next: Cursor | None


class Article(NamedTuple):
    url: str
    title: str
    html: str
    metadata: dict[str, Any]


class Connector(Protocol):
    api: Api
    # Where people browse, without a final slash.
    site: str
    # Which items belong.
    query: str
    # Whatever else decides their text. Raise its number when `read` starts to give another.
    recipe: str

    def check_sign_in(self) -> None: ...

    def result_page(
        self, cursor: Cursor, since: datetime | None, *, content: bool
    ) -> ResultPage: ...

    def read(self, item: Item) -> Article | None:
        """Fetches what the listing left out. None if the item has gone in the meantime."""


def changed_since(field: str, since: datetime | None) -> str:
    return f'{field} >= "{since - OVERLAP:%Y-%m-%d %H:%M}"' if since else ""

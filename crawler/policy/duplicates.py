"""Which of several pages with one text are the same page, and which of those is kept."""

from typing import Any, Protocol

from crawler.policy.identity import identity
from crawler.policy.scope import Scope


class Page(Protocol):
    url: str
    title: str
    metadata: Any


def canonical_of(page: Page) -> str:
    return identity(page.metadata.get("canonical_url") or page.url)


def are_same(one: Page, other: Page) -> bool:
    """For pages with the same text."""
    return one.title == other.title or canonical_of(one) == canonical_of(other)


def preference(page: Page, scope: Scope) -> tuple[int, bool, int, str]:
    """The lowest is kept. It is a total order, so the order of fetching does not decide."""
    return scope.rank_of(page.url), canonical_of(page) != page.url, len(page.url), page.url

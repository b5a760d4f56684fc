"""What the tools have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from pydantic import BaseModel

from crawler.models import Document
from crawler.search.filters import Filters
from jobs.errors import NotFound
from jobs.models import Job
from quaero import tokens


@dataclass(frozen=True)
class Caller:
    may_crawl: bool = False
    # The ids of the definitions that it is limited to, if any.
    definitions: Sequence[str] = ()
    # Called with a job that is waiting or running, to see that some worker will run it.
    find_workers: Callable[[Job], None] | None = None

    def filters(self, definition: str = "", tag: str = "", since: str = "") -> Filters:
        try:
            filters = Filters(tokens.narrow(definition, self.definitions), tag, since)
            return filters.check() if definition else filters
        except NotFound as error:
            raise NotFound(f"{error}. The sites tool lists the ids") from None


class Tool(BaseModel, extra="forbid"):
    """A subclass's fields are the arguments, and its docstring is what a model is told."""

    name: ClassVar[str]
    title: ClassVar[str]
    read_only: ClassVar[bool] = True
    for_crawlers: ClassVar[bool] = False  # Offered only to a caller who may crawl.

    def run(self, caller: Caller) -> str:
        """The answer. Raise `Refused` with what to try in its place."""
        raise NotImplementedError


def day(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d}"


def about(document: Document) -> list[str]:
    """The lines that say where a document is from, and how far its text can be trusted."""
    published = str(document.metadata.get("published", ""))[:10]
    dates = [f"published {published}"] if published else []
    dates += [f"text as of {day(document.changed_at)}", f"checked {day(document.checked_at)}"]
    lines = [f"Site: {document.definition_id} ({', '.join(dates)})"]
    reason = " ".join(document.removal_reason.split())[:300]
    if document.gone:
        lines.append(
            f"Warning: this page is gone from its site, and this is an old copy ({reason})"
        )
    elif document.held:
        lines.append(f"Warning: this text may be out of date, as recrawls found: {reason}")
    return lines

"""The keys of `jira` and `confluence` steps."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from crawler.config import Pause
from jobs.definitions.options import Options, Url, Words
from jobs.outbound.credentials import Credentials
from jobs.outbound.urls import host_of
from jobs.utils.values import Duration

_QUOTED_OR_ORDER = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(\border\s+by\b)""", re.I)


def _without_order(query: str) -> str:
    """We choose the order, so that edits made during a listing do not shuffle its pages."""
    order = next((found for found in _QUOTED_OR_ORDER.finditer(query) if found[1]), None)
    return (query[: order.start()] if order else query).strip()


Query = Annotated[str, Field(max_length=4000), AfterValidator(_without_order)]


def one_of(field: str, keys: list[str]) -> str:
    """A JQL or CQL clause, or "" if there are no keys."""
    quoted = ('"' + re.sub(r'["\\]', r"\\\g<0>", key) + '"' for key in keys)
    return f"{field} in ({', '.join(quoted)})" if keys else ""


def all_of(*clauses: str) -> str:
    return " AND ".join(f"({clause})" for clause in clauses if clause)


class ConnectorConfig(Options):
    base_url: Url
    """Where people open the site, with its context path if it has one."""
    api_url: Url | None = None
    """The API's address when that differs, as it does for scoped Cloud tokens."""
    deployment: Literal["cloud", "datacenter"] | None = None
    """By default, Cloud for Atlassian's own domains and Data Center for any other."""
    auth: Credentials | None = None
    """Without it, only what anonymous visitors can see is read."""
    list_all_every: Duration = Field(timedelta(hours=12), le=timedelta(days=1))
    """How often a run also lists every id, to find what was deleted or moved. "0s" is always."""
    rate_limit: Pause = timedelta(seconds=1)
    """The gap between requests: "2s", or a number of milliseconds."""
    retry_attempts: int = Field(3, ge=0, le=10)
    retry_backoff: Pause = timedelta(seconds=1)
    """The wait before the first retry. It doubles each time."""
    request_timeout: Duration = Field(
        timedelta(seconds=60), gt=timedelta(0), le=timedelta(minutes=10)
    )
    """The most time for one whole response."""
    attachments: bool = False
    """Also read attached files, each as a document of its own."""
    tags: Words = []
    keep_removed: bool = False
    """Keep what is gone searchable, marked as gone."""

    @property
    def is_cloud(self) -> bool:
        if self.deployment:
            return self.deployment == "cloud"
        host = host_of(self.api_url or self.base_url)
        return host.endswith((".atlassian.net", ".atlassian.com", ".jira.com"))

    def named_urls(self) -> list[str]:
        return [self.api_url or self.base_url]


class JiraConfig(ConnectorConfig):
    projects: Words = []
    """Project keys, such as "ENG"."""
    jql: Query = ""
    """Which issues to read. With `projects`, both must match."""
    comments: bool = True
    """Whether a document includes the issue's comments."""

    @model_validator(mode="after")
    def _check_scope(self) -> Self:
        if not self.projects and not self.jql:
            raise ValueError('give projects, or jql with a condition such as "project = ENG"')
        return self


class ConfluenceConfig(ConnectorConfig):
    spaces: Words = []
    """Space keys, such as "ENG"."""
    cql: Query = ""
    """Which pages and blog posts to read. With `spaces`, both must match."""

    @model_validator(mode="after")
    def _check_scope(self) -> Self:
        if not self.spaces and not self.cql:
            raise ValueError('give spaces, or cql with a condition such as "label = runbook"')
        return self

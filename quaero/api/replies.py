"""The shapes that OpenAPI promises. A reply may hold more than its shape names."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from crawler.models import Change as ChangeRow
from crawler.models import Outcome
from jobs.models import Level, Status


class Reply(BaseModel, extra="allow"):
    pass


class Page(Reply):
    total_count: int
    limit: int
    offset: int


class Message(Reply):
    message: str


class JobMessage(Message):
    job_id: int


class Started(JobMessage):
    job_name: str
    status: Status


class NewJob(Message):
    original_job_id: int
    new_job_id: int


class Job(Reply):
    id: int
    parent_id: int | None
    definition_id: str
    name: str
    type: str
    status: Status
    error: str
    progress: dict[str, Any]
    config: dict[str, Any]
    child_count: int
    document_count: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class ChangedJob(Message):
    job: Job


class Group(Reply):
    parent: Job
    children: list[Job]


class Jobs(Page):
    jobs: list[Job]


class Groups(Page):
    groups: list[Group]
    orphans: list[Job]


class Url(Reply):
    url: str
    outcome: Outcome
    reason: str
    status_code: int | None
    depth: int
    found_on: str
    rendered: bool


class Urls(Page):
    urls: list[Url]


class Preview(Reply):
    urls: list[Url]
    warnings: list[str]
    summary: str
    error: str  # Why the crawl would fail, if it would.


class LogLine(Reply):
    id: int
    job_id: int
    timestamp: str
    full_timestamp: datetime
    level: Level
    message: str


class Logs(Reply):
    job_id: int
    logs: list[LogLine]
    count: int
    order: str
    level: str
    next_cursor: str | None


class Definition(Reply):
    id: str
    name: str
    enabled: bool
    schedule: str
    steps: list[dict[str, Any]]
    toml: str


class Definitions(Page):
    job_definitions: list[Definition]


class Document(Reply):
    """It has `content_markdown` too, unless that was declined."""

    id: int
    definition_id: str
    url: str
    title: str
    source_type: str
    metadata: dict[str, Any]
    tags: list[str]
    changed_at: datetime
    checked_at: datetime
    removed_at: datetime | None


class Documents(Page):
    documents: list[Document]
    count: int


class Results(Page):
    job_id: int
    results: list[Document]
    count: int


class Hit(Document):
    link: str
    heading_path: list[str]
    passage: str
    brief: str
    highlights: list[tuple[int, int]]


class SearchResults(Page):
    results: list[Hit]
    count: int
    query: str
    capped: bool
    notes: list[str]
    corrections: dict[str, str]


class Change(Reply):
    cursor: str
    kind: ChangeRow.Kind
    url: str
    document_id: int
    definition_id: str


class Changes(Reply):
    changes: list[Change]
    count: int
    next_cursor: str
    has_more: bool

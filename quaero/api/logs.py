from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from jobs import logs
from jobs.models import Job, JobLog
from jobs.queries import get_job
from quaero.api import replies
from quaero.api.inputs import Direction, Id

router = Router(tags=["jobs"])

NEWEST = 1000


class Reading(Schema):
    level: str = Field("all", description="Comma-separated: debug, info, warn, error")
    order: Direction = "desc"
    limit: int | None = Field(None, ge=1, le=5000, description="By default, the newest 1,000")
    cursor: Id | None = Field(None, description="A `next_cursor`, or the `id` of a line")
    include_children: bool = True


class ForwardReading(Reading):
    order: Direction = "asc"


@router.get("/jobs/{job_id}/logs", response=replies.Logs)
def read_log(request: HttpRequest, job_id: int, asked: Query[Reading]) -> dict[str, Any]:
    """Newest first."""
    return _read(get_job(job_id), asked)


@router.get("/jobs/{job_id}/logs/aggregated", response=replies.Logs)
def read_log_with_steps(
    request: HttpRequest, job_id: int, asked: Query[ForwardReading]
) -> dict[str, Any]:
    """Oldest first. `metadata` names the job or step of each `job_id`."""
    job = get_job(job_id)
    tree = [job, *job.children.all()]
    metadata = {str(j.pk): {"job_name": j.name, "job_type": j.action or "parent"} for j in tree}
    return _read(job, asked) | {"include_children": asked.include_children, "metadata": metadata}


def _read(job: Job, asked: Reading) -> dict[str, Any]:
    entries, limit = logs.of_tree(job, asked.level), asked.limit or NEWEST
    if not asked.include_children:
        entries = entries.filter(job=job)
    if asked.cursor is not None:
        entries = entries.filter(**{"pk__gt" if asked.order == "asc" else "pk__lt": asked.cursor})
    if asked.order == "desc":
        found = list(entries.reverse()[: limit + 1])
    elif asked.limit is None and asked.cursor is None:
        found = list(entries.reverse()[:limit])[::-1]
    else:
        found = list(entries[: limit + 1])
    lines = [_line(entry) for entry in found[:limit]]
    reply = {"job_id": job.pk, "logs": lines, "count": len(lines)}
    next_cursor = str(lines[-1]["id"]) if len(found) > limit else None
    return reply | {"order": asked.order, "level": asked.level, "next_cursor": next_cursor}


def _line(entry: JobLog) -> dict[str, Any]:
    times = {"timestamp": f"{entry.created_at:%H:%M:%S}", "full_timestamp": entry.created_at}
    return entry.as_json() | times

"""A job as the API shows it: `Job.as_json`, and what its steps add up to."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from jobs.models import Job, Status

URL_COUNTS = ["total_urls", "completed_urls", "skipped_urls", "failed_urls", "pending_urls"]


def one(job: Job) -> dict[str, Any]:
    return many([job])[0]


def many(jobs: Sequence[Job]) -> list[dict[str, Any]]:
    steps = defaultdict(list)
    for parent_id, status in Job.objects.filter(parent__in=jobs).values_list("parent", "status"):
        steps[parent_id].append(status)
    return [_describe(job, Counter(steps[job.pk])) for job in jobs]


def _describe(job: Job, steps: Counter[str]) -> dict[str, Any]:
    progress = dict.fromkeys(URL_COUNTS, 0) | {"current_url": ""} | job.progress
    done = 1 - progress["pending_urls"] / progress["total_urls"] if progress["total_urls"] else 0
    progress["percentage"] = 100.0 if job.status == Status.COMPLETED else round(100 * done, 1)
    documents = sum(progress.get(name, 0) for name in ("added", "changed", "unchanged"))
    row = job.as_json() | {f"{status}_children": steps[status] for status in Status.values}
    return row | {
        "type": job.action or job.snapshot.get("type") or "parent",
        "config": job.snapshot,
        "metadata": {"definition_id": job.definition_id, "trigger": job.trigger},
        "depth": int(job.parent_id is not None),
        "progress": progress,
        "result_count": progress["completed_urls"] or documents,
        "failed_count": progress["failed_urls"],
        "document_count": documents,
        "child_count": steps.total(),
        "completed_at": job.finished_at if job.status == Status.COMPLETED else None,
        "last_heartbeat": job.finished_at or job.counted_at or job.started_at,
    }


def started(job: Job) -> dict[str, Any]:
    names = {"job_id": job.pk, "job_name": job.name, "definition_id": job.definition_id}
    return names | {"status": job.status, "message": f"Job {job.pk} is queued"}

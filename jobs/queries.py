"""Finding jobs, for every interface."""

from collections.abc import Iterable

from django.db.models import BigIntegerField, Count, Q, QuerySet
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from jobs.errors import NotFound, Refused
from jobs.models import FINISHED, Job, Status
from jobs.utils.text import number


def get_job(job_id: int | str) -> Job:
    job = Job.objects.filter(pk=number(job_id)).first()
    if job is None:
        raise NotFound(f"No job has the id {job_id}")
    return job


def get_top_job(job_id: int | str) -> Job:
    """For a step's id, the job that it belongs to."""
    job = get_job(job_id)
    return job.parent or job


def top_level(status: str = "", definition_id: str = "", search: str = "") -> QuerySet[Job]:
    """Newest first. `status` is a comma-separated list."""
    return matching(Job.objects.filter(parent=None).order_by("-pk"), status, definition_id, search)


def matching(jobs: QuerySet[Job], status: str, definition_id: str, search: str) -> QuerySet[Job]:
    if statuses := set(status.lower().replace(",", " ").split()):
        if unknown := statuses - set(Status.values):
            raise Refused(f"Unknown status {min(unknown)!r}; use {', '.join(Status.values)}")
        jobs = jobs.filter(status__in=statuses)
        if statuses.isdisjoint(FINISHED):  # These are few; SQLite would walk all jobs for them.
            jobs = jobs.filter(pk__in=Job.objects.filter(status__in=statuses).values("pk"))
    if definition_id:
        jobs = jobs.filter(definition_id=definition_id)
    if search:
        jobs = jobs.filter(Q(name__icontains=search) | Q(definition_id__icontains=search))
    return jobs


def in_order(ids: Iterable[int]) -> list[Job]:
    """In the order given. Choosing a page's ids first keeps whole rows out of the skipping."""
    ids = list(ids)
    found = Job.objects.defer("toml", "checkpoint").in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


def progress_count(name: str) -> Cast:
    return Cast(KT(f"progress__{name}"), BigIntegerField())


def status_counts(jobs: QuerySet[Job]) -> dict[str, int]:
    found = dict(jobs.order_by().values_list("status").annotate(count=Count("*")))
    return {status: found.get(status, 0) for status in Status.values}

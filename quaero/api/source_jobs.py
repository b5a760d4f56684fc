"""The definitions that sources manage, which this API's clients call jobs."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router

from jobs.models import Job, Source
from jobs.sources import queries, reports, runs, timing
from quaero.api.inputs import Page

router = Router(tags=["sources"])
Json = dict[str, Any]


class ManagedJobPage(Page):
    status: str = Field("", description="Comma-separated: pending, running, paused")
    source_id: UUID | None = None
    search: str = Field("", description="Part of the source's name or URL")
    sort_by: str = Field("", description="Accepted and ignored")
    sort_order: str = Field("", description="Accepted and ignored")


@router.get("/v1/jobs")
def list_managed_jobs(
    request: HttpRequest, response: HttpResponse, asked: Query[ManagedJobPage]
) -> list[Json]:
    """Newest first, as a bare array. `X-Total-Count` and `Link` do the paging."""
    sources = queries.managed(asked.status, asked.search).order_by("-created_at", "pk")
    if asked.source_id:
        sources = sources.filter(pk=asked.source_id)
    _add_paging(request, response, asked, sources.count())
    return [report.as_job() for report in reports.of_many(asked.of(sources))]


@router.get("/v1/jobs/{job_id}")
def read_managed_job(request: HttpRequest, job_id: str) -> Json:
    return _shown(job_id)


@router.post("/v1/jobs/{job_id}/pause")
def pause_managed_job(request: HttpRequest, job_id: str) -> Json:
    """Stops its schedule and its running crawl. The source stays enabled."""
    runs.pause(queries.get_by_definition(job_id))
    return _shown(job_id)


@router.post("/v1/jobs/{job_id}/resume")
def resume_managed_job(request: HttpRequest, job_id: str) -> Json:
    """Goes on with the paused crawl, or else makes it due now."""
    runs.resume(queries.get_by_definition(job_id))
    return _shown(job_id)


@router.post("/v2/jobs/{job_id}/force-run", include_in_schema=False)
@router.post("/v1/jobs/{job_id}/run")
def run_managed_job(request: HttpRequest, job_id: str) -> Json:
    """Starts a crawl now. The next is counted from its end."""
    runs.run_now(queries.get_by_definition(job_id))
    return _shown(job_id)


@router.get("/v1/jobs/{job_id}/executions")
def list_executions(
    request: HttpRequest, response: HttpResponse, job_id: str, asked: Query[Page]
) -> list[Json]:
    """Its runs, newest first, paged by the same headers."""
    source = queries.get_by_definition(job_id)
    jobs = queries.executions(source).defer("snapshot", "toml")
    _add_paging(request, response, asked, jobs.count())
    return [_execution(source, job) for job in asked.of(jobs)]


def _shown(job_id: str) -> Json:
    return reports.of(queries.get_by_definition(job_id)).as_job()


def _execution(source: Source, job: Job) -> Json:
    number, attempt = timing.place_of(source, job)
    took = job.finished_at - job.started_at if job.started_at and job.finished_at else None
    return {
        "id": job.pk,
        "job_id": job.definition_id,
        "execution_number": number,
        "status": job.status,
        "started_at": job.started_at,
        "completed_at": job.finished_at,
        "duration_ms": None if took is None else round(took.total_seconds() * 1000),
        "items_crawled": job.progress.get("completed_urls", 0),
        "items_indexed": job.progress.get("added", 0) + job.progress.get("changed", 0),
        "error_message": job.error or None,
        "retry_attempt": attempt,
    }


def _add_paging(request: HttpRequest, response: HttpResponse, page: Page, total: int) -> None:
    response["X-Total-Count"] = total
    if page.offset + page.limit < total:
        query = request.GET.copy()
        query["offset"] = str(page.offset + page.limit)
        following = request.build_absolute_uri(f"?{query.urlencode()}")
        response["Link"] = f'<{following}>; rel="next"'

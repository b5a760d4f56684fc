from typing import Annotated, Any, Literal

from django.db.models import F, QuerySet
from django.http import HttpRequest
from ninja import Field, Query, Router, Schema, Status
from pydantic import BaseModel

from crawler import start
from crawler.documents import diffs
from crawler.frontier import record
from jobs import lifecycle, queries
from jobs.definitions.options import OneOrMany, Url
from jobs.models import Job, JobDefinition
from jobs.queries import get_job
from jobs.verbs import VERBS
from quaero.api import document_json, job_json, replies
from quaero.api.inputs import TOML_BODY, Direction, Page, toml_of

router = Router(tags=["jobs"])

ENTITIES = {"issues": "jira", "pages": "confluence", "all": ""}


class JobList(Page):
    status: str = Field("", description="Comma-separated")
    definition_id: str = ""
    search: str = Field("", description="Part of a name")
    source: str = Field("", description="A step's action or `source_type`, such as `jira`")
    entity: str = Field("", description="`issues` stands for Jira and `pages` for Confluence")
    parent_id: str = Field("root", description="`root`, `all`, or the job whose steps to list")
    order_by: Literal["created_at", "started_at", "finished_at", "name", "status"] = "created_at"
    order_dir: Direction = "desc"
    grouped: bool = Field(False, description="List each job with its steps")

    def jobs(self) -> QuerySet[Job]:
        jobs = Job.objects.all()
        if self.parent_id == "root" or self.grouped:
            jobs = jobs.filter(parent=None)
        elif self.parent_id != "all":
            jobs = jobs.filter(parent=get_job(self.parent_id))
        jobs = queries.matching(jobs, self.status, self.definition_id, self.search)
        for kind in filter(None, [self.source, ENTITIES.get(self.entity, self.entity)]):
            definitions = JobDefinition.objects.filter(kinds__contains=f" {kind} ")
            jobs = jobs.filter(definition_id__in=definitions.values("pk"))
        order = [F("pk")] if self.order_by == "created_at" else [F(self.order_by), F("pk")]
        return jobs.order_by(
            *(key.asc() if self.order_dir == "asc" else key.desc() for key in order)
        )


class NewCrawl(BaseModel, extra="allow"):
    """Also takes every other key of a flat crawl definition, such as `max_depth` or `id`."""

    start_urls: Annotated[list[Url], OneOrMany] = Field(examples=[["https://docs.example.com/"]])


class Naming(Schema):
    name: str | None = None
    description: str | None = None


class UrlList(Page):
    outcome: str = ""
    code: str = Field("", description="The code of a reason")
    url: str = Field("", description="What became of this one")


@router.get("/jobs", response=replies.Jobs | replies.Groups)
def list_jobs(request: HttpRequest, asked: Query[JobList]) -> dict[str, Any]:
    jobs = asked.jobs()
    page = queries.in_order(asked.of(jobs.values_list("pk", flat=True)))
    is_all = not asked.offset and len(page) < asked.limit
    envelope = asked.envelope(len(page) if is_all else jobs.count())
    if not asked.grouped:
        return {"jobs": job_json.many(page)} | envelope
    groups: dict[int, Any] = {j["id"]: {"parent": j, "children": []} for j in job_json.many(page)}
    for step in job_json.many(list(Job.objects.filter(parent__in=page).order_by("pk"))):
        groups[step["parent_id"]]["children"].append(step)
    return {"groups": list(groups.values()), "orphans": []} | envelope


@router.post("/jobs", response={201: replies.Started})
def start_crawl(request: HttpRequest, crawl: NewCrawl) -> Any:
    """Saves a definition for these URLs, or changes the given keys of theirs, and starts it."""
    return Status(201, save_and_start(crawl.start_urls, crawl.model_extra or {}))


@router.get("/jobs/stats")
def count_jobs(request: HttpRequest) -> dict[str, int]:
    counts = queries.status_counts(queries.top_level())
    return {"total_jobs": sum(counts.values())} | {f"{s}_jobs": n for s, n in counts.items()}


@router.get("/jobs/queue")
def list_waiting_and_running_jobs(request: HttpRequest, page: Query[Page]) -> dict[str, Any]:
    """`limit` and `offset` apply to each of the two lists."""
    jobs = {status: queries.top_level(status) for status in ("pending", "running")}
    found = {status: job_json.many(page.of(rows)) for status, rows in jobs.items()}
    total = sum(rows.count() for rows in jobs.values())
    return found | {"total": total} | page.envelope(total)


@router.get("/jobs/{job_id}", response=replies.Job)
def show_job(request: HttpRequest, job_id: int) -> dict[str, Any]:
    """With its `children` and its `toml`."""
    job = get_job(job_id)
    shown, *steps = job_json.many([job, *job.children.order_by("pk")])
    return shown | {"children": steps, "toml": job.toml}


@router.put("/jobs/{job_id}", response=replies.ChangedJob)
def rename_job(request: HttpRequest, job_id: int, naming: Naming) -> dict[str, Any]:
    job = queries.get_top_job(job_id)
    job = lifecycle.rename(
        job, job.name if naming.name is None else naming.name, naming.description
    )
    return {"job": job_json.one(job), "message": f"Job {job.pk} is updated"}


@router.delete("/jobs/{job_id}", response=replies.JobMessage)
def delete_job(request: HttpRequest, job_id: int) -> dict[str, Any]:
    """Cancels it first. Its steps and logs go with it; its documents stay."""
    job = queries.get_top_job(job_id)
    steps = job.children.count()
    lifecycle.delete(job)
    reply = {"job_id": job.pk, "message": f"Job {job.pk} is deleted"}
    return reply | {"cascade_deleted": steps, "child_count": steps}


def _add_control(verb: str) -> None:
    summary = VERBS[verb].summary
    names: dict[str, Any] = {"operation_id": f"{verb}_job", "url_name": f"{verb}_job"}

    @router.post(f"/jobs/{{job_id}}/{verb}", response=replies.JobMessage, summary=summary, **names)
    def control(request: HttpRequest, job_id: int) -> dict[str, Any]:
        job = VERBS[verb].apply(get_job(job_id))
        assert job is not None
        return {"job_id": job.pk, "status": job.status, "message": job.summary()}


for verb in ("cancel", "pause", "resume", "retry", "start"):
    _add_control(verb)


@router.post("/jobs/{job_id}/rerun", response={201: replies.NewJob})
def rerun_job(request: HttpRequest, job_id: int) -> Any:
    return _new_job(job_id, lifecycle.rerun(get_job(job_id)))


@router.post("/jobs/{job_id}/copy", response={201: replies.NewJob})
def copy_job(request: HttpRequest, job_id: int, name: str = "") -> Any:
    """Makes a draft, to edit and then start."""
    return _new_job(job_id, lifecycle.copy(get_job(job_id), name))


@router.put("/jobs/{job_id}/draft", response=replies.ChangedJob, openapi_extra=TOML_BODY)
def edit_draft(request: HttpRequest, job_id: int) -> dict[str, Any]:
    job = lifecycle.edit_draft(get_job(job_id), toml_of(request), trusted=False)
    return {"job": job_json.one(job), "message": f"Job {job.pk} is updated"}


@router.get("/jobs/{job_id}/results", response=replies.Results)
def list_results(
    request: HttpRequest, job_id: int, page: Query[Page], content: bool = True
) -> dict[str, Any]:
    """The documents that it added, changed or found unchanged."""
    found = record.documents_of(get_job(job_id)).order_by("pk")
    results = document_json.page_of(found, page, content=content)
    reply = {"job_id": job_id, "results": results, "count": len(results)}
    return reply | page.envelope(found.count())


@router.get("/jobs/{job_id}/urls", response=replies.Urls)
def list_urls(request: HttpRequest, job_id: int, asked: Query[UrlList]) -> dict[str, Any]:
    job = get_job(job_id)
    rows = record.urls_of(job, asked.outcome, asked.code)
    if asked.url:
        found = record.look_up(job, asked.url)
        rows = rows.filter(pk=found.pk) if found else rows.none()
    urls = [row.as_json() for row in record.explained(job, asked.of(rows))]
    return {"job_id": job_id, "urls": urls, "count": len(urls)} | asked.envelope(rows.count())


@router.get("/jobs/{job_id}/changes")
def list_job_changes(request: HttpRequest, job_id: int, page: Query[Page]) -> dict[str, Any]:
    """What it added, changed and removed, with diffs. At most 100 a page."""
    page.limit = min(page.limit, 100)
    changes = diffs.changes_of_job(get_job(job_id).root_id)
    entries = [entry.as_json() for entry in diffs.explain(page.of(changes))]
    reply = {"job_id": job_id, "changes": entries, "count": len(entries)}
    return reply | page.envelope(changes.count())


def save_and_start(urls: list[str], options: dict[str, Any]) -> dict[str, Any]:
    origin = JobDefinition.Origin.API
    job, proposal = start.save_and_start(urls, options, origin, trusted=False, resume=False)
    return job_json.started(job) | {
        "warnings": proposal.parsed.warnings,
        "changes": proposal.changes,
    }


def _new_job(original_id: int, job: Job) -> Any:
    ids = {"original_job_id": original_id, "new_job_id": job.pk}
    return Status(201, ids | {"status": job.status, "message": job.summary()})

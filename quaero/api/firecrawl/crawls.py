"""Firecrawl's crawls and batches, each of which is a job with temporary documents."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from uuid import NAMESPACE_URL, UUID, uuid4, uuid5

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Length

from crawler.documents import temporary
from crawler.frontier import record
from crawler.models import CrawlUrl, Kind, Outcome, TemporaryDocument
from crawler.policy import codes
from crawler.policy.codes import Code
from jobs import db, lifecycle
from jobs.definitions.parsing import parse_data
from jobs.errors import Conflict, NotFound, Refused
from jobs.models import ACTIVE, Job, JobDefinition, Status
from jobs.outbound.urls import clean_url
from quaero.api.firecrawl import documents

PAGE_SIZE = 100
PAGE_CHARACTERS = 5_000_000
MOST_ERRORS = 5000
# Skipped URLs that are no error: the crawl chose to leave them, or has the page by another URL.
_LEFT_OUT = (*codes.NOT_ASKED, *codes.REDIRECTS, Code.DUPLICATE, Code.LISTING, Code.ROBOTS)


def sort_urls(urls: list[str], *, strict: bool) -> tuple[list[str], list[str]]:
    """The valid ones, made normal, and the others. With `strict`, there may be no others."""
    valid, invalid = {}, []
    for url in urls:
        try:
            valid[clean_url(url)] = True
        except ValueError as error:
            if strict:
                raise Refused(str(error)) from None
            invalid.append(url)
    if not valid:
        raise Refused("urls: none of them is a web address")
    return list(valid), invalid


@transaction.atomic
def start(urls: list[str], keys: dict[str, Any], formats: list[str], idempotency_key: str) -> UUID:
    """No definition is saved, and the job earns no trust for private addresses."""
    uuid = uuid5(NAMESPACE_URL, idempotency_key) if idempotency_key else uuid4()
    pk = temporary.definition_id(uuid)
    if Job.objects.filter(definition_id=pk).exists():
        raise Conflict(f"That idempotency key was already used, for {uuid}")
    more = f" and {len(urls) - 1} more" if len(urls) > 1 else ""
    name = f"Firecrawl: {urls[0].partition('://')[2][:150]}{more}"
    step = {"name": "crawl", "action": "crawl", "config": keys | {"start_urls": urls}}
    parsed = parse_data({"id": pk, "name": name, "config": {"formats": formats}, "steps": [step]})
    unsaved = JobDefinition(id=pk, name=name, toml=parsed.toml, spec=parsed.definition.as_json())
    lifecycle.start(unsaved, trigger="api")
    return uuid


def find(crawl_id: str) -> Job:
    with suppress(ValueError, Job.DoesNotExist):
        pk = temporary.definition_id(UUID(crawl_id))
        return Job.objects.filter(definition_id=pk, parent=None).earliest("pk")
    raise NotFound("No crawl or batch has that id. Each is deleted a day after it ends")


def active() -> Iterator[dict[str, Any]]:
    for job in Job.objects.filter(parent=None, status__in=ACTIVE).order_by("pk"):
        if uuid := temporary.uuid_of(job.definition_id):
            yield {"id": uuid, "teamId": "quaero", "url": _start_urls(job)[0]}


def status(job: Job, skip: int, url: str) -> dict[str, Any]:
    """With a page of the documents so far, in the order in which they were stored."""
    stored = TemporaryDocument.objects.filter(job=job).order_by("pk")
    data, count = _page_of(job, stored[skip : skip + PAGE_SIZE]), stored.count()
    waiting = job.progress.get("pending_urls", len(_start_urls(job))) if job.is_active else 0
    limit = job.snapshot["steps"][0]["config"]["max_pages"]
    reply = {
        "status": "scraping" if job.is_active else job.status,
        "completed": count,
        "total": max(min(count + waiting, limit), count),
        "creditsUsed": 0,
        "expiresAt": (job.finished_at or db.now()) + temporary.KEPT,
        "next": f"{url}?skip={skip + len(data)}" if skip + len(data) < count else None,
        "data": data,
    }
    paused = "The job is paused on Quaero's dashboard" if job.status == Status.PAUSED else ""
    warning = job.error or paused or " ".join(job.progress.get("notes", []))
    return reply | ({"warning": warning} if warning else {})


def errors(job: Job) -> dict[str, Any]:
    unread = record.urls_of(job).filter(outcome__in=[Outcome.FAILED, Outcome.SKIPPED])
    failed = unread.exclude(outcome=Outcome.SKIPPED, code__in=_LEFT_OUT)[:MOST_ERRORS]
    return {
        "errors": [
            {"id": str(r.pk), "url": r.url, "code": r.code, "error": r.reason} for r in failed
        ],
        "robotsBlocked": [row.url for row in unread.filter(code=Code.ROBOTS)[:MOST_ERRORS]],
    }


def _start_urls(job: Job) -> list[str]:
    return list(job.snapshot["steps"][0]["config"]["start_urls"])


def _page_of(job: Job, candidates: QuerySet[TemporaryDocument]) -> list[dict[str, Any]]:
    ids, room = [], PAGE_CHARACTERS
    for pk, length in candidates.values_list("pk", Length("markdown")):
        if room > 0:
            ids.append(pk)
        room -= length
    pages = list(TemporaryDocument.objects.filter(pk__in=ids).order_by("pk"))
    rows = record.urls_of(job).defer(None).filter(key__in=[page.key_hash for page in pages])
    by_key, starts = {row.key: row for row in rows}, _start_urls(job)
    formats, found = job.snapshot["config"]["formats"], []
    for page in pages:
        # The rows are pruned if the job is run again several times.
        row = by_key.get(page.key_hash) or CrawlUrl(url=page.url)
        asked = starts[row.noted.start] if row.kind == Kind.START else row.url
        found.append(documents.as_json(page, formats, asked, row.status_code))
    return found

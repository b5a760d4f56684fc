"""What became of a job's URLs, for every interface."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Count, F, Max, Q, QuerySet

from crawler.models import Change, CrawlUrl, Document, Outcome
from crawler.models.frontier import PAGE_KINDS
from crawler.policy.identity import key_of
from jobs.errors import Refused
from jobs.models import Job, Status
from jobs.outbound.urls import clean_url

SCHEMES = ("https", "http")


def urls_of(job: Job, outcome: str = "", code: str = "") -> QuerySet[CrawlUrl]:
    steps = [job.pk] if job.parent_id else list(job.children.values_list("pk", flat=True))
    rows = CrawlUrl.objects.filter(crawl__in=steps, kind__in=PAGE_KINDS)
    rows = rows.order_by(F("pk") + 0)  # Or PostgreSQL walks every crawl's rows by their key.
    if outcome and outcome not in Outcome.values:
        raise Refused(f"Unknown outcome {outcome!r}; use {', '.join(Outcome.values)}")
    filters = {name: value for name, value in (("outcome", outcome), ("code", code)) if value}
    return rows.filter(**filters).defer("notes")


def groups(job: Job) -> list[dict[str, Any]]:
    """For each outcome and reason code: the `count`, and one `example` of its sentences."""
    grouped = urls_of(job).values("outcome", "code")
    counted = grouped.annotate(count=Count("pk"), example=Max("reason")).order_by("-count")
    return [dict(group) for group in counted]


def explained(job: Job, rows: Iterable[CrawlUrl]) -> Iterator[CrawlUrl]:
    """Gives a reason to URLs that an ended job left unread. They stay pending, for a retry."""
    for row in rows:
        if job.is_finished and row.outcome == Outcome.PENDING:
            ending = "was cancelled" if job.status == Status.CANCELLED else job.status
            row.reason = f"The job {ending} before it read this URL"
        yield row


def look_up(job: Job, text: str) -> CrawlUrl | None:
    """The URL as typed, or else with or without its last slash. Its scheme may be left out."""
    text = text.strip()
    is_bare = "://" not in text.partition("?")[0] and any(mark in text for mark in ".:/")
    try:
        urls = [clean_url(f"{s}://{text}") for s in SCHEMES] if is_bare else [clean_url(text)]
    except ValueError as error:
        raise Refused(str(error)) from None
    for path, mark, query in [url.partition("?") for url in urls]:
        urls.append((path[:-1] if path.endswith("/") else f"{path}/") + mark + query)
    found = {row.key: row for row in urls_of(job).filter(key__in=list(map(key_of, urls)))}
    return next(explained(job, (found[key] for key in map(key_of, urls) if key in found)), None)


def documents_of(job: Job) -> QuerySet[Document]:
    """The current documents that a job added or changed, or found unchanged."""
    written = Change.objects.filter(job_id=job.root_id).values("document_id")
    unchanged = urls_of(job, Outcome.UNCHANGED).values("key")
    own = Document.objects.current().filter(definition_id=job.definition_id)
    return own.filter(Q(pk__in=written) | Q(key_hash__in=unchanged))

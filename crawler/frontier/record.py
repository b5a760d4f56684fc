"""What became of a job's URLs, for every interface."""

from typing import Any

from django.db.models import Count, F, Max, QuerySet

from crawler.models import CrawlUrl, Outcome
from crawler.models.frontier import PAGE_KINDS
from crawler.policy.identity import key_of
from jobs.errors import Refused
from jobs.models import Job
from jobs.outbound.urls import clean_url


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


def look_up(job: Job, url: str) -> CrawlUrl | None:
    try:
        return urls_of(job).filter(key=key_of(clean_url(url))).first()
    except ValueError as error:
        raise Refused(str(error)) from None

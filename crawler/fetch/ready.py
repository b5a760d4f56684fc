"""What the running crawls have ready to fetch, and how gently each host must be treated."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet

from crawler.frontier.claims import claimable
from crawler.frontier.transaction import ROBOTS_WAVE
from crawler.models import Crawl, Site
from jobs import db
from jobs.models import Status

# Further crawls wait their turn, by priority and then by age.
MOST_CRAWLS = 200


@dataclass
class ReadyWork:
    """What one crawl has to fetch."""

    backlog: int
    ready_origins: set[str] = field(default_factory=set)
    crawl_delays: dict[str, float] = field(default_factory=lambda: defaultdict(float))


def under_way() -> QuerySet[Crawl]:
    return Crawl.objects.filter(settled=False, fetching=True, step__status=Status.RUNNING)


def fetching() -> QuerySet[Crawl]:
    return under_way().filter(faults__lt=settings.QUAERO.queue.max_receive)


def ready_work() -> dict[int, ReadyWork]:
    crawls = fetching().order_by("-step__priority", "pk")[:MOST_CRAWLS]
    backlogs = crawls.values_list("pk", "step__progress__pending_urls")
    found = {pk: ReadyWork(backlog or 0) for pk, backlog in backlogs}
    if not found:
        return found
    free = claimable(db.now())
    pages = free.filter(
        crawl=OuterRef("crawl"), wave=OuterRef("crawl__wave"), origin=OuterRef("origin")
    )
    sites = Site.objects.filter(crawl__in=found).annotate(has_pages=Exists(pages))
    for pk, origin, delay, read_at, has_pages in sites.values_list(
        "crawl", "origin", "crawl_delay", "robots_read_at", "has_pages"
    ):
        found[pk].crawl_delays[origin] = delay
        if has_pages and read_at:
            found[pk].ready_origins.add(origin)
    for pk, origin in free.filter(crawl__in=found, wave=ROBOTS_WAVE).values_list("crawl", "origin"):
        found[pk].crawl_delays.setdefault(origin, 0)
        found[pk].ready_origins.add(origin)
    return found

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.db.models import Q

from jobs.models import Job


class Crawl(models.Model):
    """The state of a crawl step. Its counters are in the step's progress."""

    step = models.OneToOneField(Job, models.CASCADE, primary_key=True)
    # Which of its definition's runs this is, and how many documents the earlier ones left.
    run = models.IntegerField()
    known = models.IntegerField()
    began_at = models.DateTimeField()
    # True while the fetch tasks have work here.
    fetching = models.BooleanField(default=True)
    # The folders in scope, each with the number of the start URL that added it when it was read.
    folders = models.JSONField(default=dict)
    starts_read = models.BooleanField(default=False)
    # With `max_depth`, the one depth that may be claimed now.
    wave = models.IntegerField(default=0)
    offsite_links = models.IntegerField(default=0)
    listings = models.IntegerField(default=0)
    # How many pages have followed each pattern that may be a trap.
    lookalikes = models.JSONField(default=dict)
    # How often a fetch task has crashed on it since its last committed page.
    faults = models.IntegerField(default=0)
    # True once it has ended and has no page left waiting.
    settled = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["step"], condition=Q(settled=False), name="crawl_unsettled")
        ]

    def __str__(self) -> str:
        return f"Crawl of step {self.pk}"


class Site(models.Model):
    """What a crawl knows about one origin."""

    crawl = models.ForeignKey(Crawl, models.CASCADE, related_name="sites", db_index=False)
    origin = models.CharField(max_length=300)
    # Its pages wait until robots.txt is read.
    robots_read_at = models.DateTimeField(null=True)
    crawl_delay = models.FloatField(default=0)
    # Once the crawl has given the site up, why.
    failure = models.TextField(blank=True)
    failure_code = models.CharField(max_length=30, blank=True)
    # Cookies that redirects set, as `Jar` saves them. Cleared when the crawl ends.
    cookies = models.JSONField(default=list)
    # Its validators are not believed, so no request is conditional.
    fetch_whole = models.BooleanField(default=False)
    robots = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["crawl", "origin"], name="one_site_each")]

    def __str__(self) -> str:
        return self.origin


class Outcome(models.TextChoices):
    PENDING = "pending"
    STORED = "stored"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    FAILED = "failed"


class Kind(models.TextChoices):
    PAGE = "page"
    START = "start"
    RECHECK = "recheck"  # A document that nothing links to any more.
    SITEMAP = "sitemap"
    FEED = "feed"
    ROBOTS = "robots"


# The other kinds only help to find pages, and are left out of lists and counts.
PAGE_KINDS = (Kind.PAGE, Kind.START, Kind.RECHECK)


@dataclass(frozen=True)
class Notes:
    """What only some rows need. These names are stored, so renaming one takes a migration."""

    # Requests that failed, and workers that died on the row or with it among others.
    tries: int = 0
    deaths: int = 0
    suspect: int = 0
    # Redirects of a robots.txt, and sitemap indexes above a sitemap.
    hops: int = 0
    nesting: int = 0
    # The number of the start URL that it is, or that redirected to it.
    start: int = 0

    # The keys of the URLs that redirected to it, and of the one that it redirects to.
    chain: Sequence[int] = ()
    target: int = 0
    # Its redirect, or one after it, set a cookie.
    is_gate: bool = False
    # A hash of the cookies that it carried, and how often it was asked again with others.
    cookies: int = 0
    revisit: int = 0

    # The `traps.Text` of the page that it was found on, and that page's title if it is waiting.
    parent: Sequence[int] = ()
    waiting_parent: str | None = None

    # For a duplicate: its text's hash, its title if it was only presumed to be one, and whether
    # it was asked again for want of its original.
    text: int = 0
    title: str | None = None
    orphan: bool = False

    # For a page that waits for the crawl's end: its `Draft`, its `stubs.marks_of` and
    # `stubs.sample_of` now and before, and whether it is a stub by itself.
    draft: dict[str, Any] | None = None
    marks: Sequence[int] = ()
    old_marks: Sequence[int] = ()
    sample: Sequence[int] = ()
    old_sample: Sequence[int] = ()
    is_stub: bool = False
    # The link targets of a first response, to compare with those of a second.
    link_targets: Sequence[str] = ()

    def as_json(self) -> dict[str, Any] | None:
        """Without the defaults, so that most rows store little or nothing."""
        defaults = vars(NO_NOTES)
        return {
            name: value for name, value in vars(self).items() if value != defaults[name]
        } or None


NO_NOTES = Notes()


class CrawlUrl(models.Model):
    """A row of the frontier: the crawl's queue, its seen-set and its record."""

    crawl = models.ForeignKey(Crawl, models.CASCADE, related_name="urls", db_index=False)
    key = models.BigIntegerField()
    url = models.TextField("URL")
    # The origin whose robots.txt and connections it uses. A robots.txt may redirect to another
    # origin; the site whose rules it holds is then `found_on`.
    origin = models.CharField(max_length=300)
    kind = models.CharField(max_length=7, choices=Kind, default=Kind.PAGE)
    depth = models.IntegerField()
    found_on = models.TextField(blank=True)
    # Claims go by wave, then by rank.
    wave = models.IntegerField(default=0)
    rank = models.BigIntegerField(default=0)

    outcome = models.CharField(max_length=9, choices=Outcome, default=Outcome.PENDING)
    code = models.CharField(max_length=30, blank=True)
    reason = models.TextField(blank=True)
    status_code = models.IntegerField(null=True)
    rendered = models.BooleanField(default=False, db_default=False)

    token = models.CharField(max_length=32, null=True)  # noqa: DJ001
    not_before = models.DateTimeField(null=True)
    # Read it through `noted`, and write it with `Notes.as_json`.
    notes = models.JSONField(null=True)

    class Meta:
        verbose_name = "URL"
        constraints = [models.UniqueConstraint(fields=["crawl", "key"], name="one_row_a_url")]
        indexes = [
            models.Index(fields=["crawl", "outcome", "wave", "origin", "rank", "id"]),
            models.Index(fields=["token"], condition=Q(token__isnull=False), name="url_claimed"),
            models.Index(fields=["id"], condition=Q(code="dead"), name="url_dead"),
            models.Index(fields=["crawl", "kind"], condition=Q(kind="start"), name="url_start"),
            models.Index(fields=["crawl", "kind"], condition=Q(kind="recheck"), name="url_recheck"),
        ]

    def __str__(self) -> str:
        return self.url

    @property
    def is_page(self) -> bool:
        return self.kind in PAGE_KINDS

    @property
    def noted(self) -> Notes:
        return Notes(**self.notes) if self.notes else NO_NOTES

    def as_json(self) -> dict[str, Any]:
        names = ["url", "outcome", "code", "reason", "status_code", "depth", "found_on"]
        return {name: getattr(self, name) for name in (*names, "rendered")}

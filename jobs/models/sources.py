import uuid

from django.db import models
from django.utils.timezone import now

from jobs.models.definitions import JobDefinition

# When a change was made: nanoseconds since 1970, and the event's id to settle a tie.
Stamp = tuple[int, str]
NEVER: Stamp = (-(10**21), "")


class Priority(models.TextChoices):
    CRITICAL = "critical"
    HIGH = "high"
    NORMAL = "normal"
    LOW = "low"


class LiveSources(models.Manager["Source"]):
    def get_queryset(self) -> models.QuerySet["Source"]:
        return super().get_queryset().filter(deleted_at=None)


class Source(models.Model):
    """A site that owns one auto-managed definition. Write it through `jobs.sources`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)

    # What events set. `stamps` holds the stamp of the event that last set each.
    name = models.CharField(max_length=200, blank=True)
    url = models.TextField("URL", blank=True)
    enabled = models.BooleanField(default=False)
    priority = models.CharField(max_length=10, choices=Priority, default=Priority.NORMAL)
    # Requests a second, or a delay such as "2s". 0 leaves the pace to the crawl's default.
    rate_limit = models.JSONField(default=int)
    # An integer from outside, which may have been seconds or milliseconds. It never sets the pace.
    rate_has_no_unit = models.BooleanField(default=False)
    max_depth = models.IntegerField(default=2)
    max_pages = models.IntegerField(default=10_000)
    include_patterns = models.JSONField(default=list, blank=True)
    exclude_patterns = models.JSONField(default=list, blank=True)
    content_selector = models.TextField(blank=True)
    exclude_selectors = models.JSONField(default=list, blank=True)
    tags = models.JSONField(default=list, blank=True)
    auth = models.JSONField(default=dict, blank=True)
    schedule = models.CharField(max_length=200, blank=True)
    timezone = models.CharField(max_length=100, default="UTC")
    max_retries = models.IntegerField(default=3)
    retry_backoff_seconds = models.IntegerField(default=60)
    stamps = models.JSONField(default=dict)
    # Whether any event enabled it, even one that came late. Without this, the order of "created"
    # and "disabled" would decide whether a paused definition exists.
    was_enabled = models.BooleanField(default=False)

    # It came from the source manager, and so is reconciled with that.
    external = models.BooleanField(default=False)
    # The operator named the URL, so it may be private.
    trusted = models.BooleanField(default=False)
    definition = models.OneToOneField(JobDefinition, models.SET_NULL, null=True)

    # Paused here, whatever the source manager says about `enabled`.
    paused = models.BooleanField(default=False)
    run_count = models.IntegerField(default=0)
    failure_count = models.IntegerField(default=0)
    current_retry_count = models.IntegerField(default=0)
    last_failure_at = models.DateTimeField(null=True)
    backoff_until = models.DateTimeField(null=True)
    last_run_ended_at = models.DateTimeField(null=True)
    has_completed_run = models.BooleanField(db_default=False, default=False)  # At its present URL.

    created_at = models.DateTimeField(default=now)
    updated_at = models.DateTimeField(auto_now=True)
    # A deleted source stays as an empty row, so that no late event revives it.
    deleted_at = models.DateTimeField(null=True)

    objects = LiveSources()
    with_tombstones = models.Manager["Source"]()

    class Meta:
        indexes = [models.Index(fields=["name"]), models.Index(fields=["created_at"])]

    def __str__(self) -> str:
        return self.name or self.url[:200] or str(self.pk)

    @property
    def should_run(self) -> bool:
        return self.enabled and not self.paused

    @property
    def latest_stamp(self) -> Stamp:
        return max(map(self.stamp_of, self.stamps), default=NEVER)

    def stamp_of(self, field: str) -> Stamp:
        nanoseconds, event_id = self.stamps.get(field, NEVER)
        return nanoseconds, event_id


class ProcessedEvent(models.Model):
    """Written in the same transaction as the event's effect."""

    id = models.CharField(primary_key=True, max_length=100)
    processed_at = models.DateTimeField(default=now, db_index=True)

    def __str__(self) -> str:
        return self.pk


class DeadEvent(models.Model):
    """An event that was malformed or kept failing, held for an operator to replay or discard."""

    # Of the body, so that an event which is sent twice is listed once.
    digest = models.CharField(max_length=64, unique=True)
    entry_id = models.CharField("stream entry", max_length=50)
    body = models.TextField()
    error = models.TextField()
    failed_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Dead event {self.pk}"

    def as_json(self) -> dict[str, object]:
        names = ["id", "entry_id", "error", "failed_at", "body"]
        return {name: getattr(self, name) for name in names}

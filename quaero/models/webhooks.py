from typing import Any

from django.db import models
from django.utils import timezone


class Event(models.TextChoices):
    JOB_COMPLETED = "job.completed", "Job completed"
    JOB_FAILED = "job.failed", "Job failed"
    NEEDS_ATTENTION = "definition.needs_attention", "Definition needs attention"
    DOCUMENTS_CHANGED = "documents.changed", "Documents changed"
    DOCUMENT_CHANGED = "document.changed", "A document's lines changed (a watch)"


# What a webhook gets if it names no event.
DEFAULT_EVENTS = [event for event in Event.values if event != Event.DOCUMENT_CHANGED]


class Webhook(models.Model):
    """A URL that is told of events. Write it through `quaero.webhooks.store`."""

    name = models.CharField(primary_key=True, max_length=100)
    url = models.CharField("URL", max_length=2000)
    events = models.JSONField(default=list)
    definition_id = models.CharField(
        max_length=100, blank=True, help_text="Left empty, it hears of every definition."
    )
    matching = models.CharField(
        max_length=500,
        blank=True,
        db_default="",
        default="",
        help_text="For a watch: words that must all be in the added or removed lines.",
    )
    tag = models.CharField(
        max_length=500,
        blank=True,
        db_default="",
        default="",
        help_text="For a watch: a tag that the document must have.",
    )
    enabled = models.BooleanField(default=True)
    # The operator named the URL, so it may be a private address.
    trusted = models.BooleanField(default=False)
    secret = models.CharField(max_length=100)
    # It goes on signing for a while after `rotated_at`.
    old_secret = models.CharField(max_length=100, blank=True)
    rotated_at = models.DateTimeField(null=True)
    last_error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    # What it has been told: the change feed up to a cursor, and each definition's concern.
    cursor = models.CharField(max_length=40)
    concerns = models.JSONField(default=dict)
    revision = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return self.name

    def wants(self, event: str, definition_id: str) -> bool:
        return event in self.events and self.definition_id in ("", definition_id)

    def as_json(self) -> dict[str, Any]:
        names = ["name", "url", "events", "definition_id", "matching", "tag", "enabled"]
        return {name: getattr(self, name) for name in (*names, "last_error", "created_at")}


class Notice(models.Model):
    """One event on its way to one webhook."""

    class Status(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    # No constraint, so that deleting a webhook cannot fail the commit of a job that is ending.
    webhook = models.ForeignKey(
        Webhook, models.CASCADE, related_name="notices", db_constraint=False
    )
    # The `webhook-id` header. Random, so that a restored backup never reuses one.
    message_id = models.CharField(max_length=40)
    event = models.CharField(max_length=40)
    body = models.TextField()
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    attempts = models.IntegerField(default=0)
    next_attempt_at = models.DateTimeField(null=True, db_index=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        verbose_name = "webhook notice"

    def __str__(self) -> str:
        return f"{self.event} for {self.webhook_id}"

    def as_json(self) -> dict[str, Any]:
        names = ["message_id", "event", "status", "attempts", "error", "next_attempt_at"]
        return {name: getattr(self, name) for name in (*names, "created_at")}

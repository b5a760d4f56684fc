from datetime import datetime
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from jobs import registry


class Status(models.TextChoices):
    DRAFT = "draft"
    PENDING = "pending"
    RUNNING = "running"
    PAUSED = "paused"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"


ACTIVE = (Status.PENDING, Status.RUNNING, Status.PAUSED)
FINISHED = (Status.COMPLETED, Status.FAILED, Status.CANCELLED, Status.SKIPPED)
_STATES = ("total", "pending", "completed", "skipped", "failed")
_UNTOLD = ("total", "completed", "requests", "downloaded bytes")


def count_in(progress: dict[str, Any], state: str) -> int:
    """How many things, of whatever kinds steps count, are in one of the `_STATES`."""
    return sum(progress.get(f"{state}_{thing}", 0) for thing in registry.counted_things)


class Job(models.Model):
    """One run of a definition or, with a parent, one of its steps.

    Only `jobs.lifecycle` and `jobs.steps` change a status.
    """

    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")
    # Not a foreign key: jobs outlive their definition.
    definition_id = models.CharField(max_length=100)
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    action = models.CharField(max_length=100, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    error = models.TextField(blank=True)
    priority = models.IntegerField(default=50)
    trigger = models.CharField(max_length=20, blank=True)
    # Its steps are to read everything anew, and rely on nothing that earlier runs learnt.
    full = models.BooleanField(default=False)
    # The step that runs this job as another's pre-job or post-job.
    started_by = models.ForeignKey("self", models.SET_NULL, null=True, related_name="started")
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    # Time since `started_at` in which it did not run: in earlier pauses, and since `paused_at`.
    paused_seconds = models.FloatField(db_default=0, default=0)
    paused_at = models.DateTimeField(null=True)

    # True while a step should have a message in the queue.
    queued = models.BooleanField(default=False)
    attempts = models.IntegerField(default=0)
    # What remains of the definition's timeout, as of `counted_at`.
    seconds_left = models.FloatField(null=True)
    counted_at = models.DateTimeField(null=True)

    # Once a source's job has ended: its place among that source's, and which retry it was.
    run_number = models.IntegerField(default=0)
    retry_attempt = models.IntegerField(default=0)

    progress = models.JSONField(default=dict)
    checkpoint = models.JSONField(default=dict)
    # The definition, or the step, as understood when the job was made.
    snapshot = models.JSONField(default=dict)
    toml = models.TextField("TOML", blank=True)
    trusted_origins = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["definition_id"],
                condition=Q(parent=None, status__in=[status.value for status in ACTIVE]),
                name="one_active_job_per_definition",
            )
        ]
        indexes = [
            models.Index(fields=["status", "parent"]),
            models.Index(fields=["parent", "created_at"]),
            models.Index(fields=["parent", "status"]),
            models.Index(fields=["definition_id", "parent", "id"]),
            # PostgreSQL cannot read the one above in order of id when `parent` is null.
            models.Index(fields=["definition_id", "id"], condition=Q(parent=None), name="job_runs"),
            # Enough to search, sort and page the list without reading its rows.
            models.Index(
                fields=["id", "name", "definition_id"], condition=Q(parent=None), name="job_list"
            ),
            models.Index(fields=["id"], condition=Q(queued=True), name="job_queued"),
        ]

    def __str__(self) -> str:
        return f"{self.name} (job {self.pk})"

    @property
    def root_id(self) -> int:
        return self.parent_id or self.pk

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def is_finished(self) -> bool:
        return self.status in FINISHED

    def change(self, **fields: Any) -> None:
        """Sets and saves these fields alone."""
        for name, value in fields.items():
            setattr(self, name, value)
        self.save(update_fields=fields)

    def running_seconds(self, now: datetime) -> float | None:
        """Without its pauses, and without the wait before a retry."""
        if not self.started_at:
            return None
        until = self.paused_at or self.finished_at or now
        return (until - self.started_at).total_seconds() - self.paused_seconds

    def stop_clock(self, now: datetime) -> None:
        if self.started_at and not self.paused_at:
            self.change(paused_at=self.finished_at or now)

    def start_clock(self, now: datetime) -> None:
        if self.paused_at:
            paused = self.paused_seconds + (now - self.paused_at).total_seconds()
            self.change(paused_at=None, paused_seconds=paused)

    def tally(self) -> str:
        """The counts that are not zero, such as "12 added, 1 failed"."""
        counts = [(key, n) for key, n in self.progress.items() if type(n) is int and n]
        plain = {
            f"{state}_{thing}": state
            for state in _STATES
            for thing in registry.counted_things - {"items"}
        }
        words = [(plain.get(key) or key.replace("_", " "), n) for key, n in counts]
        return ", ".join(f"{n:,} {word}" for word, n in words if word not in _UNTOLD)

    def summary(self) -> str:
        details = self.error or self.tally()
        return f"Job {self.pk} ({self.name}) {self.status}" + (f": {details}" if details else "")

    def as_json(self) -> dict[str, Any]:
        names = ["id", "parent_id", "definition_id", "name", "description", "action", "status"]
        names += ["error", "priority", "trigger", "progress"]
        names += ["created_at", "started_at", "finished_at"]
        return {name: getattr(self, name) for name in names}


class Level(models.TextChoices):
    DEBUG = "debug"
    INFO = "info"
    WARN = "warn"
    ERROR = "error"


class JobLog(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="logs")
    # The top of the job's tree, so that one index serves the combined log.
    root = models.ForeignKey(Job, models.CASCADE, related_name="tree_logs", db_index=False)
    level = models.CharField(max_length=5, choices=Level)
    message = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "log entry"
        verbose_name_plural = "log entries"
        indexes = [
            models.Index(fields=["root", "id"]),
            models.Index(fields=["root", "level", "id"]),
            models.Index(fields=["created_at"]),
        ]

    def __str__(self) -> str:
        return self.message

    def as_line(self) -> str:
        """A message's further lines are indented, so that they cannot pass for entries."""
        text = self.message.replace("\n", "\n    ")
        return f"{self.created_at:%Y-%m-%d %H:%M:%S}Z {self.level:5} {text}"

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.pk,
            "job_id": self.job_id,
            "level": self.level,
            "message": self.message,
            "created_at": self.created_at,
        }

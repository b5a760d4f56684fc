from datetime import timedelta

from django.db import models
from django_q.models import OrmQ

from jobs.models.jobs import Job


class Message(OrmQ):
    """A row of django-q2's ORM broker, with what that lacks: priority, leases, dead letters."""

    # Enqueueing a label that is already here adds nothing.
    label = models.CharField(max_length=200, unique=True)
    job = models.OneToOneField(Job, models.CASCADE, null=True, related_name="message")
    priority = models.IntegerField(default=50)
    ready_at = models.DateTimeField()
    # How far ahead `ready_at` was set. It is never further, unless the clock was wrong then.
    delay = models.DurationField(default=timedelta(days=1))
    # A long task that serves many jobs. It is never dead-lettered.
    shared = models.BooleanField(default=False)
    deliveries = models.IntegerField(default=0)
    dead = models.BooleanField(default=False)
    error = models.TextField(blank=True)

    # The delivery under way, if there is one.
    token = models.CharField(max_length=32, null=True, unique=True)  # noqa: DJ001
    cluster = models.CharField(max_length=32, blank=True)
    lease_until = models.DateTimeField(null=True)
    # Enqueued anew during this delivery, which may have looked too early.
    again = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["dead", "-priority", "ready_at"])]

    def __str__(self) -> str:
        return self.label


class Cluster(models.Model):
    """A running set of workers."""

    id = models.CharField(primary_key=True, max_length=32)
    machine = models.CharField(max_length=255)
    pid = models.IntegerField()
    workers = models.IntegerField()
    shared_tasks = models.IntegerField()
    started_at = models.DateTimeField(auto_now_add=True)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.workers} workers on {self.machine}"


class State(models.Model):
    """A named value that every machine sees."""

    name = models.CharField(primary_key=True, max_length=100)
    value = models.JSONField()

    def __str__(self) -> str:
        return self.name

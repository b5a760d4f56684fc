"""Starts definitions when they are due."""

from contextlib import suppress
from datetime import datetime

from django.db import transaction
from django.db.models import Max

from jobs import db, lifecycle
from jobs.errors import NotFound, Refused
from jobs.models import JobDefinition
from jobs.utils import cron

PER_TICK = 5  # So that a crowd of due definitions never holds up the rest of the tick.


def start_due(now: datetime | None = None) -> bool:
    now = now or db.now()
    due = JobDefinition.objects.filter(next_run_at__lte=now, enabled=True)
    ids = list(due.order_by("-priority", "next_run_at").values_list("pk", flat=True)[:PER_TICK])
    for definition_id in ids:
        with suppress(NotFound), transaction.atomic():
            lifecycle.lock_active_job(definition_id)
            # Another machine may have taken the slot since we looked.
            if definition := due.select_for_update().filter(pk=definition_id).first():
                _take_slot(definition, now)
    return len(ids) == PER_TICK


def _take_slot(definition: JobDefinition, now: datetime) -> None:
    # Counting from now makes any number of missed slots one catch-up. With no cron, whoever set
    # the time sets the next one.
    schedule, zone = definition.schedule, definition.spec["timezone"]
    definition.next_run_at = cron.next_slot(schedule, zone, now) if schedule else None
    definition.save(update_fields=["next_run_at"])
    _start(definition, "schedule")


def bring_forward() -> None:
    """A next run that was planned while the clock was ahead moves back to the next slot."""
    planned = JobDefinition.objects.exclude(schedule="").filter(next_run_at__gt=db.now())
    groups = planned.order_by().values_list("schedule", "spec__timezone")
    for schedule, zone, latest in groups.annotate(Max("next_run_at")):
        if latest > (slot := cron.next_slot(schedule, zone, db.now())):
            alike = planned.filter(schedule=schedule, spec__timezone=zone)
            alike.filter(next_run_at__gt=slot).update(next_run_at=slot)


def start_automatic() -> None:
    for definition in JobDefinition.objects.filter(enabled=True, spec__auto_start=True):
        if not lifecycle.active_job(definition.pk):
            _start(definition, "auto_start")


def _start(definition: JobDefinition, trigger: str) -> None:
    try:
        lifecycle.start(definition, trigger=trigger)
    except Refused as error:
        lifecycle.skip(definition, str(error), trigger=trigger)

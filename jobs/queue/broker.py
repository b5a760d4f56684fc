"""django-q2's ORM broker, extended with priority, delay and labels."""

import uuid
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import IntegrityError, transaction
from django_q.brokers.orm import ORM

from jobs import db
from jobs.models import Message


class Broker(ORM):  # type: ignore[misc]
    """For enqueueing. `fields` go on each message."""

    def __init__(self, list_key: str | None = None, delay: float = 0, **fields: Any) -> None:
        super().__init__(list_key)
        self.delay = timedelta(seconds=delay)
        self.fields = fields

    def enqueue(self, task: str) -> None:
        timing = {"ready_at": db.now() + self.delay, "delay": self.delay}
        fields = self.fields | {"label": self.fields.get("label") or uuid.uuid4().hex}
        # Losing a race to add the same label is as good as winning it.
        with suppress(IntegrityError), transaction.atomic():
            Message.objects.create(key=self.list_key, payload=task, **timing, **fields)

    def acknowledge(self, task_id: object) -> None:
        """The worker has done so already, on condition of its token."""

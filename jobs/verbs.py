"""The table of what can be done to a job, from which each interface makes its controls."""

from collections.abc import Callable
from typing import NamedTuple

from jobs import lifecycle
from jobs.models import Job


class Verb(NamedTuple):
    label: str
    done: str
    summary: str
    apply: Callable[[Job], Job | None]


VERBS = {
    "start": Verb("Start", "Started", "Start a draft", lifecycle.start_draft),
    "pause": Verb("Pause", "Paused", "Pause a job", lifecycle.pause),
    "resume": Verb("Resume", "Resumed", "Resume a paused job", lifecycle.resume),
    "cancel": Verb("Cancel", "Cancelled", "Cancel a job", lifecycle.cancel),
    "retry": Verb("Retry failed", "Retried", "Retry what failed in a job", lifecycle.retry_failed),
    "rerun": Verb("Rerun", "Reran", "Start a new job like this one", lifecycle.rerun),
    "copy": Verb("Copy", "Copied", "Make a draft, to edit and then start", lifecycle.copy),
    "delete": Verb("Delete", "Deleted", "Delete a job and keep its documents", lifecycle.delete),
}

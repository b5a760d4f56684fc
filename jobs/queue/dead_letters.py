"""Messages and items that kept killing their worker."""

from typing import Any

from jobs import actions, lifecycle, queries
from jobs.errors import NotFound
from jobs.queue import messages


def every() -> list[dict[str, Any]]:
    """Each has an `id` for `replay`, a `job_id` (or None), a `name` and an `error`."""
    letters = [
        {
            "id": str(message.pk),
            "job_id": message.job.root_id if message.job else None,
            "name": message.job.name if message.job else message.label,
            "error": message.error,
        }
        for message in messages.ours().filter(dead=True).select_related("job").order_by("pk")
    ]
    for name, action in actions.every().items():
        letters += [item | {"id": f"{name}-{item['id']}"} for item in action.dead()]
    return letters


def replay(letter_id: str) -> None:
    letter = next((letter for letter in every() if letter["id"] == letter_id), None)
    if letter is None:
        raise NotFound(f"No dead letter has the id {letter_id}")
    action, _, number = letter_id.rpartition("-")
    if letter["job_id"]:
        lifecycle.retry_failed(queries.get_job(letter["job_id"]), int(number) if action else None)
    else:
        messages.revive(messages.ours().get(pk=number))

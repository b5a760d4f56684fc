"""The buttons on jobs and definitions, which the dashboard and the admin both offer."""

import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django.contrib import messages
from django.http import HttpRequest
from django.template.defaultfilters import pluralize

from crawler.frontier import record
from crawler.models import Outcome
from jobs.db import batches
from jobs.errors import Refused
from jobs.models import Job, Status
from jobs.verbs import VERBS, Verb

T = TypeVar("T")
BULK_SECONDS = 15
REFUSALS_SHOWN = 10
# Retrying a cancelled job also reads every URL that it had not reached.
CONTINUE = VERBS["retry"]._replace(label="Continue the crawl")


def choose(options: dict[str, T], name: str | None) -> T:
    if name not in options:
        raise Refused(f"Choose one of: {', '.join(options)}")
    return options[name]


def offered(job: Job) -> dict[str, Verb]:
    """The verbs that suit the job's status. Copy and delete always do."""
    if job.status == Status.DRAFT:
        names = ["start"]
    elif job.is_active:
        names = ["resume" if job.status == Status.PAUSED else "pause", "cancel"]
    elif job.status == Status.CANCELLED and record.urls_of(job, Outcome.PENDING).exists():
        return {"retry": CONTINUE, "rerun": VERBS["rerun"]}
    else:
        # Only a definition's last few jobs keep their URLs.
        has_failed_urls = (
            job.status == Status.COMPLETED and record.urls_of(job, Outcome.FAILED).exists()
        )
        names = ["retry", "rerun"] if has_failed_urls or job.status == Status.FAILED else ["rerun"]
    return {name: VERBS[name] for name in names}


def apply_to_each(
    request: HttpRequest, rows: Iterable[T], apply: Callable[[T], Any], done: str, noun: str
) -> list[Any]:
    """Returns the results and tells the user how it went. One refusal does not stop the rest."""
    results, refusals = [], []
    deadline = time.monotonic() + BULK_SECONDS
    for row in rows:
        if time.monotonic() > deadline:
            messages.warning(request, "There were too many for one go. Do it again for the rest.")
            break
        try:
            with batches.turn():
                results.append(apply(row))
        except Refused as error:
            refusals.append(str(error))
    if results:
        messages.success(request, f"{done} {len(results):,} {noun}{pluralize(results)}.")
    for refusal in refusals[:REFUSALS_SHOWN]:
        messages.error(request, refusal)
    if others := refusals[REFUSALS_SHOWN:]:
        messages.error(request, f"{len(others):,} more were refused.")
    return results

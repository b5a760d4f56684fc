"""Runs one slice of a step in a worker."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic

from django.db import transaction

from jobs import actions, db, steps
from jobs.actions import ConfigT, Continue, Done, Result, StepFailed
from jobs.errors import NotFound, Refused
from jobs.logs import Logger
from jobs.models import Job, Status
from jobs.outbound.client import Client
from jobs.outbound.errors import Interrupted, RateLimited, RequestFailed
from jobs.outbound.throttle import Limits
from jobs.queue.delivery import Delivery, Lapsed

logger = logging.getLogger(__name__)

SLICE_SECONDS = 5
MOST_RESTS = 5  # In a row, with no checkpoint between them.


class Context(Generic[ConfigT]):
    """What an executor works with."""

    config: ConfigT

    def __init__(self, step: Job, delivery: Delivery) -> None:
        assert step.parent is not None
        self.step = step
        self.job: Job = step.parent
        self.log = Logger(step)
        self.delivery = delivery
        self._started = time.monotonic()
        delivery.on_beat = self.log.flush_if_due

    @property
    def checkpoint(self) -> dict[str, Any]:
        return {key: value for key, value in self.step.checkpoint.items() if key != "rests"}

    @property
    def tags(self) -> list[str]:
        return list(self.job.snapshot["tags"])

    @property
    def should_yield(self) -> bool:
        """True once `run` should return `Continue`, so that others get their turn."""
        return self.delivery.stopping() or time.monotonic() - self._started > SLICE_SECONDS

    def client(self, limits: Limits | None = None) -> Client:
        """For outside requests. They are cut short on cancel, pause and shutdown."""
        return Client(self.job.trusted_origins, limits, self.delivery)

    @contextmanager
    def commit(self) -> Iterator[None]:
        """A transaction for results. It ends the slice instead if the step is no longer ours."""
        with transaction.atomic():
            try:
                self.job = steps.lock(self.step)
            except NotFound:
                raise Lapsed from None
            self.delivery.hold()
            self.step.refresh_from_db()
            yield

    def report(self, **progress: Any) -> None:
        """Inside `commit`. Counts named `failed_items` meet the definition's error tolerance."""
        steps.report(self.job, self.step, progress)

    def save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Inside `commit`, so that a result and the record of it are written together."""
        self.step.change(checkpoint=checkpoint)
        self.delivery.note_progress()


def run_step(step_id: int) -> None:
    step = Job.objects.select_related("parent").filter(pk=step_id).first()
    if step is None:
        return
    context: Context[Any] = Context(step, Delivery.current())
    if not step.status == context.job.status == Status.RUNNING:
        with context.commit():
            if step.status not in (Status.PENDING, Status.RUNNING):
                return
            steps.begin(context.job, step)
    try:
        outcome = _run(context)
    finally:
        context.log.flush()
    with context.commit():
        _record(context, outcome)


def _run(context: Context[Any]) -> Result | StepFailed:
    try:
        action = actions.get(context.step.action)
        context.delivery.allow(action.deadline)
        context.config = action.config_model.model_validate(context.step.snapshot["config"])
        if lack := context.config.lacks():
            raise StepFailed(lack)
        return action.run(context)
    except (Lapsed, Interrupted):
        raise
    except RateLimited as error:
        return _rest(context, error)
    except (StepFailed, Refused, RequestFailed) as error:
        return StepFailed(str(error))
    except Exception as error:
        if db.may_be_retried(error):
            raise
        logger.exception("Step %s of job %s crashed", context.step.name, context.job.pk)
        return StepFailed(f"{type(error).__name__}: {error}")


def _rest(context: Context[Any], error: RateLimited) -> Continue | StepFailed:
    """Frees the worker for as long as a service wants to be left alone."""
    rests = context.step.checkpoint.get("rests", 0) + 1
    if rests > MOST_RESTS:
        with context.commit():
            context.save_checkpoint(context.checkpoint)  # A retry counts from zero.
        return StepFailed(str(error))
    context.log.warn(f"{error}; going on in {error.wait:.0f} s")
    return Continue(context.checkpoint | {"rests": rests}, error.wait)


def _record(context: Context[Any], outcome: Result | StepFailed) -> None:
    job, step = context.job, context.step
    if isinstance(outcome, StepFailed):
        steps.fail(job, step, str(outcome))
    elif isinstance(outcome, Done):
        if outcome.progress:
            steps.report(job, step, outcome.progress)
        if job.is_active:
            steps.complete(job, step)
    elif isinstance(outcome, Continue):
        steps.withdraw(step, checkpoint=outcome.checkpoint)
        steps.wake(step, outcome.delay)
    elif not context.delivery.is_wanted_again():
        steps.withdraw(step)

"""The action behind `pre_jobs` and `post_jobs`: run another definition and wait for it."""

from django.db import transaction

from jobs import lifecycle, steps
from jobs.actions import Action, Done, Result, StepFailed, Waiting
from jobs.definitions import store
from jobs.definitions.options import Options, Word
from jobs.execution import Context
from jobs.models import ACTIVE, Job, Status


class RunDefinitionConfig(Options):
    definition: Word
    """The id of the definition to run."""


class RunDefinition(Action[RunDefinitionConfig]):
    config_model = RunDefinitionConfig

    def run(self, context: Context[RunDefinitionConfig]) -> Result:
        name = context.config.definition
        if not context.checkpoint.get("job_id"):
            with context.commit():
                # A run that is already under way serves as well as a new one.
                job = lifecycle.active_job(name) or lifecycle.start(
                    store.get(name), trigger="chain", started_by=context.step
                )
                context.save_checkpoint({"job_id": job.pk})
            context.log.info(f"Waiting for job {job.pk} of {name}")
        other = Job.objects.filter(pk=context.checkpoint["job_id"]).first()
        if other is None:
            raise StepFailed(f"The job of {name} was deleted")
        if other.is_active:
            if _waits_for(other.pk, context.job.pk):
                raise StepFailed(f"Job {other.pk} of {name} is itself waiting for this job")
            return Waiting()
        if other.status != Status.COMPLETED:
            raise StepFailed(f"Job {other.pk} of {name} ended as {other.status}. {other.error}")
        return Done()

    def retry(self, step: Job, item: int | None = None) -> bool:
        if step.status in (Status.PENDING, Status.FAILED, Status.CANCELLED):
            step.change(checkpoint={})
        return False


def _waits_for(job_id: int, ours: int) -> bool:
    """Saved definitions form no circle, but a job's snapshot may be older than they are."""
    chained = Job.objects.filter(status__in=ACTIVE, action="run_definition")
    seen, waiting = {job_id}, {job_id}
    while waiting:
        awaited = {step.checkpoint.get("job_id", 0) for step in chained.filter(parent__in=waiting)}
        waiting = awaited - seen
        seen |= waiting
    return ours in seen


def wake_finished() -> None:
    waiting = Job.objects.filter(status=Status.RUNNING, action="run_definition", queued=False)
    for step in waiting:
        if not Job.objects.filter(pk=step.checkpoint.get("job_id"), status__in=ACTIVE).exists():
            with transaction.atomic():
                steps.lock(step)
                if waiting.filter(pk=step.pk).exists():
                    steps.wake(step)

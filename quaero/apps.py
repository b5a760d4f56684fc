from typing import Any

from django.apps import AppConfig

from jobs.registry import register_chore
from jobs.signals import deleting_jobs, job_finished


class QuaeroConfig(AppConfig):
    name = "quaero"

    def ready(self) -> None:
        job_finished.connect(_announce_job)
        deleting_jobs.connect(_keep_in_chart)
        register_chore("quaero.webhooks.events.announce_changes", every=60)
        register_chore("quaero.webhooks.watches.wake", every=5)
        register_chore("quaero.webhooks.outbox.replace_missing_messages", every=60)
        register_chore("quaero.webhooks.outbox.prune", every=600)
        register_chore("quaero.api.firecrawl.upkeep.prune", every=600)


def _announce_job(job: Any, **details: Any) -> None:
    from quaero.webhooks import events

    events.announce_job(job)


def _keep_in_chart(ids: list[int], **details: Any) -> None:
    from quaero.dashboard import chart

    chart.keep_counts_of(ids)

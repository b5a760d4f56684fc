"""Plugs sources into the engine. Every command loads this, so it imports the rest late."""

from typing import Any

from django.conf import settings

from jobs import signals
from jobs.errors import Refused
from jobs.models import Job
from jobs.registry import register_chore, register_service


def register() -> None:
    signals.job_finished.connect(_job_ended)
    signals.slot_skipped.connect(_job_ended)
    register_chore("jobs.sources.handler.prune_processed", every=600)
    register_chore("jobs.sources.runs.bring_forward", every=5)
    if settings.QUAERO.redis_events_enabled:
        register_service("event consumer", "jobs.sources.consumer.run")
    if settings.QUAERO.source_manager_url:
        register_service("source reconciler", "jobs.sources.reconcile.run")


def check_settings() -> None:
    """Refuses, at start-up, settings with which the services could never work."""
    from jobs.outbound.urls import clean_url

    config = settings.QUAERO
    if config.source_manager_url:
        try:
            clean_url(config.source_manager_url)
        except ValueError as error:
            raise Refused(f"SOURCE_MANAGER_URL: {error}") from None
    if not config.redis_events_enabled:
        return
    if not config.redis_url:
        raise Refused("REDIS_EVENTS_ENABLED needs REDIS_URL, such as redis://localhost:6379/0")
    try:
        from jobs.sources import consumer

        consumer.connect()
    except ImportError:
        raise Refused("REDIS_EVENTS_ENABLED needs the extra: pip install '.[redis]'") from None
    except ValueError:
        raise Refused("REDIS_URL must look like redis://localhost:6379/0") from None


def _job_ended(job: Job, **kwargs: Any) -> None:
    from jobs.sources import runs

    runs.job_ended(job)

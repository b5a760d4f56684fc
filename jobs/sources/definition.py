"""The definition that a source owns."""

from uuid import UUID

from jobs import lifecycle
from jobs.definitions import store
from jobs.definitions.parsing import Parsed, parse_data
from jobs.models import JobDefinition, Source
from jobs.sources import schedule


def id_for(source_id: UUID) -> str:
    return f"source-{source_id}"


def lock(source_id: UUID) -> Source:
    """The source afresh, made empty if it is new. Every write to a source starts here.

    Job, then definition, then source: the order in which a run that starts or ends takes them.
    """
    lifecycle.lock_active_job(id_for(source_id))
    JobDefinition.objects.select_for_update().filter(pk=id_for(source_id)).first()
    return Source.with_tombstones.select_for_update().get_or_create(pk=source_id)[0]


def describe(source: Source) -> Parsed:
    optional = {
        "rate_limit": schedule.crawl_delay(source),
        "include_patterns": source.include_patterns,
        "exclude_patterns": source.exclude_patterns,
        "content_selector": source.content_selector,
        "exclude_selectors": source.exclude_selectors,
        "auth": dict(sorted(source.auth.items())),
        "tags": source.tags,
        "schedule": source.schedule,
        "timezone": source.timezone if source.timezone != "UTC" else None,
    }
    return parse_data(
        {
            "id": id_for(source.pk),
            "name": str(source),
            "enabled": source.should_run,
            "priority": schedule.TIERS[source.priority].queue_priority,
            "start_urls": [source.url],
            "scope": "host",
            "max_depth": source.max_depth,
            "max_pages": source.max_pages,
            **{key: value for key, value in optional.items() if value},
        }
    )


def save(source: Source) -> JobDefinition:
    """Saves the source together with the definition that it now calls for."""
    source.definition = store.save(describe(source), store.Origin.SOURCE, trusted=source.trusted)
    source.save()
    return source.definition

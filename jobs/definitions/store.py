"""Every write to a definition."""

import json
import re
from collections.abc import Callable
from typing import Any

import tomli
from django.db import transaction

from jobs import db, lifecycle
from jobs.definitions.dialects import with_keys
from jobs.definitions.parsing import Parsed, parse
from jobs.definitions.schema import Definition
from jobs.errors import Conflict, Forbidden, NotFound, Refused
from jobs.models import JobDefinition
from jobs.utils import cron

Origin = JobDefinition.Origin
VERSIONS_KEPT = 50


def get(definition_id: str, *, lock: bool = False) -> JobDefinition:
    rows = JobDefinition.objects.select_for_update() if lock else JobDefinition.objects.all()
    definition = rows.filter(pk=definition_id).first()
    if definition is None:
        raise NotFound(f"No definition has the id {definition_id!r}")
    return definition


def parse_for(row: JobDefinition, text: str) -> Parsed:
    """A new text for a definition, whose id and name may both have come from its file's name."""
    return parse(text, row.pk if "name" in tomli.loads(row.toml) else row.name, row.pk)


def portable_text(row: JobDefinition) -> str:
    """Its text, with the name written out if that came from the name of its file."""
    if row.name == row.pk or "name" in tomli.loads(row.toml):
        return row.toml
    return with_keys(row.toml, {"name": row.name})


def secret_warning(name: str) -> str:
    """Which definitions would fail without this secret, as a sentence, or ""."""
    word = re.escape(name)
    reference = re.compile(rf'"\{{{word}\}}"|"(auth_id|authentication)": "{word}"')
    rows = JobDefinition.objects.filter(toml__contains=name).order_by("name")
    users = [row.name for row in rows if reference.search(json.dumps(row.spec["steps"]))]
    return f"It is in use, and these will fail without it: {', '.join(users[:20])}" if users else ""


@transaction.atomic
def save(parsed: Parsed, origin: str, *, trusted: bool, **extra: Any) -> JobDefinition:
    """Creates or replaces a definition. `trusted` says that the operator wrote this text."""
    spec = parsed.definition
    db.take_turn(f"definition {spec.id}")  # Machines that start together load the same files.
    check_chain(spec)
    row = JobDefinition.objects.select_for_update().filter(pk=spec.id).first()
    if row is None:
        row = JobDefinition(id=spec.id, spec={})
    else:
        check_writable(row, origin)
        if row.toml != parsed.toml:
            _remember(row)
    if spec.job_type == "system" and origin != Origin.FILE:
        raise Forbidden("Only a file can make a system definition")
    before = _timing(row)
    row.toml, row.spec, row.origin = parsed.toml, spec.as_json(), origin
    row.name, row.enabled, row.priority = spec.name, spec.enabled, spec.priority
    row.schedule, row.system = spec.schedule, spec.job_type == "system"
    kinds = [kind for step in spec.steps for kind in (step.action, step.config.get("source_type"))]
    row.kinds = f" {' '.join(str(kind) for kind in kinds if kind)} "
    row.trusted_origins = spec.named_origins() if trusted else []
    if _timing(row) != before:
        _reschedule(row)
    for name, value in extra.items():
        setattr(row, name, value)
    row.save()
    return row


@transaction.atomic
def set_enabled(definition_id: str, enabled: bool) -> JobDefinition:
    """Edits the text too, so that it never says otherwise. Trust is unaffected."""
    row = get(definition_id, lock=True)
    if row.origin == Origin.SOURCE:
        raise Conflict(f"{row.pk} is managed by a source; enable or disable the source instead")
    if row.enabled != enabled:
        _remember(row)
        row.spec["enabled"] = row.enabled = enabled
        row.toml = with_keys(row.toml, {"enabled": enabled})
        _reschedule(row)
        row.save()
    return row


@transaction.atomic
def delete(definition_id: str, origin: str) -> None:
    """Cancels its job. Its documents and finished jobs stay."""
    lifecycle.lock_active_job(definition_id)
    row = get(definition_id, lock=True)
    check_writable(row, origin)
    if job := lifecycle.active_job(row.pk):
        lifecycle.cancel(job)
    row.delete()


def _stored_spec(definition_id: str) -> dict[str, Any] | None:
    return JobDefinition.objects.filter(pk=definition_id).values_list("spec", flat=True).first()


def check_chain(
    spec: Definition, find: Callable[[str], dict[str, Any] | None] = _stored_spec
) -> None:
    """Refuses pre-jobs and post-jobs that lead back to this definition."""
    paths = [[spec.id, called] for called in _called_by(spec.as_json())]
    seen = set()
    while paths:
        path = paths.pop()
        if path[-1] == spec.id:
            raise Refused(f"pre_jobs and post_jobs form a cycle: {' -> '.join(path)}")
        if path[-1] not in seen and (other := find(path[-1])):
            seen.add(path[-1])
            paths += [[*path, called] for called in _called_by(other)]


def _called_by(spec: dict[str, Any]) -> list[str]:
    called = [s["config"]["definition"] for s in spec["steps"] if s["action"] == "run_definition"]
    return [*spec["pre_jobs"], *called, *spec["post_jobs"]]


def check_writable(row: JobDefinition, origin: str) -> None:
    if row.system and origin != Origin.FILE:
        raise Forbidden(f"{row.pk} is a system definition; change its file instead")
    if row.origin == Origin.SOURCE and origin != Origin.SOURCE:
        raise Conflict(f"{row.pk} is managed by a source; change the source instead")
    if row.origin != Origin.SOURCE and origin == Origin.SOURCE:
        raise Conflict(f"{row.pk} is not managed by a source")


def _remember(row: JobDefinition) -> None:
    row.versions.create(toml=row.toml, origin=row.origin, trusted=bool(row.trusted_origins))
    stale = row.versions.order_by("-pk").values_list("pk", flat=True)[VERSIONS_KEPT:]
    row.versions.filter(pk__in=list(stale)).delete()


def _timing(row: JobDefinition) -> tuple[object, ...]:
    return row.enabled, row.schedule, row.spec.get("timezone")


def _reschedule(row: JobDefinition) -> None:
    due = row.enabled and row.schedule
    row.next_run_at = cron.next_slot(row.schedule, row.spec["timezone"], db.now()) if due else None

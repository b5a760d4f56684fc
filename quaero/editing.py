"""Writing definitions in the browser, for the dashboard and the admin."""

import hashlib
from itertools import count

import tomlkit
from django.db import transaction

from jobs.definitions import store
from jobs.definitions.parsing import Parsed, parse
from jobs.errors import Conflict, Forbidden, Refused
from jobs.models import DefinitionVersion, JobDefinition
from quaero import access

BROWSER = JobDefinition.Origin.BROWSER


def why_locked(definition: JobDefinition) -> str:
    """Why the browser may not edit or delete it, or nothing."""
    try:
        store.check_writable(definition, BROWSER)
    except Refused as error:
        return str(error)
    return ""


def digest(text: str) -> str:
    return hashlib.sha256(text.replace("\r\n", "\n").encode(errors="replace")).hexdigest()


def is_stale(definition: JobDefinition, shown: str, typed: str) -> bool:
    """Whether saving would undo an edit made elsewhere. `shown` is the page's text's `digest`."""
    return bool(shown) and digest(definition.toml) not in (shown, digest(typed))


def check(text: str, editing: str = "") -> Parsed:
    """As a file is checked. `editing` is the id of the definition that has this text, if any."""
    parsed = store.parse_for(store.get(editing), text) if editing else parse(text)
    spec = parsed.definition
    if editing and spec.id != editing:
        raise Refused(f"id: it must stay {editing!r}; duplicate the definition for another")
    if not editing and JobDefinition.objects.filter(pk=spec.id).exists():
        raise Conflict(f"The definition {spec.id} already exists. Edit it, or choose another id")
    if spec.job_type == "system":
        raise Forbidden("Only a file can make a system definition")
    store.check_chain(spec)
    return parsed


@transaction.atomic
def save(user: access.Visitor, text: str, editing: str = "") -> JobDefinition:
    return store.save(check(text, editing), BROWSER, trusted=access.is_trusted(user))


@transaction.atomic
def restore(user: access.Visitor, version: DefinitionVersion) -> JobDefinition:
    # Pressing a button names no address, so it grants no trust that the text lacked.
    trusted = access.is_trusted(user) and version.trusted
    return store.save(check(version.toml, version.definition_id), BROWSER, trusted=trusted)


@transaction.atomic
def duplicate(user: access.Visitor, original: JobDefinition) -> JobDefinition:
    """A copy that would start by itself is disabled, or the site would be crawled twice."""
    ids = (f"{original.pk[:85]}-copy{'' if n == 1 else f'-{n}'}" for n in count(1))
    document = tomlkit.parse(original.toml)
    document["id"] = next(pk for pk in ids if not JobDefinition.objects.filter(pk=pk).exists())
    document["name"] = f"{original.name[:190]} (copy)"
    if original.spec["job_type"] == "system":
        document["job_type"] = "user"
    if original.next_run_at or original.spec["auto_start"]:
        document["enabled"] = False
    trusted = access.is_trusted(user) and bool(original.trusted_origins)
    return store.save(check(tomlkit.dumps(document)), BROWSER, trusted=trusted)

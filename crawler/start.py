"""Turns a few URLs and options into a saved definition, for the command, the form and the API."""

import hashlib
from typing import Any

import tomli

from jobs.definitions import store
from jobs.definitions.parsing import Parsed, id_from, parse_data
from jobs.errors import Conflict, Refused
from jobs.models import JobDefinition
from jobs.outbound.urls import clean_url


def describe(urls: list[str], options: dict[str, Any], id_suffix: str = "") -> Parsed:
    """`options` are the keys of a flat definition. Id and name come from the URLs by default."""
    try:
        urls = list(dict.fromkeys(map(clean_url, urls)))
    except ValueError as error:
        raise Refused(str(error)) from None
    if not urls:
        raise Refused("Give at least one URL to start from")
    place = urls[0].partition("://")[2].rstrip("/")[:150]
    digest = hashlib.sha256("\n".join(sorted(urls)).encode()).hexdigest()[:6]
    first = min(urls).partition("://")[2].replace(".", "-")
    defaults = {
        "id": f"{id_from(first[:50].lower())}-{digest}{id_suffix}",
        "name": place if len(urls) == 1 else f"{place} and {len(urls) - 1} more",
        "start_urls": urls,
    }
    given = {key: value for key, value in options.items() if value not in (None, "", [])}
    return parse_data(defaults | given | {"start_urls": urls})


def save(parsed: Parsed, origin: str, *, trusted: bool) -> JobDefinition:
    """Replaces only a definition that was made the same way, and never drops its schedule."""
    existing = JobDefinition.objects.filter(pk=parsed.definition.id).first()
    if existing and existing.enabled and existing.schedule and not parsed.definition.schedule:
        timing = {key: existing.spec[key] for key in ("schedule", "timezone")}
        parsed = parse_data(tomli.loads(parsed.toml) | timing)
    if existing and existing.origin != origin:
        if existing.spec == parsed.definition.as_json():
            return existing
        raise Conflict(
            f"The definition {existing.pk} was made elsewhere ({existing.origin}). "
            f"Change it in the dashboard, start it with `quaero run {existing.pk}`, "
            "or give another id for a second copy of the site"
        )
    return store.save(parsed, origin, trusted=trusted)

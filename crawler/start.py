"""The one way from a few URLs and options to a running crawl, for every interface.

`options` are the keys of a flat definition. If the URLs already have a definition, the options
change those keys of it and the others stay. None, "" and [] take a key out.
"""

import hashlib
import json
from typing import Any, NamedTuple

from django.db import transaction

from jobs import lifecycle
from jobs.definitions import store
from jobs.definitions.dialects import with_keys
from jobs.definitions.parsing import Parsed, id_from, parse_data
from jobs.errors import Conflict, Refused
from jobs.models import Job, JobDefinition
from jobs.outbound.urls import address_of, clean_url
from jobs.utils.text import storable

Origin = JobDefinition.Origin
QUICK = "-quick"  # Ends the id of a trial crawl, which never stands for the site.


class Proposal(NamedTuple):
    """What `save_and_start` would run. Preview it with this `trusted`."""

    parsed: Parsed
    trusted: bool
    existing: JobDefinition | None = None
    changes: tuple[str, ...] = ()


@transaction.atomic  # A start that is refused leaves the definition as it was.
def save_and_start(
    urls: list[str],
    options: dict[str, Any],
    origin: str,
    *,
    trusted: bool,
    resume: bool = True,
    full: bool = False,
) -> tuple[Job, Proposal]:
    """With `resume`, an unfinished job goes on, or is replaced if the definition has changed."""
    proposal = propose(urls, options, origin, trusted=trusted)
    definition = proposal.existing
    if not definition or proposal.changes or proposal.trusted != bool(definition.trusted_origins):
        lifecycle.lock_active_job(proposal.parsed.definition.id)
        definition = store.save(proposal.parsed, origin, trusted=proposal.trusted)
    if not definition.enabled:
        raise Refused(f"The definition {definition.pk} is disabled. Enable it, or give a new id")
    start = lifecycle.start_or_resume if resume else lifecycle.start
    trigger = "api" if origin == Origin.API else "manual"
    return start(definition, trigger=trigger, full=full), proposal


def propose(urls: list[str], options: dict[str, Any], origin: str, *, trusted: bool) -> Proposal:
    urls = _clean(urls)
    keys = {key: None if value in ("", []) else value for key, value in options.items()}
    pk = keys.pop("id", None)
    if not (existing := find(urls, pk)):
        place = urls[0].partition("://")[2].rstrip("/")[:150]
        name = place if len(urls) == 1 else f"{place} and {len(urls) - 1} more"
        names = {"id": pk or default_id(urls), "name": keys.pop("name", None) or name}
        return Proposal(parse_data(names | keys | {"start_urls": urls}), trusted)

    # Read afresh, as the stored reading lacks keys that a later release has added.
    before = keys_of(store.parse_for(existing, existing.toml).definition.as_json())
    # A definition that was made from these URLs is still theirs if it has gained others since.
    if not (_starts(before) == _bare(urls) or (not pk and _starts(before) > _bare(urls))):
        # A script may move its own definition. Anyone else has probably picked a taken id.
        if not before or existing.origin != origin or origin == Origin.BROWSER:
            raise Conflict(
                f"id: the definition {existing.pk} was made elsewhere ({existing.origin}), "
                "for other URLs. Edit it in the dashboard, or give another id"
            )
        keys["start_urls"] = urls
    if not keys.get("name"):
        keys.pop("name", None)
    parsed = store.parse_for(existing, with_keys(existing.toml, keys, "crawl"))
    after = keys_of(parsed.definition.as_json())
    changes = tuple(
        f"{key} from {_shown(before.get(key))} to {_shown(after.get(key))}"
        for key in before | after
        if before.get(key) != after.get(key)
    )
    # The operator vouches for the URLs just typed, not for addresses that someone else wrote.
    had_trust = bool(existing.trusted_origins)
    all_typed = set(parsed.definition.named_origins()) <= set(map(address_of, urls))
    trusted = (trusted and (had_trust or all_typed)) or (had_trust and not changes)
    return Proposal(parsed, trusted, existing, changes)


def find(urls: list[str], pk: str | None = None) -> JobDefinition | None:
    """The definition with this id or, given none, the one that crawls just these URLs."""
    urls = _clean(urls)
    named = JobDefinition.objects.filter(pk=storable(str(pk)) if pk else default_id(urls)).first()
    if named or pk:
        return named
    crawls = JobDefinition.objects.filter(kinds__contains=" crawl ").exclude(origin=Origin.SOURCE)
    crawls = crawls.exclude(pk=default_id(urls) + QUICK).order_by("pk")
    found = [row for row in crawls if _starts(keys_of(row.spec)) == _bare(urls)]
    found = [row for row in found if row.enabled] or found
    if len(found) > 1:
        ids = ", ".join(row.pk for row in found[:10])
        raise Conflict(f"id: several definitions start there; give one of {ids}, or a new id")
    return found[0] if found else None


def default_id(urls: list[str]) -> str:
    urls = _clean(urls)
    digest = hashlib.sha256("\n".join(sorted(urls)).encode()).hexdigest()[:6]
    first = min(urls).partition("://")[2].replace(".", "-")
    return f"{id_from(first[:50].lower())}-{digest}"


def keys_of(spec: dict[str, Any]) -> dict[str, Any]:
    """A definition's values under the flat dialect's keys. Empty unless it has just one crawl."""
    crawls = [step["config"] for step in spec["steps"] if step["action"] == "crawl"]
    own = {key: value for key, value in spec.items() if key != "steps"}
    return crawls[0] | own if len(crawls) == 1 else {}


def _starts(keys: dict[str, Any]) -> set[str]:
    return _bare(keys.get("start_urls") or [keys.get("base_url", "")])


def _bare(urls: list[str]) -> set[str]:
    return {url.rstrip("/") for url in urls}


def _clean(urls: list[str]) -> list[str]:
    if not urls:
        raise Refused("Give at least one URL to start from")
    try:
        return list(dict.fromkeys(map(clean_url, urls)))
    except ValueError as error:
        raise Refused(str(error)) from None


def _shown(value: Any) -> str:
    return "none" if value in (None, "", []) else json.dumps(value, ensure_ascii=False)[:300]

"""Named secrets. Each goes only to the origin stored with it, and resolves at the moment of use."""

import os
import re
from typing import Annotated

from django.conf import settings
from pydantic import AfterValidator

from jobs.errors import NotFound, Refused
from jobs.models import Secret
from jobs.outbound.urls import clean_url, origin_of

MAX_LENGTH = 32_000
_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")


def _check_reference(value: str) -> str:
    if not (value.startswith("{") and value.endswith("}") and _NAME.fullmatch(value[1:-1])):
        raise ValueError('name a secret here, like "{wiki_token}"; never write its value')
    return value


# A credential field of a definition.
Reference = Annotated[str, AfterValidator(_check_reference)]


def clean(name: str, value: str, origin: str) -> tuple[str, str, str]:
    """The three as they would be stored. Raises `Refused`."""
    if not _NAME.fullmatch(name):
        raise Refused("A secret's name may use letters, digits, hyphens and underscores")
    value = value.strip()
    if not 0 < len(value) <= MAX_LENGTH or not value.isprintable():
        raise Refused(f"A secret's value is one line of 1 to {MAX_LENGTH:,} characters")
    try:
        return name, value, origin_of(clean_url(origin)) if origin.strip() else ""
    except ValueError as error:
        raise Refused(f"The origin of the secret {name}: {error}") from None


def save(name: str, value: str, origin: str = "", description: str = "") -> Secret:
    name, value, origin = clean(name, value, origin)
    fields = {"value": value, "origin": origin, "description": description[:200]}
    return Secret.objects.update_or_create(name=name, defaults=fields)[0]


def delete(name: str) -> None:
    if not (_NAME.fullmatch(name) and Secret.objects.filter(name=name).delete()[0]):
        raise NotFound(f"No secret is named {name!r}")


def variable_name(reference: str) -> str:
    return "QUAERO_VAR_" + reference.strip("{}").upper().replace("-", "_")


def find(reference: str) -> Secret | None:
    """From the environment, or else from the table."""
    name, variable = reference.strip("{}"), variable_name(reference)
    if value := os.environ.get(variable):
        name, value, origin = clean(name, value, os.environ.get(f"{variable}_ORIGIN", ""))
        return Secret(name=name, value=value, origin=origin)
    return Secret.objects.filter(name=name).first()


def require(reference: str) -> Secret:
    if secret := find(reference):
        return secret
    hint = f"add it with `quaero secrets set`, or set {variable_name(reference)}"
    raise Refused(f"The secret {reference} is not set; {hint}")


def may_go_to(secret: Secret, url: str) -> bool:
    allowed = [secret.origin] if secret.origin else settings.QUAERO.service_urls
    return origin_of(url) in {origin_of(clean_url(other)) for other in allowed}


def reveal(reference: str, url: str) -> str:
    """The value, for a request to `url`. Raises `Refused` if it may not go there."""
    secret = require(reference)
    if not may_go_to(secret, clean_url(url)):
        allowed = secret.origin or "services named in the settings, as it has no origin"
        target = origin_of(clean_url(url))
        raise Refused(f"The secret {reference} may not go to {target}, only to {allowed}")
    return secret.value

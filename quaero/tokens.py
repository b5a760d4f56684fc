"""Bearer tokens for the API."""

import hashlib
import re
import secrets
from collections.abc import Sequence

from crawler.search.filters import Filters
from jobs.errors import Conflict, NotFound, Refused
from jobs.utils.text import storable
from quaero.models import Token


def create(name: str, *, viewer: bool = False, definitions: Sequence[str] = ()) -> str:
    """Returns the token, which cannot be shown again. One with `definitions` is read-only."""
    if not re.fullmatch(r"\w[\w .@-]{0,99}", name):
        raise Refused("A token's name is up to 100 letters, digits, spaces and any of . _ - @")
    ids = checked(definitions)
    token = f"quaero_{secrets.token_urlsafe(32)}"
    fields = {"digest": _digest(token), "viewer": viewer or bool(ids), "definitions": ids}
    if not Token.objects.get_or_create(name=name, defaults=fields)[1]:
        raise Conflict(f"A token is already named {name!r}; revoke it first")
    return token


def find(token: str) -> Token | None:
    return Token.objects.filter(digest=_digest(token)).first()


def revoke(name: str) -> None:
    if not Token.objects.filter(name=storable(name)).delete()[0]:
        raise NotFound(f"No token is named {name!r}")


def checked(definitions: Sequence[str]) -> list[str]:
    """The ids to limit a caller to."""
    if not all(definitions):  # An unset shell variable must not stand for every definition.
        raise Refused("A definition's id cannot be empty")
    return sorted(set(Filters(",".join(definitions)).check().definition_ids))


def narrow(definition_id: str, visible: Sequence[str]) -> str:
    """The `definition_id` to filter by, for a caller who asks for that one and may see these.

    Both may be empty, for all. A hidden definition gets the same answer as one that does not exist.
    """
    for name in Filters(definition_id).definition_ids if visible else ():
        if name not in visible:
            raise NotFound(f"No definition has the id {name!r}")
    return definition_id or ",".join(visible)


def _digest(token: str) -> str:
    """A fast hash is enough for 256 random bits."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()

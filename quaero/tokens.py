"""Bearer tokens for the API."""

import hashlib
import re
import secrets

from jobs.errors import Conflict, NotFound, Refused
from jobs.utils.text import storable
from quaero.models import Token


def create(name: str, *, viewer: bool = False) -> str:
    """Returns the token, which cannot be shown again."""
    if not re.fullmatch(r"\w[\w .@-]{0,99}", name):
        raise Refused("A token's name is up to 100 letters, digits, spaces and any of . _ - @")
    token = f"quaero_{secrets.token_urlsafe(32)}"
    fields = {"digest": _digest(token), "viewer": viewer}
    if not Token.objects.get_or_create(name=name, defaults=fields)[1]:
        raise Conflict(f"A token is already named {name!r}; revoke it first")
    return token


def find(token: str) -> Token | None:
    return Token.objects.filter(digest=_digest(token)).first()


def revoke(name: str) -> None:
    if not Token.objects.filter(name=storable(name)).delete()[0]:
        raise NotFound(f"No token is named {name!r}")


def _digest(token: str) -> str:
    """A fast hash is enough for 256 random bits."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()

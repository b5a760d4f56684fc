"""Who may do what. Every interface asks here."""

from typing import TypeVar

from django.contrib.auth.models import AbstractBaseUser, AnonymousUser, User

from jobs.errors import Forbidden

Visitor = AbstractBaseUser | AnonymousUser
View = TypeVar("View")
READING_METHODS = ("GET", "HEAD", "OPTIONS")


def may_change(user: Visitor) -> bool:
    """Staff may. Any other active user is a viewer."""
    return isinstance(user, User) and user.is_active and user.is_staff


def for_viewers_too(view: View) -> View:
    """Marks a view that changes only the visitor's own account."""
    vars(view)["for_viewers_too"] = True
    return view


def check_method(user: Visitor, method: str | None) -> None:
    if method not in READING_METHODS and not may_change(user):
        raise Forbidden("Viewers cannot change anything")


def is_trusted(user: Visitor) -> bool:
    """Whether a definition that this user saves in the browser may reach private addresses."""
    return isinstance(user, User) and user.is_active and user.is_superuser


def trust_warning(user: Visitor, row: object) -> str:
    """For someone about to edit a definition, a source or a webhook: what it would lose, if any."""
    has_trust = getattr(row, "trusted", None) or getattr(row, "trusted_origins", None)
    if not has_trust or is_trusted(user):
        return ""
    return (
        "You are not a superuser, so once you change this it can no longer reach a private "
        "address. If its address is private, ask a superuser to make the change."
    )

"""Who may do what. Every interface asks here."""

from django.contrib.auth.models import AbstractBaseUser, AnonymousUser, User

from jobs.errors import Forbidden

Visitor = AbstractBaseUser | AnonymousUser
READING_METHODS = ("GET", "HEAD", "OPTIONS")


def may_change(user: Visitor) -> bool:
    """Staff may. Any other active user is a viewer."""
    return isinstance(user, User) and user.is_active and user.is_staff


def check_method(user: Visitor, method: str | None) -> None:
    if method not in READING_METHODS and not may_change(user):
        raise Forbidden("Viewers cannot change anything")


def is_trusted(user: Visitor) -> bool:
    """Whether a definition that this user saves in the browser may reach private addresses."""
    return isinstance(user, User) and user.is_active and user.is_superuser

"""Users, and one-time sign-in links, so that a new install needs no password."""

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.urls import reverse
from sesame.utils import get_query_string

from jobs.errors import NotFound, Refused
from jobs.models import State
from jobs.utils.text import storable

DEACTIVATED = "is deactivated. Tick Active in the admin, or use `quaero users remove`"


def serve_at(host: str, port: int) -> None:
    """Admits requests for the address that `serve` listens on, and has links point there."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    host = f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, host]
    State.objects.update_or_create(name="local_url", defaults={"value": f"http://{host}:{port}"})


def base_url() -> str:
    served = State.objects.filter(name="local_url").values_list("value", flat=True)
    return settings.QUAERO.public_url.rstrip("/") or served.first() or "http://127.0.0.1:8000"


def link(username: str = "") -> str:
    user = named(username) if username else _first_superuser()
    return f"{base_url()}{reverse('signin-link', 'quaero.dashboard.urls')}{get_query_string(user)}"


def named(username: str, *, even_deactivated: bool = False) -> User:
    user = User.objects.filter(username=storable(username)).first()
    if user is None:
        raise NotFound(f"No user is named {username!r}")
    if not user.is_active and not even_deactivated:
        raise Refused(f"The user {username!r} {DEACTIVATED}")
    return user


def add_user(username: str, *, viewer: bool) -> User:
    user = User(username=storable(username), is_staff=not viewer, is_superuser=not viewer)
    user.set_unusable_password()
    if User.objects.filter(username=user.username, is_active=False).exists():
        raise Refused(f"Cannot add {username!r}: that user exists, and {DEACTIVATED}")
    try:
        user.full_clean()
    except ValidationError as error:
        raise Refused(f"Cannot add {username!r}: {error.messages[0]}") from None
    user.save()
    return user


def set_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Refused(error.messages[0]) from None
    user.set_password(password)
    user.save()


def _first_superuser() -> User:
    if user := User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first():
        return user
    # Someone may have made "admin" a viewer, or disabled it.
    taken = set(User.objects.values_list("username", flat=True))
    names = (f"admin{number or ''}" for number in range(len(taken) + 1))
    return add_user(next(name for name in names if name not in taken), viewer=False)

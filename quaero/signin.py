"""One-time sign-in links, so that a new install needs no password."""

from django.conf import settings
from django.contrib.auth.models import User
from django.urls import reverse
from sesame.utils import get_query_string

from jobs.errors import Refused


def link(username: str = "", local_url: str = "http://127.0.0.1:8000") -> str:
    user = _named(username) if username else _first_superuser()
    base = settings.QUAERO.public_url.rstrip("/") or local_url
    return f"{base}{reverse('signin-link')}{get_query_string(user)}"


def _named(username: str) -> User:
    user = User.objects.filter(username=username, is_active=True).first()
    if user is None:
        raise Refused(f"No user is named {username!r}")
    return user


def _first_superuser() -> User:
    user = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
    return user or User.objects.create_superuser("admin")

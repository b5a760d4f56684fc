"""A browser's cookies for a site, kept as a secret that only that origin may receive.

The origin decides the secret's name, and a save always brings a new value. So no caller can send
a stored value elsewhere, nor touch a secret that was set up another way.
"""

import hashlib
import re
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema

from jobs.errors import Conflict, NotFound, Refused
from jobs.models import Secret
from jobs.outbound import cookie_files, secrets
from jobs.outbound.urls import clean_url, host_of, origin_of
from quaero.api import replies

router = Router(tags=["auth"])

DESCRIPTION = "Cookies sent to the API"


class Cookie(Schema):
    name: str = Field(pattern=r"^[^\s;=]+$")
    value: str = Field(pattern=r"^[^;]*$")
    domain: str = ""
    path: str = "/"
    expires: float | None = Field(None, description="Seconds since 1970; 0 or less for never")
    secure: bool = False

    def as_stored(self, url: str) -> cookie_files.Cookie:
        place = self.domain.lower().lstrip(".") or _host_name(url), True, self.path
        pair = f"{self.name}={self.value}"
        return cookie_files.Cookie(*place, self.secure, self.expires or 0, pair)


class Capture(Schema):
    baseUrl: str = Field(examples=["https://wiki.example.com"])
    cookies: list[Cookie]


@router.post("/auth", response=replies.Message)
def store_cookies(request: HttpRequest, capture: Capture) -> dict[str, Any]:
    """Answers with the `id` for a definition's `auth_id`. Other sites' cookies are dropped."""
    secret = save_cookies(capture.baseUrl, capture.cookies)
    message = f'Saved for {secret.origin}. In a definition, write auth_id = "{secret.name}"'
    return _describe(secret) | {"status": "success", "message": message}


@router.get("/auth/status")
def has_cookies(request: HttpRequest) -> dict[str, bool]:
    return {"authenticated": _saved().exists()}


@router.get("/auth/list")
def list_cookie_sets(request: HttpRequest) -> list[dict[str, Any]]:
    return [_describe(secret) for secret in _saved().order_by("name")]


@router.get("/auth/{auth_id}")
def show_cookie_set(request: HttpRequest, auth_id: str) -> dict[str, Any]:
    """Never the cookies themselves."""
    return _describe(_get(auth_id))


@router.delete("/auth/{auth_id}", response=replies.Message)
def delete_cookie_set(request: HttpRequest, auth_id: str) -> dict[str, Any]:
    _get(auth_id).delete()
    return {"status": "success", "message": f"{auth_id} is deleted"}


def save_cookies(url: str, cookies: list[Cookie]) -> Secret:
    try:
        origin = origin_of(clean_url(url))
    except ValueError as error:
        raise Refused(str(error)) from None
    pairs = cookie_files.sendable([c.as_stored(origin) for c in cookies], origin, "The request")
    label = re.sub(r"[^a-z0-9]+", "-", _host_name(origin))[:60].strip("-")
    name = f"cookies-{label}-{hashlib.sha256(origin.encode()).hexdigest()[:8]}"
    if Secret.objects.filter(name=name).exclude(origin=origin).exists():
        raise Conflict(f"The secret {name} belongs to another origin")
    return secrets.save(name, "; ".join(pairs), origin, DESCRIPTION)


def _saved() -> QuerySet[Secret]:
    return Secret.objects.filter(description=DESCRIPTION).exclude(origin="").defer("value")


def _get(name: str) -> Secret:
    secret = _saved().filter(name=name).first()
    if secret is None:
        raise NotFound(f"No cookies have the id {name}")
    return secret


def _host_name(origin: str) -> str:
    return re.sub(r":\d+$", "", host_of(origin))


def _describe(secret: Secret) -> dict[str, Any]:
    return {
        "id": secret.name,
        "name": secret.name,
        "site_domain": _host_name(secret.origin),
        "service_type": "cookies",
        "base_url": secret.origin,
        "created_at": secret.created_at,
        "updated_at": secret.updated_at,
    }

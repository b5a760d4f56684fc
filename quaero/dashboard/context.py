"""What every template knows."""

from typing import Any

from django.http import HttpRequest

from quaero import access


def permissions(request: HttpRequest) -> dict[str, Any]:
    # A request refused for its host never got a user.
    return {"may_change": hasattr(request, "user") and access.may_change(request.user)}

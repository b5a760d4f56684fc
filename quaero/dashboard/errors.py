"""How a refusal looks. A view just lets `Refused` rise."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from jobs.errors import Conflict, Forbidden, NotFound, Refused
from quaero.dashboard.pages import go_back

_KINDS = [
    (NotFound, 404, "Not found"),
    (Forbidden, 403, "Not allowed"),
    (Conflict, 409, "Not possible now"),
    (Refused, 400, "Cannot do that"),
]


def respond(request: HttpRequest, error: Refused) -> HttpResponse:
    """A refused button leads back to its page, with the reason on top."""
    if request.method == "POST" and "HX-Request" not in request.headers:
        messages.error(request, str(error))
        return go_back(request)
    return page(request, error)


def page(request: HttpRequest, error: Refused) -> HttpResponse:
    status, title = next((s, t) for kind, s, t in _KINDS if isinstance(error, kind))
    context = {"title": title, "reason": str(error)}
    return render(request, "dashboard/error.html", context, status=status)

"""Every failure answers `{"error": "one sentence"}`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.urls import URLPattern
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from crawler.documents.feed import CursorLost
from jobs import db
from jobs.errors import Conflict, Forbidden, NotFound, Refused
from quaero.api.access import TokenOrSession

# The first that fits.
STATUSES: dict[type[Exception], int] = {
    CursorLost: 410,
    NotFound: 404,
    Conflict: 409,
    Forbidden: 403,
    Refused: 400,
    SuspiciousOperation: 400,
}


def install(api: NinjaAPI, handler: Callable[[HttpRequest, Any], HttpResponse]) -> None:
    for kind in (*STATUSES, *db.OUTAGE, Http404, HttpError, ValidationError):
        api.exception_handler(kind)(handler)


def answer(request: HttpRequest, error: Exception) -> HttpResponse:
    if isinstance(error, AuthenticationError):
        message = "Send a valid token as `Authorization: Bearer TOKEN`"
        return _reply(401, message, {"WWW-Authenticate": "Bearer"})
    if isinstance(error, ValidationError):
        problems = [f"{_place(problem['loc'])}: {problem['msg']}" for problem in error.errors[:10]]
        return _reply(400, "; ".join(problems))
    if isinstance(error, HttpError):  # A body that could not be parsed has the reason as its cause.
        cause = f": {error.__cause__}" if error.__cause__ else ""
        return _reply(error.status_code, f"{error}{cause}")
    if isinstance(error, Http404):
        return _reply(404, "Not found")
    if isinstance(error, db.OUTAGE):
        return _reply(503, "The database is busy or out of reach", {"Retry-After": "5"})
    return _reply(next(s for kind, s in STATUSES.items() if isinstance(error, kind)), str(error))


def refusal(request: HttpRequest) -> HttpResponse | None:
    """For a view that is not Ninja's: the answer to a caller who may not read it."""
    try:
        return None if TokenOrSession().caller(request) else answer(request, AuthenticationError())
    except Forbidden as error:
        return answer(request, error)


@csrf_exempt
@login_not_required
def no_such_route(request: HttpRequest) -> HttpResponse:
    advice = "No such route. /api/docs lists them; none ends in a slash"
    return refusal(request) or _reply(404, advice)


def routes_of(api: NinjaAPI) -> list[URLPattern]:
    """An API asks for credentials itself, and answers 401 where a page would redirect."""
    routes = [r for r in api.urls[0] if isinstance(r, URLPattern) and r.name != "api-root"]
    for route in routes:
        route.callback = login_not_required(_wrong_method_in_json(route.callback))
    return routes


def _wrong_method_in_json(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Ninja answers this one in plain text, past every exception handler."""

    @wraps(view)
    def answering(request: HttpRequest, **values: Any) -> HttpResponse:
        response = view(request, **values)
        if response.status_code != 405:
            return response
        allowed = ", ".join(sorted(response["Allow"].split(", ")))
        return _reply(405, f"This route takes {allowed}, not {request.method}", {"Allow": allowed})

    return answering


def _place(location: tuple[str | int, ...]) -> str:
    """Without the name that our function gives a body."""
    inner = location[2:] if location[0] == "body" else location[-1:]
    return ".".join(map(str, inner or location[:1]))


def _reply(status: int, message: str, headers: dict[str, str] | None = None) -> HttpResponse:
    return JsonResponse({"error": message}, status=status, headers=headers)

"""What holds for every request."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.deprecation import MiddlewareMixin

from jobs.errors import Refused
from quaero import access
from quaero.dashboard import errors

Handler = Callable[[HttpRequest], HttpResponseBase]


def public_scheme(get_response: Handler) -> Handler:
    """Behind a TLS proxy, a request came over https unless the proxy says that it did not."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if settings.SECURE_PROXY_SSL_HEADER:
            request.META.setdefault(*settings.SECURE_PROXY_SSL_HEADER)
        return get_response(request)

    return middleware


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", settings.CONTENT_SECURITY_POLICY)
        return response

    return middleware


def upload_limit(get_response: Handler) -> Handler:
    """Django limits every part of a body but its files, and reads those before anyone signs in."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        length, most = (
            request.headers.get("Content-Length", ""),
            settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        )
        if (
            request.content_type == "multipart/form-data"
            and length.isdecimal()
            and int(length) > most
        ):
            reason = f"An upload can be at most {most:,} bytes"
            return HttpResponse(reason, "text/plain; charset=utf-8", status=413)
        return get_response(request)

    return middleware


class Refusals(MiddlewareMixin):
    """Keeps viewers from changing anything, and shows a `Refused` as a message or a page.

    A view marked `login_not_required`, as the API's are, does its own checks.
    """

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], args: Any, kwargs: Any
    ) -> HttpResponse | None:
        if not getattr(view, "login_required", True):
            return None
        try:
            if not hasattr(view, "for_viewers_too"):
                access.check_method(request.user, request.method)
            _check_text(request)
        except Refused as error:
            return errors.page(request, error)
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return errors.respond(request, error) if isinstance(error, Refused) else None


def _check_text(request: HttpRequest) -> None:
    """PostgreSQL refuses NUL even in a filter."""
    fields = [values for _, values in (*request.GET.lists(), *request.POST.lists())]
    if "\0" in request.path or any("\0" in value for values in fields for value in values):
        raise Refused("The request holds a NUL character")

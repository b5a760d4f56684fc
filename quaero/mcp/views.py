"""MCP over Streamable HTTP."""

from collections.abc import Mapping
from typing import Any

from asgiref.sync import async_to_sync
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.views.decorators.csrf import csrf_exempt
from ninja.errors import AuthenticationError, HttpError

from jobs.errors import Forbidden, Refused
from quaero.api import errors, inputs
from quaero.api.access import TokenOrSession
from quaero.mcp.tool import Caller


@csrf_exempt  # Only a token counts here, and never a browser's session.
@login_not_required
def endpoint(request: HttpRequest) -> HttpResponse:
    own = f"{request.scheme}://{request.get_host()}"
    if request.headers.get("Origin", own) != own:
        return errors.answer(request, Forbidden("A page of another origin may not call this"))
    if not (token := TokenOrSession().token(request)):
        return errors.answer(request, AuthenticationError())
    if request.method != "POST":  # A GET asks for a stream of events, and there are none.
        return HttpResponseNotAllowed(["POST"])
    try:
        inputs.check_request(request)
    except (HttpError, Refused) as error:
        return errors.answer(request, error)
    return _pass_to_sdk(request, Caller(may_crawl=not token.viewer, definitions=token.definitions))


def _pass_to_sdk(request: HttpRequest, caller: Caller) -> HttpResponse:
    """The SDK speaks ASGI, and the web server WSGI."""
    from quaero.mcp import server

    headers = [(k.lower().encode(), v.encode("latin-1")) for k, v in request.headers.items()]
    scope = {
        "type": "http",
        "method": "POST",
        "path": "/mcp",
        "query_string": b"",
        "headers": headers,
    }
    body, response = request.body, HttpResponse()

    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    async def send(message: Mapping[str, Any]) -> None:
        response.status_code = message.get("status", response.status_code)
        for name, value in message.get("headers", []):
            response[name] = value
        response.write(message.get("body", b""))

    async_to_sync(server.serve_request)(caller, scope, receive, send)
    return response

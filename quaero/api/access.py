"""Who may call the API: a token, or for reading a signed-in browser."""

from django.http import HttpRequest
from ninja.security import HttpBearer

from jobs.errors import Forbidden
from quaero import tokens
from quaero.access import READING_METHODS
from quaero.api import inputs
from quaero.models import Token

# All that a token limited to definitions may call. Each of these views filters by `inputs.visible`.
LIMITED_ROUTES = {
    "api/search",
    "api/changes",
    "api/documents",
    "api/documents/stats",
    "api/documents/export",
    "api/documents/<document_id>",
    "api/documents/<document_id>/versions",
    "api/documents/<document_id>/chunks",
}


class TokenOrSession(HttpBearer):
    """A session never writes here, which is why the API needs no CSRF check."""

    def __call__(self, request: HttpRequest) -> object:
        caller = self.caller(request)
        if caller is None:
            return None
        if request.method not in READING_METHODS:
            if not isinstance(caller, Token):
                raise Forbidden("Changing anything through the API needs a token")
            if caller.viewer:
                raise Forbidden("This token is read-only")
        inputs.check_request(request)  # Here, as it must come before the body is read.
        return caller

    def caller(self, request: HttpRequest) -> object:
        # A proxy in front may have browsers send credentials of its own.
        if not request.headers.get("Authorization", "").lower().startswith("bearer"):
            return request.user if request.user.is_authenticated else None
        token = self.token(request)
        route = request.resolver_match and request.resolver_match.route
        if token and token.definitions and route not in LIMITED_ROUTES:
            raise Forbidden("This token reaches only search, documents, changes and MCP")
        return token

    def token(self, request: HttpRequest) -> Token | None:
        token: Token | None = super().__call__(request)
        return token

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        return tokens.find(token.strip())

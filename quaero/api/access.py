"""Who may call the API: a token, or for reading a signed-in browser."""

from django.http import HttpRequest
from ninja.security import HttpBearer

from jobs.errors import Forbidden
from quaero import tokens
from quaero.api import inputs

READING = {"GET", "HEAD"}


class TokenOrSession(HttpBearer):
    """A session never writes here, which is why the API needs no CSRF check."""

    def __call__(self, request: HttpRequest) -> object:
        if caller := self.identify(request):
            inputs.check_request(request)  # Here, as it must come before the body is read.
        return caller

    def identify(self, request: HttpRequest) -> object:
        # A proxy in front may have browsers send credentials of its own.
        if request.headers.get("Authorization", "").lower().startswith("bearer"):
            return super().__call__(request)
        if not request.user.is_authenticated:
            return None
        if request.method not in READING:
            raise Forbidden("Changing anything through the API needs a token")
        return request.user

    def authenticate(self, request: HttpRequest, token: str) -> object:
        found = tokens.find(token.strip())
        if found and found.viewer and request.method not in READING:
            raise Forbidden("This token is read-only")
        return found

"""The `auth` table of a step, and the headers that it becomes."""

from base64 import b64encode
from typing import Annotated, Self

from pydantic import StringConstraints, model_validator

from jobs.definitions.options import Options
from jobs.outbound import secrets
from jobs.outbound.secrets import Reference

HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,100}$")]


class Credentials(Options):
    bearer: Reference | None = None
    """A token, sent as `Authorization: Bearer`."""
    username: str | None = None
    """For basic authentication. It may be written out, or name a secret."""
    password: Reference | None = None
    """The password or API token that goes with `username`."""
    cookies: Reference | None = None
    """A secret holding `name=value; other=value`."""
    headers: dict[HeaderName, Reference] = {}
    """Other headers, each naming a secret."""

    @model_validator(mode="after")
    def _check_kinds(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together")
        if self.bearer and self.password:
            raise ValueError("give a bearer token or a password, not both")
        return self

    def references(self) -> list[str]:
        named = [self.bearer, self.password, self.cookies, *self.headers.values()]
        if self.username and self.username.startswith("{"):
            named.append(self.username)
        return [reference for reference in named if reference]

    def check(self, urls: list[str]) -> None:
        """Raises `Refused` for a secret that is missing, or may go to none of these URLs."""
        for reference in self.references():
            if not any(secrets.may_go_to(secrets.require(reference), url) for url in urls):
                secrets.reveal(reference, urls[0])

    def headers_for(self, url: str) -> dict[str, str]:
        """The headers of those secrets that may go to this URL's origin."""
        found = {reference: secrets.require(reference) for reference in self.references()}
        values = {ref: item.value for ref, item in found.items() if secrets.may_go_to(item, url)}
        headers = {name: values[ref] for name, ref in self.headers.items() if ref in values}
        if self.cookies in values:
            headers["Cookie"] = values[self.cookies]
        if self.bearer in values:
            headers["Authorization"] = f"Bearer {values[self.bearer]}"
        username = values.get(self.username) if self.username in found else self.username
        if username and self.password in values:
            pair = f"{username}:{values[self.password]}"
            headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        return headers

"""The cookies that a site's redirects set, which obey their path and expiry as in a browser."""

from collections.abc import Iterable, Sequence
from email.message import Message
from http.cookiejar import Cookie, CookieJar
from types import SimpleNamespace
from typing import Any, cast
from urllib.request import Request

MOST_COOKIES, LONGEST_COOKIE = 30, 4096


class Jar:
    """For one origin, so that no cookie goes to another."""

    def __init__(self, saved: Iterable[dict[str, Any]] = ()) -> None:
        self._jar = CookieJar()
        for fields in saved:
            self._jar.set_cookie(Cookie(**fields, rest={}))

    def keep(self, url: str, lines: Sequence[str]) -> None:
        """Takes in the values of a response's Set-Cookie headers."""
        headers = Message()
        for line in lines[:MOST_COOKIES]:
            if line.isprintable() and len(line) < LONGEST_COOKIE:
                headers["Set-Cookie"] = line
        self._jar.extract_cookies(cast(Any, SimpleNamespace(info=lambda: headers)), Request(url))
        for cookie in list(self._jar)[MOST_COOKIES:]:
            self._jar.clear(cookie.domain, cookie.path, cookie.name)

    def header_for(self, url: str) -> str:
        if not len(self._jar):
            return ""
        self._jar.add_cookie_header(request := Request(url))
        return request.get_header("Cookie", "")

    def as_json(self) -> list[dict[str, Any]]:
        return [{k: v for k, v in vars(cookie).items() if k != "_rest"} for cookie in self._jar]


def merge(own: str, from_site: str) -> str:
    """The user's Cookie header, less the cookies that the site has set anew, and the site's."""
    names = {pair.partition("=")[0] for pair in from_site.split("; ")}
    pairs = filter(None, map(str.strip, own.split(";")))
    return "; ".join([*(p for p in pairs if p.partition("=")[0] not in names), from_site])

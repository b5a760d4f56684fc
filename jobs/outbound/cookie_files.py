"""Reads the Netscape cookies.txt format, which browser extensions, curl and wget write."""

import re
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from jobs.errors import Refused
from jobs.outbound.urls import clean_url, origin_of

MAX_SIZE = 20_000_000
# Python's own reader takes a session cookie for expired, and quotes a bad line in its error.
_LINE = re.compile(
    r"([^\t]+)\t(TRUE|FALSE)\t([^\t]*)\t(TRUE|FALSE)\t(-?\d+(?:\.\d+)?|)\t([^\t]*)(?:\t(.*))?", re.I
)


class Cookie(NamedTuple):
    domain: str
    subdomains: bool
    path: str
    secure: bool
    expires: float  # Zero or less lasts for the session.
    pair: str

    def belongs_to(self, url: str) -> bool:
        """Whether a browser would send it to this URL, or to one beneath it."""
        parts = urlsplit(url)
        host = parts.hostname or ""
        # wget writes the port too.
        on_host = self.domain in (host, parts.netloc)
        on_host |= self.subdomains and host.endswith(f".{self.domain}")
        ours, theirs = (path.rstrip("/") + "/" for path in (self.path, parts.path))
        on_path = ours.startswith(theirs) or theirs.startswith(ours)
        return on_host and on_path and (parts.scheme == "https" or not self.secure)


def pairs_for(path: Path, url: str) -> list[str]:
    return sendable(_read(path), url, str(path))


def sendable(cookies: list[Cookie], url: str, source: str) -> list[str]:
    """The unexpired cookies for this site, as `name=value`, in a browser's order."""
    try:
        url = clean_url(url)
    except ValueError as error:
        raise Refused(str(error)) from None
    own = [cookie for cookie in cookies if cookie.belongs_to(url)]
    live = [cookie for cookie in own if not 0 < cookie.expires < time.time()]
    if not live:
        found = "only expired cookies" if own else "no cookies"
        remedy = "sign in there and export it again"
        raise Refused(f"{source} has {found} for {origin_of(url)}; {remedy}")
    return list(dict.fromkeys(c.pair for c in sorted(live, key=lambda c: -len(c.path))))


def _read(path: Path) -> list[Cookie]:
    try:
        # Another site's cookie in some other encoding must not spoil the file.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            text = file.read(MAX_SIZE + 1)
    except OSError as error:
        raise Refused(f"{path}: {error.strerror}") from None
    if len(text) > MAX_SIZE:
        raise Refused(f"{path} is over the limit of {MAX_SIZE:,} characters")
    cookies = []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.lstrip().rstrip(" ").removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        if not (found := _LINE.fullmatch(line)):
            raise Refused(
                f"{path}, line {number}: not a cookie; "
                "the Netscape format is UTF-8 with seven fields and tabs between them"
            )
        domain, wide, folder, secure, expires, name, value = found.groups("")
        subdomains = wide.upper() == "TRUE" or domain.startswith(".")
        pair = f"{name}={value.strip()}" if name else value.strip()
        place = domain.lower().lstrip("."), subdomains, folder
        cookies.append(Cookie(*place, secure.upper() == "TRUE", float(expires or 0), pair))
    return cookies

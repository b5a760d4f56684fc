"""What a site asks of crawlers: robots.txt (RFC 9309), and directives in pages and headers."""

import re
from collections.abc import Iterable

from protego import Protego

AGENT = "quaero"
MAX_SIZE = 512 * 1024
MAX_REDIRECTS = 5
LONGEST_DELAY = 3600.0
_VALUED = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
# A group that names us with a version still names us; one for "qua" or "quaerobot" does not.
_OUR_NAME = re.compile(rf"(?im)^([ \t]*user-agent[ \t]*:[ \t]*){AGENT}/\S*")
_PART_OF_OUR_NAME = re.compile(r"(?im)^([ \t]*user-agent[ \t]*:[ \t]*)(?:q|qu|qua|quae|quaer)\b")


class Robots:
    def __init__(self, text: str = "") -> None:
        text = _PART_OF_OUR_NAME.sub(r"\1other", _OUR_NAME.sub(rf"\1{AGENT}", text))
        self._rules = Protego.parse(text)

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, AGENT)

    @property
    def crawl_delay(self) -> float:
        return round(min(self._rules.crawl_delay(AGENT) or 0, LONGEST_DELAY), 3)

    @property
    def sitemaps(self) -> list[str]:
        return list(self._rules.sitemaps)


def directives(values: Iterable[str]) -> set[str]:
    """What `X-Robots-Tag` headers and robots meta tags tell us, such as {"noindex"}."""
    found: set[str] = set()
    for value in values:
        for_us = True
        for part in value.lower().split(","):
            name, colon, rest = (piece.strip() for piece in part.partition(":"))
            if colon and (name in _VALUED or " " in name):
                continue
            if colon:
                for_us, part = name == AGENT, rest
            if for_us:
                found.update(part.split())
    return found | {"noindex", "nofollow"} if "none" in found else found

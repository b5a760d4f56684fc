"""What a site asks of crawlers: robots.txt (RFC 9309), and directives in pages and headers."""

import re
from collections.abc import Iterable

from protego import Protego

from jobs.outbound.urls import without_fragment

AGENT = "quaero"
MAX_SIZE = 512 * 1024
MAX_REDIRECTS = 5
LONGEST_DELAY = 3600.0
_VALUED = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
_AGENT_LINE = re.compile(r"(?i)\s*user[- ]?agent\b[\s:]*(\*(?!\w)|[\w-]*)")


class Robots:
    def __init__(self, text: str = "") -> None:
        self._rules = Protego.parse("\n".join(map(_with_plain_agent, text.splitlines())))

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(without_fragment(url), AGENT)

    @property
    def crawl_delay(self) -> float:
        return round(min(self._rules.crawl_delay(AGENT) or 0, LONGEST_DELAY), 3)

    @property
    def sitemaps(self) -> list[str]:
        return list(self._rules.sitemaps)


def decode(body: bytes) -> str:
    """A line that the size limit cut short could say the opposite of what it means."""
    text = body.decode("utf-8-sig", errors="replace")
    return text.rpartition("\n")[0] if len(body) >= MAX_SIZE else text


def _with_plain_agent(line: str) -> str:
    """ "Quaero/1.0" names us, and "qua" or "quaerobot" does not, though Protego would think so.

    All others get one name, as it copies each rule for each agent of its group.
    """
    if not (found := _AGENT_LINE.match(line)):
        return line
    return f"User-agent: {found[1] if found[1].lower() in (AGENT, '*') else 'other'}"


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

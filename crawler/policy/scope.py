"""Which URLs belong to a crawl."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex

from crawler.policy import link_rules, traps
from crawler.policy.codes import Code
from crawler.policy.identity import identity
from jobs.errors import Refused
from jobs.outbound.urls import host_of, without_fragment

PATTERN_TIMEOUT = 0.25
MOST_TIMEOUTS = 20  # Links are judged within a transaction, which must stay short.


class Verdict(NamedTuple):
    """Why a URL is left out: a code to group by, and a sentence."""

    code: Code
    reason: str


OFFSITE = Verdict(Code.OFFSITE, "On another site; allowed_hosts would add it")
OUTSIDE_FOLDER = Verdict(
    Code.FOLDER, 'Outside the start URL\'s folder; scope = "host" would add it'
)
DISALLOWED = Verdict(Code.ROBOTS, "Disallowed by robots.txt")
NOT_INCLUDED = Verdict(Code.NOT_INCLUDED, "Matches none of the include_patterns")


def site_of(url: str) -> str:
    """The same for a host's http, https and `www.` twins."""
    return host_of(url).removeprefix("www.")


def place_of(url: str) -> str:
    """`example.com/docs/page`, the form in which folders are kept."""
    address = identity(without_fragment(url))
    return address.partition("://")[2].partition("?")[0].removeprefix("www.")


def folder_of(url: str, links: Iterable[str] = ()) -> str:
    """`/docs` is a folder if its page links to anything beneath it; otherwise its parent is."""
    place = place_of(url)
    if link_rules.is_api_spec(url):  # It often lies at the root, far above the page that shows it.
        return f"{place}/"
    if not place.endswith("/") and any(place_of(link).startswith(f"{place}/") for link in links):
        return f"{place}/"
    return place[: place.rindex("/") + 1]


class Scope:
    def __init__(
        self,
        start_urls: Sequence[str],
        *,
        whole_hosts: bool = False,
        allowed_hosts: Sequence[str] = (),
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        follow_only: Sequence[str] = (),
        source_type: str = "web",
        signed_in: bool = False,
    ) -> None:
        self.start_sites = {site_of(url) for url in start_urls}
        self.allowed_hosts = {host.removeprefix("www.") for host in allowed_hosts}
        self.whole_hosts = whole_hosts
        self.folders: tuple[str, ...] = ()  # In the order of their start URLs.
        self.include = [regex.compile(pattern) for pattern in include]
        self.exclude = [regex.compile(pattern) for pattern in exclude]
        self.follow_only = [regex.compile(pattern) for pattern in follow_only]
        self.source_type = source_type
        self.signed_in = signed_in
        self._timeouts = 0

    def is_on_site(self, url: str) -> bool:
        return site_of(url) in self.start_sites or self._is_allowed_host(url)

    def _is_allowed_host(self, url: str) -> bool:
        """A host that is listed without a port is allowed on any."""
        site = site_of(url)
        name, _, port = site.rpartition(":")
        return site in self.allowed_hosts or (name in self.allowed_hosts and port.isdigit())

    def judge(self, url: str) -> Verdict | None:
        """Why a link is not followed, or None if it is."""
        if not self.is_on_site(url):
            return OFFSITE
        try:
            if pattern := _first_match(self.exclude, url):
                return Verdict(Code.EXCLUDED, f"Matches the exclude pattern {pattern}")
            if self.include and not _first_match([*self.include, *self.follow_only], url):
                return NOT_INCLUDED
        except TimeoutError as slow:
            self._timeouts += 1
            if self._timeouts >= MOST_TIMEOUTS:
                raise Refused(f"The pattern {slow} keeps taking too long; simplify it") from None
            return Verdict(Code.PATTERN, "A pattern took too long to match this URL")
        if reason := link_rules.refusal(url, self.source_type, signed_in=self.signed_in):
            return Verdict(Code.LINK_RULE, reason)
        if reason := traps.in_url(url):
            return Verdict(Code.TRAP, reason)
        return None if self._is_in_a_folder(url) else OUTSIDE_FOLDER

    def _is_in_a_folder(self, url: str) -> bool:
        if self.whole_hosts or site_of(url) not in self.start_sites:
            return True
        return f"{place_of(url)}/".startswith(self.folders) or link_rules.is_api_spec(url)

    def rank_of(self, url: str) -> int:
        """The place, among the start URLs, of the first whose folder holds this URL."""
        place = f"{place_of(url)}/"
        ranks = (rank for rank, folder in enumerate(self.folders) if place.startswith(folder))
        return next(ranks, len(self.folders))

    def is_follow_only(self, url: str) -> bool:
        try:
            return bool(_first_match(self.follow_only, url))
        except TimeoutError:
            return False


def _first_match(patterns: Iterable["regex.Pattern[str]"], url: str) -> str:
    for pattern in patterns:
        try:
            if pattern.search(url, timeout=PATTERN_TIMEOUT):
                return pattern.pattern
        except TimeoutError:
            raise TimeoutError(pattern.pattern) from None
    return ""

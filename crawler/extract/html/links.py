"""Resolves and collects a page's URLs."""

import re
from functools import lru_cache

from ada_url import join_url
from lxml import etree

from crawler.extract.html.tree import Element

WEB = ("http://", "https://")
# Longer "URLs" are inline data or traps, and would bloat the cache.
MAX_URL_LENGTH = 8192
# Cloudflare links here in place of a mailto: address.
EMAIL_PATH = "/cdn-cgi/l/email-protection"

_FOLDER = re.compile(r"[^?#]*/")
# Besides <a>, the elements that show or lead to another page, and the attribute that names it.
_TARGETS = {
    "area": "href",
    "embed": "src",
    "frame": "src",
    "iframe": "src",
    "object": "data",
    "option": "value",
}
# An option's value may be anything, such as "Europe/Paris", so it must be clearly an address.
_ADDRESS = re.compile(
    r"(?:https?://|\.{0,2}/|\?\w+=)\S*|[\w./%-]+(?:/|\.(?:html?|php|aspx?|md|pdf))(?:[?#]\S*)?"
)
_SETS_LOCATION = re.compile(
    r"""(?:\blocation(?:\.href)?\s*=|\b(?:location\.assign|window\.open)\()\s*['"]([^'"]+)['"](?!\s*\+)"""
)
_scripted_targets = etree.XPath(
    "//*/@onclick | //*/@data-href[not(../@href)] | /*/head/link[@rel='next']/@href",
    smart_strings=False,
)


class Resolver:
    """Makes a page's hrefs absolute. The link finder and the Markdown writer share one."""

    def __init__(self, url: str, base_href: str = "") -> None:
        self.base = self.page_url = _join(url, "") or ""
        if base_href:
            base = _join(self.base, base_href) or ""
            if base.startswith(WEB):
                self.base = base.partition("#")[0]
        folder = _FOLDER.match(self.base)
        self._folder = folder[0] if folder else ""

    def target(self, href: str) -> str | None:
        """The absolute URL for an href that has no fragment, or None if it does not parse."""
        href = href.strip()
        if len(href) > MAX_URL_LENGTH:
            return None
        # Only an href with no path depends on more than the folder, so neighbouring pages
        # share the rest in the cache.
        return _join(self.base if not href or href[0] == "?" else self._folder, href)

    def web_url(self, href: str) -> str:
        """The http(s) URL without its fragment, or "" for anything else."""
        url = self.target(href.partition("#")[0])
        return url if url and url.startswith(WEB) else ""


@lru_cache(maxsize=20_000)
def _join(base: str, href: str) -> str | None:
    try:
        return join_url(base or href, href)
    except ValueError:
        return None


def find_links(root: Element, resolver: Resolver, *, scripted: bool) -> tuple[list[str], list[str]]:
    """Return the URLs that a crawler may follow, and the hrefs that do not parse.

    `scripted` also finds the next page and what a script makes into links, which takes longer.
    """
    hrefs: dict[str, None] = {}
    for element in root.iter("a", *_TARGETS):
        href = element.get("href") if element.tag == "a" else _target_of(element)
        if href is None or (href := href.partition("#")[0]) in hrefs:
            continue
        if "nofollow" not in element.get("rel", "").lower():
            hrefs[href] = None
    if scripted:
        for value in _scripted_targets(root):
            href = found[1] if (found := _SETS_LOCATION.search(value)) else value
            if found or _ADDRESS.fullmatch(href):
                hrefs[href.partition("#")[0]] = None
    targets = {href: resolver.target(href) for href in hrefs}
    links = dict.fromkeys(
        url for url in targets.values() if url and url.startswith(WEB) and EMAIL_PATH not in url
    )
    return list(links), [href[:MAX_URL_LENGTH] for href, url in targets.items() if url is None]


def _target_of(element: Element) -> str | None:
    tag = str(element.tag)
    href = element.get(_TARGETS[tag])
    return None if tag == "option" and not _ADDRESS.fullmatch(href or "") else href

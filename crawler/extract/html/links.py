"""Resolves and collects a page's URLs."""

import re
from functools import lru_cache

from ada_url import join_url

from crawler.extract.html.tree import Element

WEB = ("http://", "https://")
# Longer "URLs" are inline data or traps, and would bloat the cache.
MAX_URL_LENGTH = 8192

_FOLDER = re.compile(r"[^?#]*/")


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


def find_links(root: Element, resolver: Resolver) -> tuple[list[str], list[str]]:
    """Return the URLs that a crawler may follow, and the hrefs that do not parse."""
    hrefs: dict[str, None] = {}
    for element in root.iter("a", "area", "frame", "iframe"):
        href = element.get("href")
        if href is None and element.tag in ("frame", "iframe"):
            href = element.get("src")
        if href is None or (href := href.partition("#")[0]) in hrefs:
            continue
        if "nofollow" not in element.get("rel", "").lower():
            hrefs[href] = None
    targets = {href: resolver.target(href) for href in hrefs}
    links = dict.fromkeys(url for url in targets.values() if url and url.startswith(WEB))
    return list(links), [href[:MAX_URL_LENGTH] for href, url in targets.items() if url is None]

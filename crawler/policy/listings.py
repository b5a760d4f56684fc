"""Reads the URLs out of sitemaps and feeds, whatever type they were served as."""

import io
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ada_url import join_url
from lxml import etree

MAX_SIZE = 50 * 1024 * 1024
MAX_ENTRIES = 50_000
_URL_LINES = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:https?://\S++\s*+)++")
_ROOT = re.compile(rb"(?s)(?:\xef\xbb\xbf|\s++|<!--.*?-->|<[?!][^>]*+>)*+<(?:[\w.-]+:)?([\w.-]+)")
_SITEMAP_ROOTS = (b"urlset", b"sitemapindex")
_ROOTS = (*_SITEMAP_ROOTS, b"rss", b"feed", b"rdf")
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w+;)", re.DOTALL)


class Listing(NamedTuple):
    pages: list[str]
    sitemaps: list[str]


def may_be_one(content_type: str, body: bytes = b"") -> bool:
    """Without a `body`, whether that is worth reading to find out."""
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type == "text/plain":
        return bool(_URL_LINES.fullmatch(body)) or _root_of(body) in _ROOTS
    if media_type == "application/octet-stream":
        return body[:2] in (b"", b"\x1f\x8b") or _root_of(body) in _ROOTS
    return media_type.endswith(("xml", "gzip")) and "xhtml" not in media_type


def read(body: bytes, url: str) -> Listing:
    """A sitemap, a sitemap index, a list of URLs, or an RSS or Atom feed."""
    body = body.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not body.startswith(b"<"):
        lines = body.decode(errors="replace").split()
        return Listing(absolute([line for line in lines if "://" in line], url), [])
    if (root := _root_of(body)) in _SITEMAP_ROOTS:
        return _read_sitemap(body, url)
    if root not in _ROOTS:  # Such as the page that a site serves for every unknown URL.
        return Listing([], [])
    import feedparser

    body = re.sub(rb"\n\s+", b"\n", body)  # feedparser takes quadratic time over blank lines.
    # A stream, as feedparser would take bytes for a file's name.
    feed = feedparser.parse(io.BytesIO(body), sanitize_html=False, resolve_relative_uris=False)
    return Listing(absolute([entry.get("link", "") for entry in feed.entries], url), [])


def _root_of(body: bytes) -> bytes:
    """The name of an XML document's first element, after any declarations and comments."""
    found = _ROOT.match(body)
    return found[1].lower() if found else b""


def _read_sitemap(body: bytes, url: str) -> Listing:
    found: dict[str, list[str]] = {"url": [], "sitemap": []}
    # Recovering from one bare "&", libxml2 drops every later "&amp;".
    body = _BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", body) if b"&" in body else body
    tags = ("{*}url", "{*}sitemap")
    entries = etree.iterparse(io.BytesIO(body), tag=tags, recover=True, resolve_entities=False)
    with suppress(etree.XMLSyntaxError):
        for _, entry in entries:
            found[etree.QName(entry).localname].append(entry.findtext("{*}loc", ""))
            entry.clear()
    return Listing(absolute(found["url"], url), absolute(found["sitemap"], url))


def absolute(hrefs: Iterable[str], base: str) -> list[str]:
    """The http(s) URLs among these, without fragments or repeats."""
    urls: dict[str, None] = {}
    for href in filter(str.strip, hrefs):
        with suppress(ValueError):
            url = join_url(base, href).partition("#")[0]
            if url.startswith(("http://", "https://")):
                urls[url] = None
        if len(urls) == MAX_ENTRIES:
            break
    return list(urls)

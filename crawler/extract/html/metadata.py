"""Reads what a page says about itself, in its tags and its JSON-LD."""

import json
import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from crawler.extract.html.links import Resolver
from crawler.extract.html.tree import Element, is_within, squeeze, text_of

MAX_FIELD_LENGTH = 2000
# A refresh that waits longer is a page to read first, or a session timeout.
MAX_REFRESH_SECONDS = 10

# For each field, the meta tags that can give it, best first, and then its JSON-LD property.
FIELDS = {
    "description": (("description", "og:description", "twitter:description"), "description"),
    "language": (("content-language", "language", "dc.language", "og:locale"), "inLanguage"),
    "author": (("author", "citation_author", "dc.creator", "article:author"), "author"),
    "published": (
        ("article:published_time", "datepublished", "dc.date", "dcterms.created", "date"),
        "datePublished",
    ),
    "modified": (
        ("article:modified_time", "og:updated_time", "datemodified", "dcterms.modified"),
        "dateModified",
    ),
}
FEED_TYPES = ("application/rss+xml", "application/atom+xml")
# JSON-LD nodes that describe the site or its boilerplate, not this page.
NOT_THE_PAGE = re.compile(r"WebSite|Organization|Person|BreadcrumbList|ImageObject|Comment")
_is_mdbook_script = re.compile(r"[./]*book(?:-\w{8})?\.js").match
REFRESH = re.compile(
    r"""\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))""", re.I
)


class Head:
    """The meta, link and JSON-LD tags of a page, wherever in it they stand."""

    def __init__(self, root: Element, url: str) -> None:
        self.language = root.get("lang") or root.get("xml:lang") or ""
        self.title = ""
        self.robots: list[str] = []
        self.has_password_field = False
        self.generator = ""  # the names of the tools that made the page, in lower case
        self.typesets_tex = False  # Does a script turn TeX in the text into formulas?
        self.scripts: list[str] = []  # the src of each, or ""
        self._meta: dict[str, str] = {}
        self._links: list[Element] = []
        self._nodes: list[dict[str, Any]] = []
        base_href = ""
        for element in root.iter("meta", "link", "script", "title", "base", "input"):
            match element.tag:
                case "meta":
                    self._read_meta(element)
                case "link":
                    relations = element.get("rel", "").lower()
                    if "canonical" in relations or "alternate" in relations:
                        self._links.append(element)
                case "script" if "ld+json" in element.get("type", ""):
                    self._nodes.extend(_json_ld_nodes(element.text or ""))
                case "script":
                    self._read_script(element)
                case "title" if not self.title and not is_within(element, "svg"):
                    self.title = clean(text_of(element))
                case "base":
                    base_href = base_href or element.get("href", "")
                case "input" if element.get("type", "").lower() == "password":
                    self.has_password_field = True
        self.title = self.title or clean(self.meta("og:title") or self._json_ld("headline"))
        self.resolver = Resolver(url, base_href)
        self.canonical_url = next(self._linked("canonical"), "")
        body = next(root.iterchildren("body"), None)
        if "nbconvert" in self.generator or (body is not None and "jp-" in body.get("class", "")):
            self.generator += " jupyter"
            self.typesets_tex = True

    def meta(self, name: str) -> str:
        return self._meta.get(name, "")

    def metadata(self) -> dict[str, str]:
        found = {}
        for field, (names, json_ld_name) in FIELDS.items():
            values = [self._meta[name] for name in names if name in self._meta]
            # article:author is often the address of a profile.
            values = [value for value in values if not value.startswith(("http:", "https:"))]
            found[field] = clean(values[0] if values else self._json_ld(json_ld_name))
        found["language"] = (clean(self.language) or found["language"]).replace("_", "-")
        found["canonical_url"] = self.canonical_url
        return {field: value for field, value in found.items() if value}

    def kinds(self) -> str:
        """What the page says that it is, such as "article product"."""
        types = [str(node.get("@type")) for node in self._nodes]
        return " ".join([self.meta("og:type"), *types]).lower()

    def feeds(self) -> list[str]:
        return list(dict.fromkeys(self._linked("alternate", FEED_TYPES)))

    def refresh_url(self, *, has_text: bool) -> str:
        """A refresh inside <noscript> is only for a page that shows nothing without scripts."""
        content = self.meta("refresh") or ("" if has_text else self.meta("noscript refresh"))
        refresh = REFRESH.match(content)
        if not refresh or int(refresh[1]) > MAX_REFRESH_SECONDS:
            return ""
        href = refresh[2] or refresh[3] or refresh[4]
        url = self.resolver.web_url(href) if href else ""
        return "" if url == self.resolver.page_url else url

    def _read_script(self, element: Element) -> None:
        source = element.get("src", "")
        self.scripts.append(source)
        if "doctools.js" in source:  # Sphinx and mdBook often name no generator.
            self.generator += " sphinx"
        elif _is_mdbook_script(source):
            self.generator += " mdbook"
        code = (source or element.text or "")[:500].lower()
        self.typesets_tex |= "mathjax" in code or "katex" in code or "rendermathin" in code

    def _read_meta(self, element: Element) -> None:
        content = element.get("content", "").strip()
        if not content:
            return
        for attribute, value in element.items():
            if attribute in ("name", "property", "http-equiv", "itemprop"):
                name = value.strip().lower()
                if name == "refresh" and is_within(element, "noscript"):
                    name = "noscript refresh"
                self._meta.setdefault(name, content)
                if name in ("robots", "quaero"):
                    self.robots.append(content)
                elif name == "generator":
                    self.generator += f" {content.lower()}"

    def _linked(self, relation: str, types: tuple[str, ...] = ("",)) -> Iterator[str]:
        for link in self._links:
            if (
                relation in link.get("rel", "").lower().split()
                and link.get("type", "").lower().startswith(types)
                and (href := link.get("href"))
                and (url := self.resolver.web_url(href))
            ):
                yield url

    def _json_ld(self, name: str) -> str:
        for node in self._nodes:
            if name in node and not NOT_THE_PAGE.search(str(node.get("@type"))):
                values = node[name] if isinstance(node[name], list) else [node[name]]
                if text := ", ".join(filter(None, map(self._name_of, values[:20]))):
                    return unescape(text)
        return ""

    def _name_of(self, value: object) -> str:
        """The text of a JSON-LD value: itself, its name, or the name of the node it refers to."""
        if isinstance(value, dict):
            same = (node for node in self._nodes if node.get("@id", "") == value.get("@id"))
            value = value.get("name") or next(same, {}).get("name")
        return value if isinstance(value, str) else ""


def clean(text: str) -> str:
    """Make one line that any database stores: JSON escapes can spell NUL and lone surrogates."""
    return squeeze(text[:MAX_FIELD_LENGTH].replace("\0", "").encode(errors="ignore").decode())


def _json_ld_nodes(source: str) -> Iterator[dict[str, Any]]:
    try:
        data = json.loads(source, strict=False)
    except (ValueError, RecursionError):
        return
    for item in data if isinstance(data, list) else [data]:
        if isinstance(item, dict):
            yield item
            if isinstance(graph := item.get("@graph"), list):
                yield from (node for node in graph if isinstance(node, dict))

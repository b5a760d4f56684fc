"""Leaves out the link targets that a model does not need."""

import re

from crawler.search.text import FENCED

_CODE_OR_LINK = re.compile(
    rf"^{FENCED}|\\.|(?<!`)(?P<ticks>`++).{{1,2000}}?(?<!`)(?P=ticks)(?!`)"
    r"|(?P<image>!?)\[(?P<text>(?:\\.|`[^`\n]{1,200}`|\[[^][]*+\]|[^][]){0,2000}+)\]"
    r"\((?P<target>(?:\\.|[^\s()]|\([^\s()]*+\))*+)(?: \"[^\"\n]*+\")?\)",
    re.MULTILINE,
)
_HOST = re.compile(r"https?://(?:www\.)?([^/?#]*)|mailto:(.*)")


def without_targets(markdown: str, url: str) -> str:
    """Links within the page's own site become plain text, as search finds those pages.

    A link to elsewhere keeps its target the first time. Code stays as it is.
    """
    site, seen = _host(url), set()

    def shorten(found: re.Match[str]) -> str:
        if (target := found["target"]) is None:
            return found[0]
        text = _CODE_OR_LINK.sub(shorten, found["text"])  # It may hold an image.
        if found["image"]:
            return text and f"(image: {text})"
        if not text or _host(target) in ("", site) or target in seen:
            return text
        seen.add(target)
        return f"[{text}]({target})"

    return _CODE_OR_LINK.sub(shorten, markdown)


def _host(url: str) -> str:
    found = _HOST.match(url)
    return found[1] or found[2] or "" if found else ""

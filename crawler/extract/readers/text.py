"""Reads plain text and Markdown files."""

import re
from textwrap import dedent

from crawler.extract.html.links import Resolver
from crawler.extract.html.metadata import clean
from crawler.extract.markdown.escaping import fenced, paragraph_from_text
from crawler.extract.page import Page

# Indents or columns, which a paragraph would lose.
_LAID_OUT = re.compile(r"^ |\t| {3}", re.M)
_FRONT_MATTER = re.compile(r"---\n((?:[\w-]+:.*\n)(?:.*\n){0,200}?)---\n")
_FIELD = re.compile(r"""^(title|description|author):[ \t]*["']?(.*)""", re.M)
_FENCE = re.compile(r"^ *(?:```|~~~)", re.M)
_HEADING = re.compile(r"^# +(.+)|^(\w.*)\n=+$", re.M)
_LINK = re.compile(r"\]\(<?([^\s()<>]+)|^\[[^\]\n^]+\]: *<?([^\s<>]+)", re.M)


def read_plain_text(text: str) -> Page:
    text = "\n".join(line.rstrip() for line in _lines(text)).strip("\n")
    parts = [dedent(part).strip("\n") for part in text.split("\n\n") if part]
    blocks = [fenced(p) if _LAID_OUT.search(p) else paragraph_from_text(p) for p in parts]
    return Page(clean(text.strip().partition("\n")[0][:200]), "\n\n".join(filter(None, blocks)))


def read_markdown(text: str, url: str) -> Page:
    """The text is kept as it was written, less its front matter."""
    text, fields = "\n".join(_lines(text)), {}
    if front := _FRONT_MATTER.match(text):
        fields = {key: clean(value.rstrip("\"' ")) for key, value in _FIELD.findall(front[1])}
        text = text[front.end() :]
    prose = "\n".join(_FENCE.split(text)[::2])
    heading = _HEADING.search(prose)
    resolver = Resolver(url)
    links = (resolver.web_url(inline or defined) for inline, defined in _LINK.findall(prose))
    return Page(
        title=fields.pop("title", "") or (clean(heading[1] or heading[2]) if heading else ""),
        markdown=text.strip("\n").rstrip(),
        metadata={key: value for key, value in fields.items() if value},
        links=list(dict.fromkeys(filter(None, links))),
    )


def _lines(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text.replace("\0", ""))

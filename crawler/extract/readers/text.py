"""Reads plain text, Markdown and MDX files."""

import re
from collections.abc import Callable, Iterator
from textwrap import dedent
from typing import Any

import tomli

from crawler.extract.html.links import Resolver
from crawler.extract.html.metadata import clean
from crawler.extract.markdown.escaping import fenced, paragraph_from_text
from crawler.extract.page import Page, Unreadable
from crawler.extract.readers.file import File

MAX_FRONT_MATTER_LENGTH = 50_000
MAX_FIELDS = 100
# A crawl acts on these keys of `metadata`, so front matter may not set them.
RESERVED_FIELDS = ("canonical_url", "feeds", "summary_of")

# Indents or columns, which a paragraph would lose.
_LAID_OUT = re.compile(r"^ |\t| {3}", re.M)
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n((?:.*\n)*?)\1 *(?:\n|\Z)")
_FIELD = re.compile(r"""^([\w-]+):[ \t]+["']?(.*)""", re.M)
# Patterns that start with a fixed character are searched for ten times as fast, so this one
# takes the line break before a fence.
_CODE = re.compile(
    r"\n[ \t]*+(`{3,}+(?!.*`)|~{3,}+).*+(?:\n(?![ \t]*+\1[`~]*+ *$).*+)*+(\n.*)?", re.M
)
_HEADING = re.compile(r"^# +(.+)|^(\w.*)\n=+$", re.M)
_LINKS = [
    re.compile(r"\]\((?:<([^<>\n]+)>|((?:[^\s()<>]|\([^\s()<>]*\))++))"),
    re.compile(r"\n\[[^\]\n^]+\]: *<?([^\s<>]+)"),
    re.compile(r"<(https?://[^\s<>]+)>"),
    re.compile(r"""href=["']([^"'\n]+)"""),
]
_TITLE_HEADING = re.compile(r"^(#+) (?!(?:table of )?contents$|abstract$)(.+)", re.I | re.M)
_INLINE_MARKUP = re.compile(r"\\(.)|\]\([^)]*\)|[*`\[|]|<a id=[^>]*></a>")
# In MDX, a paragraph that starts with one of these words is JavaScript.
_MDX_STATEMENTS = re.compile(r"(?:\A\n+|\n\n)(?:import|export) .*(?:\n.+)*")


def read_plain_text(file: File) -> Page:
    text = "\n".join(line.rstrip() for line in _lines(file.text)).strip("\n")
    parts = [dedent(part).strip("\n") for part in text.split("\n\n") if part]
    blocks = [fenced(p) if _LAID_OUT.search(p) else paragraph_from_text(p) for p in parts]
    return Page(clean(text.strip().partition("\n")[0][:200]), "\n\n".join(filter(None, blocks)))


def read_markdown(file: File) -> Page:
    """The text is kept as it was written, less its front matter and MDX's imports."""
    fields, text = split_front_matter("\n".join(_lines(file.text)))
    if file.name.lower().endswith(".mdx") or "mdx" in file.content_type:
        text = edit_prose(text, lambda prose: _MDX_STATEMENTS.sub("", prose))
    return markdown_page(text, file.url, fields)


def markdown_page(markdown: str, url: str, fields: dict[str, str]) -> Page:
    """A page with the links that its Markdown has. `fields` are its title and its metadata."""
    prose = _CODE.sub("", f"\n{markdown}")
    resolver = Resolver(url)
    found = sorted((link for rule in _LINKS for link in rule.finditer(prose)), key=re.Match.start)
    links = (resolver.web_url("".join(link.groups(""))) for link in found)
    metadata = {key: value for key, value in fields.items() if value}
    heading = _HEADING.search(prose)
    return Page(
        title=metadata.pop("title", "") or (clean(heading[1] or heading[2]) if heading else ""),
        markdown=markdown.strip("\n").rstrip(),
        metadata=metadata,
        links=list(dict.fromkeys(filter(None, links))),
    )


def title_from_text(markdown: str) -> str:
    """For a file with no title of its own: its top heading, or else its first line."""
    start = _CODE.sub("", f"\n{markdown[:5000]}")
    headings = sorted(_TITLE_HEADING.findall(start), key=lambda found: found[0])
    lines = [text for _, text in headings] or [x for x in start.split("\n") if re.search(r"\w", x)]
    return clean(_INLINE_MARKUP.sub(r"\1", lines[0])[:200]) if lines else ""


def edit_prose(markdown: str, edit: Callable[[str], str]) -> str:
    """Edits all but the fenced code. An open fence is closed, so that more text may follow."""
    text, position, edited = f"\n{markdown}", 0, []
    for code in _CODE.finditer(text):
        closing = "" if code[2] else f"\n{code[1]}"
        edited.append(edit(text[position : code.start()]) + code[0] + closing)
        position = code.end()
    return "".join([*edited, edit(text[position:])]).removeprefix("\n")


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    front = _FRONT_MATTER.match(text, 0, MAX_FRONT_MATTER_LENGTH)
    if not front:
        return {}, text
    from crawler.extract.readers.data import load_yaml

    try:
        data = tomli.loads(front[2]) if front[1] == "+++" else load_yaml(front[2])
    except (Unreadable, ValueError, RecursionError):
        # People write `title: Step 1: install`, which is not YAML but is clear enough.
        data = {key: value.rstrip("\"' ") for key, value in _FIELD.findall(front[2])} or None
    if not isinstance(data, dict):
        return {}, text  # It is text between two rules.
    fields = [field for field in _flatten(data, "") if field[0] not in RESERVED_FIELDS]
    return dict(fields[:MAX_FIELDS]), text[front.end() :]


def _flatten(data: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    """Nested keys are joined with dots, and the items of a list with commas."""
    for key, value in data.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}."[:200])
        else:
            yield clean(prefix + key), clean(_as_text(value))


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return ", ".join(map(_as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _lines(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text.replace("\0", ""))

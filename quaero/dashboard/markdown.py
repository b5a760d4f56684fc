"""Shows a document's Markdown as HTML that runs nothing and loads nothing."""

import re
from collections import deque
from html import unescape
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import unquote

import nh3
from ada_url import join_url
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from crawler.documents import store
from crawler.models import Document
from crawler.policy.identity import identity
from crawler.search import passages
from crawler.search.snippets import Highlighter
from crawler.search.text import HTML_TAG
from jobs.outbound.urls import without_anchor
from quaero.templatetags.dashboard import marked

# Characters. A long document is shown in parts, each of which is quick to render.
PART = 25_000
_FENCE = re.compile(r"[ >]*(?:[-*] |\d+[.)] )?(`{3,}(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r"[ >]*\|[ :|-]+\n")
_TAG = re.compile(r"""(<(?:[^>"]|"[^"]*")*>)""")
# The id of the place where a search result opens.
PASSAGE = "passage"
_OUR_IDS = {"confirm", "confirm-question", "filter", "health", "main", "messages", "navigation"}
_OUR_IDS |= {"offline", "poll", "text", PASSAGE}
_OUR_TAG = re.compile(HTML_TAG)
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("html_block")


class Part(NamedTuple):
    # The number in the document of its first line, counted from 0.
    line: int
    markdown: str
    # What a table or code block that began in an earlier part needs in order to go on.
    opening: str = ""


class Anchor(NamedTuple):
    line: int
    id: str


def parts(document: Document) -> list[Part]:
    """Cut between blocks, unless one is so long that it must be cut itself."""
    lines = re.findall(r".*\n|.+", _without_title(document.content_markdown, document.title))
    found, first, length, marks = [], 0, 0, 0
    opening = fence = header = ""
    for number, line in enumerate(lines):
        after_blank = number and lines[number - 1].isspace()
        starts_block = not fence and (line.startswith("- ") or (after_blank and line[0] != " "))
        if (length > PART and starts_block) or length > 5 * PART or marks > PART // 2:
            found.append(Part(first, "".join(lines[first:number]), opening))
            first, length, marks = number, 0, 0
            opening = fence or ("" if line.isspace() else header)
        if mark := _FENCE.match(line):
            opened = _FENCE.match(fence)
            fence = line if not opened else "" if mark[1].startswith(opened[1]) else fence
        elif not fence and number and _TABLE_RULE.fullmatch(line):
            header = lines[number - 1] + line
        elif line.isspace():
            header = ""
        length, marks = length + len(line), marks + _count_marks(line)
    found.append(Part(first, "".join(lines[first:]), opening))
    return [piece for part in found for piece in _cut(part)] or [Part(0, "")]


def anchors_of(document: Document) -> list[Anchor]:
    """The page's own, and a slug for each heading, in order of line."""
    markdown, line, done = document.content_markdown, 0, 0
    lines = {name: int(at) for at, name in document.content.anchors or ()}
    for start, slug in passages.slugs(markdown).items():
        line, done = line + markdown.count("\n", done, start), start
        # A heading needs one id that no other has taken.
        lines.setdefault(slug if slug and slug not in lines else f"line-{line}", line)
    return sorted((Anchor(at, fragment(name)) for name, at in lines.items()), key=itemgetter(0))


def fragment(name: str) -> str:
    """A page's id as the reader has it, which must not be one of the dashboard's own."""
    return f"{name}-" if name in _OUR_IDS else name


def to_html(
    part: Part, document: Document, anchors: list[Anchor], highlighter: Highlighter | None = None
) -> SafeString:
    tokens = _PARSER.parse(part.opening + part.markdown)
    for token in tokens:
        if token.children:
            token.children = _inert(token.children)
    tokens = _with_anchors(tokens, part, anchors)
    links = [t for token in tokens for t in token.children or [] if t.type == "link_open"]
    # One long reference, used many times, could swell a small text to gigabytes.
    room = 20 * PART
    for link in links:
        href = _absolute(str(link.attrs["href"]), document.url)
        room -= len(href)
        link.attrs = {"href": href if room > 0 else ""}
    _point_to_copies(links, document, {anchor.id for anchor in anchors})
    html = _PARSER.renderer.render(tokens, _PARSER.options, {})
    # These scroll sideways, so the keyboard must be able to reach them.
    focusable = {"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}}
    clean = nh3.clean(
        html,
        tags=nh3.ALLOWED_TAGS - {"img"},
        attributes=nh3.ALLOWED_ATTRIBUTES | {"span": {"id"}},
        url_schemes={"http", "https", "mailto"},
        set_tag_attribute_values=focusable,
    )
    return mark_safe(_marked(clean, highlighter) if highlighter else clean)


def _cut(part: Part) -> list[Part]:
    """For a line that is too long for any part."""
    text = part.markdown
    size = PART if _count_marks(text) > PART else 6 * PART
    return [part._replace(markdown=text[at : at + size]) for at in range(0, len(text), size)]


def _count_marks(text: str) -> int:
    """The parser tries each as a link or emphasis, at many times the cost of other text."""
    return sum(map(text.count, "[*_"))


def _without_title(markdown: str, title: str) -> str:
    """Its line stays, so that the others keep their numbers."""
    first, _, rest = markdown.partition("\n")
    repeats = first.startswith("# ") and re.sub(r"[`\\*]", "", first[2:]).strip() in title
    return f"\n{rest}" if repeats else markdown


def _inert(tokens: list[Token]) -> list[Token]:
    """An image becomes a link to it, or the text of the link that it is in. Other HTML is text."""
    found, in_link = [], False
    for token in tokens:
        in_link = token.type == "link_open" or (in_link and token.type != "link_close")
        if token.type == "image":
            label = Token("text", "", 0, content=f"[{token.content or 'image'}]")
            link = Token("link_open", "a", 1, attrs={"href": token.attrs["src"]})
            found += [label] if in_link else [link, label, Token("link_close", "a", -1)]
            continue
        if token.type == "html_inline" and not _OUR_TAG.fullmatch(token.content):
            token.type = "text"
        found.append(token)
    return found


def _with_anchors(tokens: list[Token], part: Part, anchors: list[Anchor]) -> list[Token]:
    """Each of the part's anchors goes into the first block that reaches its line."""
    waiting = deque(anchor for anchor in anchors if anchor.line >= part.line)
    shift, found = part.line - part.opening.count("\n"), []
    for token in tokens:
        if token.map and token.type in ("inline", "fence", "code_block"):
            spans = ""
            while waiting and waiting[0].line < token.map[1] + shift:
                spans += format_html('<span id="{}"></span>', waiting.popleft().id)
            target = Token("html_inline", "", 0, content=spans)
            if spans and token.children is not None:
                token.children.insert(0, target)
            elif spans:
                found.append(target)
        found.append(token)
    return found


def _marked(clean: str, highlighter: Highlighter) -> str:
    """Takes what nh3 wrote, where a `<` outside quotes can only start a tag."""
    pieces = _TAG.split(clean)
    pieces[::2] = [marked(highlighter.mark(unescape(text))) for text in pieces[::2]]
    return "".join(pieces)


def _absolute(href: str, base: str) -> str:
    """A Markdown file is stored as it was written, so its links may be relative."""
    try:
        return href if href.startswith(("http:", "https:")) else join_url(base, href)
    except ValueError:
        return href


def _point_to_copies(links: list[Token], document: Document, ids: set[str]) -> None:
    keys = [identity(without_anchor(str(link.attrs["href"]))) for link in links]
    stored = store.find(document.definition_id, set(keys) - {document.key})
    for link, key in zip(links, keys, strict=True):
        name = fragment(str(link.attrs["href"]).partition("#")[2])
        if key in stored:
            link.attrs["href"] = f"/documents/{stored[key].pk}/" + (name and f"#{name}")
        elif key == document.key and unquote(name) in ids:
            link.attrs["href"] = f"#{name}"
        elif not key.startswith(("http:", "https:", "mailto:")):
            # A relative link would lead into the dashboard.
            del link.attrs["href"]

"""Shows a document's Markdown as HTML that runs nothing and loads nothing."""

import re

import nh3
from ada_url import join_url
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from crawler.documents import store
from crawler.models import Document
from crawler.policy.identity import identity
from crawler.search.text import HTML_TAG

# Characters. A long document is shown in parts, each of which is quick to render.
PART = 25_000
_FENCE = re.compile(r"`{3,}|~{3,}")
_OUR_TAG = re.compile(HTML_TAG)
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("html_block")


def parts(document: Document) -> list[str]:
    """Cut between blocks, unless one is so long that it must be cut itself."""
    text = _without_title(document.content_markdown, document.title)
    found, start, position, fence, blank = [], 0, 0, "", False
    for line in text.splitlines(keepends=True):
        length = position - start
        starts_block = not fence and (line.startswith("- ") or (blank and line[0] != " "))
        if (length > PART and starts_block) or length > 5 * PART:
            found.append(text[start:position])
            start = position
        if mark := _FENCE.match(line):
            fence = "" if fence and mark[0].startswith(fence) else fence or mark[0]
        position, blank = position + len(line), line.isspace()
    found.append(text[start:])
    return [piece for part in found for piece in _cut(part)] or [""]


def to_html(markdown: str, document: Document) -> SafeString:
    tokens = _PARSER.parse(markdown)
    for token in tokens:
        if token.children:
            token.children = [new for child in token.children for new in _inert(child)]
    links = [t for token in tokens for t in token.children or [] if t.type == "link_open"]
    # One long reference, used many times, could swell a small text to gigabytes.
    room = 20 * PART
    for link in links:
        href = _absolute(str(link.attrs["href"]), document.url)
        room -= len(href)
        link.attrs = {"href": href if room > 0 else ""}
    _point_to_copies(links, document)
    html = _PARSER.renderer.render(tokens, _PARSER.options, {})
    # These scroll sideways, so the keyboard must be able to reach them.
    focusable = {"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}}
    clean = nh3.clean(
        html,
        tags=nh3.ALLOWED_TAGS - {"img"},
        url_schemes={"http", "https", "mailto"},
        set_tag_attribute_values=focusable,
    )
    return mark_safe(clean)


def _cut(part: str) -> list[str]:
    # The parser tries each of these as a link or emphasis, at many times the cost of other text.
    size = PART if sum(map(part.count, "[*_")) > PART else 6 * PART
    return [part[at : at + size] for at in range(0, len(part), size)]


def _without_title(markdown: str, title: str) -> str:
    first, _, rest = markdown.partition("\n")
    repeats = first.startswith("# ") and re.sub(r"[`\\*]", "", first[2:]).strip() in title
    return rest if repeats else markdown


def _inert(token: Token) -> list[Token]:
    """An image becomes a link to it. Any other HTML becomes text."""
    if token.type == "image":
        label = Token("text", "", 0, content=f"[{token.content or 'image'}]")
        link = Token("link_open", "a", 1, attrs={"href": token.attrs["src"]})
        return [link, label, Token("link_close", "a", -1)]
    if token.type == "html_inline" and not _OUR_TAG.fullmatch(token.content):
        token.type = "text"
    return [token]


def _absolute(href: str, base: str) -> str:
    """A Markdown file is stored as it was written, so its links may be relative."""
    try:
        return href if href.startswith(("http:", "https:")) else join_url(base, href)
    except ValueError:
        return href


def _point_to_copies(links: list[Token], document: Document) -> None:
    keys = [identity(str(link.attrs["href"]).partition("#")[0]) for link in links]
    stored = store.find(document.definition_id, set(keys) - {document.key})
    for link, key in zip(links, keys, strict=True):
        if key in stored:
            link.attrs["href"] = f"/documents/{stored[key].pk}/"
        elif not key.startswith(("http:", "https:", "mailto:")):
            # A relative link would lead into the dashboard.
            del link.attrs["href"]

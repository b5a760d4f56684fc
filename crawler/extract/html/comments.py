"""Removes readers' comments from below an article. A forum's posts are its content, and stay."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from crawler.extract.html.boilerplate import words_in
from crawler.extract.html.metadata import Head
from crawler.extract.html.tree import Element, empty, has, is_within, squeeze, text_of

# With less text than this above them, the comments are what the page is for.
MIN_ARTICLE_LENGTH = 250

_CONTAINERS = ("div", "section", "aside", "ol", "ul", "article")
_TITLES = ("h2", "h3", "h4")
_COMMENTS = r"(?:comments?|kommentare|commentaires|comentarios|commenti|reacties)"
# The words of one class or id. Those such as "has-comments" describe the article itself.
_NAME = re.compile(
    rf"(?!(?:has|no|with|tone|category|tag|type|section|is) )(?:\w+ ){{0,2}}{_COMMENTS}"
    r"(?: ?(?:area|list|section|wrap|wrapper|container|thread|block|box|item))?|disqus thread"
)
is_title = re.compile(
    rf"(?:\d+ |readers?\W* |leser)?{_COMMENTS}\W*\d*\W*"
    rf"|\d+ (?:{_COMMENTS}|replies|responses|thoughts|antworten|gedanken) (?:on|to|zu|auf|sur) .*",
    re.I,
).fullmatch
might_be_name = re.compile("omm?ent|disqus|reacties").search
_SIGNATURE = re.compile("author|avatar|reply|date|user|meta|autor")
_DISCUSSION_KIND = re.compile("forum|qapage|question|discourse|vbulletin|phpbb|mybb|flarum")
_DISCUSSION_URL = re.compile(
    r"forum|//(?:community|discuss\w*|answers)\.|(?:view|show)(?:topic|thread)|/item\?id="
    r"|/(?:t|topic|threads?|questions|discussions?|comments|issues|pull|community)/"
)


def remove_comments(part: Element, head: Head, suspects: Iterable[Element] | None = None) -> bool:
    """True if there were any. A caller that knows where they might be can name the `suspects`."""
    suspects = list(part.iterdescendants(*_CONTAINERS, *_TITLES) if suspects is None else suspects)
    found = [e for e in suspects if e.tag in _CONTAINERS and _is_named(e)]
    titles = [e for e in suspects if e.tag in _TITLES and is_title(squeeze(text_of(e)))]
    if not (found or titles) or is_discussion(head):
        return False
    sections = {element: [element] for element in found}
    for title in titles[:3]:
        section = [title, *title.itersiblings()]
        # With code, a table or a next section after it, the title is one of the text's own.
        marks = (mark for e in section[1:] for mark in e.iter("pre", "th", str(title.tag)))
        if next(marks, None) is None:
            sections[title] = section
    article = next((a for h1 in part.iter("h1") for a in h1.iterancestors("article")), None)
    length, removed = 0, False
    for element in list(part.iter("h1", "p", "br", *_CONTAINERS, *_TITLES)):
        if element.tag in ("p", "br"):
            length += len(text_of(element) if element.tag == "p" else (element.tail or "").strip())
        elif element in sections and not any(has(e, "h1") for e in sections[element]):
            if length < MIN_ARTICLE_LENGTH:
                if has(element, "p"):
                    break  # The page starts with a comment, so it is a thread.
            elif _is_by_readers(sections[element], article):
                empty(sections[element])
                removed = True
    return removed


def is_discussion(head: Head) -> bool:
    urls = f"{head.resolver.page_url} {head.canonical_url} {head.meta('og:url')}"
    return bool(
        _DISCUSSION_KIND.search(head.kinds() + head.generator) or _DISCUSSION_URL.search(urls)
    )


def _is_named(element: Element) -> bool:
    return _names_comments(element.get("class")) or _names_comments(element.get("id"))


@lru_cache(maxsize=4096)
def _names_comments(names: str | None) -> bool:
    if not names or not might_be_name(names):
        return False
    return any(_NAME.fullmatch(" ".join(words_in(name))) for name in names[:500].split())


def _is_by_readers(section: list[Element], article: Element | None) -> bool:
    """A text may itself be about comments. Readers' are signed or dated, or follow the article."""
    if article is not None and not is_within(section[0], "article"):
        return True
    parts = islice((part for element in section for part in element.iter()), 200)
    return any(
        part.tag in ("time", "form", "textarea", "article", "cite")
        or (_SIGNATURE.search(part.get("class", "")) and not is_within(part, "pre", "code"))
        for part in parts
    )

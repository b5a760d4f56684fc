from dataclasses import dataclass, field


class Unreadable(Exception):
    """The body cannot become a document. The message says why, in a sentence."""


@dataclass
class Page:
    title: str = ""
    markdown: str = ""
    # Where the page's own fragments lead: a line of `markdown`, counted from 0, and an id such as
    # "install" or "page=3". In order of line; of several on one line, the first is for links.
    anchors: list[tuple[int, str]] = field(default_factory=list)
    # Those present of description, language, author, published, modified, canonical_url
    # and content_type.
    metadata: dict[str, str] = field(default_factory=dict)
    # Absolute, without fragments, unique and in page order. Leaves out rel=nofollow.
    links: list[str] = field(default_factory=list)
    bad_links: list[str] = field(default_factory=list)
    feeds: list[str] = field(default_factory=list)
    # The content of each robots meta tag that applies to Quaero.
    robots: list[str] = field(default_factory=list)
    refresh_url: str = ""
    needs_javascript: bool = False
    has_password_field: bool = False

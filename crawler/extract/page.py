from dataclasses import dataclass, field


class Unreadable(Exception):
    """The body cannot become a document. The message says why, in a sentence."""


@dataclass
class Page:
    title: str = ""
    markdown: str = ""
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

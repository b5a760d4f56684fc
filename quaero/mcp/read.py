import re
from contextlib import suppress
from urllib.parse import unquote

from pydantic import Field

from crawler.models import Document
from crawler.policy.identity import identity
from crawler.search import passages
from crawler.search.passages import Label
from crawler.search.results import link_to
from jobs.errors import NotFound, Refused
from jobs.outbound.urls import clean_url
from jobs.utils.text import number, storable
from quaero.mcp.links import without_targets
from quaero.mcp.tool import Caller, Tool, about, day

# In characters.
PART = 12_000
OUTLINE = 4000


class Read(Tool):
    """Reads a stored page as Markdown, or one section of it. It fetches nothing from the web. A
    long page comes as its outline and first part; ask for the `section` that you need, or go on
    with `offset`.
    """

    name = "read"
    title = "Read a stored page"

    url: str = Field(
        max_length=10_000,
        description="A link from `search`, or a URL as a browser shows it. "
        "With a #fragment, it gives that section",
    )
    section: str = Field(
        "", max_length=2000, description='A heading, a path such as "Setup > Linux", or a #anchor'
    )
    offset: int = Field(0, ge=0, description="Where to go on, as the last part said")

    def run(self, caller: Caller) -> str:
        document = _find(storable(self.url).strip(), caller)
        page, notes = Page(document), []
        fragment = "" if "#" in document.url else unquote(self.url.strip().partition("#")[2])
        label = None
        if self.section.strip():
            label = page.section(self.section.strip())
        elif fragment and not (label := page.anchored(fragment)):
            notes.append(f"The page has no #{fragment[:100]}, so this is from its start.")
        start, end = (label.start, page.end_of(label)) if label else (0, len(page.markdown))
        text = without_targets(page.markdown[start:end], document.url).strip()
        if self.offset >= max(len(text), 1):
            raise Refused(f"The text ends at {len(text)}. Give a smaller offset, or none")
        link = link_to(document, label.anchor if label else "") or document.pk
        blocks = ["\n".join([f"Title: {document}", f"Link: {link}", *about(document), *notes])]
        stop = _end_of_part(text, self.offset)
        if stop < len(text) and not self.offset and (outline := page.outline(start, end)):
            blocks.append(f"Outline (give a heading or a #anchor as `section`):\n{outline}\n\n---")
        blocks.append(text[self.offset : stop].strip("\n"))
        if stop < len(text):
            blocks.append(
                f"---\nThis part ends at {stop} of {len(text)} characters. "
                f"For the next, call read with the same arguments and offset={stop}."
            )
        elif (start, end) != (0, len(page.markdown)):
            blocks.append(f"---\nThat is one section. For the whole page, read {document.url}")
        return "\n\n".join(blocks)


class Page:
    """A document's sections."""

    def __init__(self, document: Document) -> None:
        self.markdown, self.anchors = document.content_markdown, document.content.anchors
        self.labels = passages.outline(self.markdown, self.anchors)

    def anchored(self, anchor: str) -> Label | None:
        """A place may have several anchors, of which its label bears only the first."""
        starts = {name: start for start, name in passages.offsets_of(self.markdown, self.anchors)}
        before = (label for label in reversed(self.labels) if label.start <= starts[anchor])
        return next(before, None) if anchor in starts else None

    def section(self, name: str) -> Label:
        end = len(self.markdown)
        if label := self.anchored(name.lstrip("#")) or self._named(name, 0, end):
            return label
        start = 0
        for heading in name.split(" > "):
            if not (label := self._named(heading, start, end)):
                outline = self.outline(0, len(self.markdown))
                advice = f"It has:\n{outline}" if outline else "It has none; leave `section` out"
                raise NotFound(f"The page has no section {name[:100]!r}. {advice}")
            start, end = label.start + 1, self.end_of(label)
        assert label
        return label

    def _named(self, name: str, start: int, end: int) -> Label | None:
        """The first with just that text, or else the first that has it as whole words."""
        name = name.strip("#` ").casefold()
        texts = [(x.text.casefold(), x) for x in self.labels if start <= x.start < end and name]
        words = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
        exact = [label for text, label in texts if text == name]
        return next(iter(exact or [label for text, label in texts if words.search(text)]), None)

    def end_of(self, label: Label) -> int:
        is_pdf_page = label.anchor.startswith("page=")
        last = label
        for later in self.labels[self.labels.index(label) + 1 :]:
            ends = later.anchor.startswith("page=") if is_pdf_page else later.level <= label.level
            # Terms with nothing between them, such as a function's signatures, share one text.
            has_text = label.level < passages.TERM or self.markdown[last.end : later.start].strip()
            if ends and has_text:
                return later.start
            last = later
        return len(self.markdown)

    def outline(self, start: int, end: int) -> str:
        """Of as many levels as there is room for."""
        labels = [x for x in self.labels if start <= x.start < end and x.level < passages.PLACE]
        levels = sorted({label.level for label in labels})
        lines = [
            (
                depth := levels.index(x.level),
                f"{'  ' * depth}- {x.text[:80]} #{x.anchor}".rstrip(" #"),
            )
            for x in labels
        ]
        text = ""
        for deepest in reversed(range(len(levels))):
            text = "\n".join(line for depth, line in lines if depth <= deepest)
            # A page's one title is no outline, so the level below it is cut short instead.
            if len(text) <= OUTLINE or sum(depth < deepest for depth, _ in lines) < 2:
                break
        if len(text) > OUTLINE:
            return text[:OUTLINE].rpartition("\n")[0] + "\n- (and more, which search can find)"
        return text


def _end_of_part(text: str, start: int) -> int:
    """Between blocks or lines, if there is such a place in the part's second half."""
    limit = start + PART
    if len(text) <= limit:
        return len(text)
    cuts = (text.rfind(gap, start + PART // 2, limit) for gap in ("\n\n", "\n", " "))
    return next((cut for cut in cuts if cut > 0), limit)


def _find(url: str, caller: Caller) -> Document:
    """Of several with the URL, a current one that was checked last. One with no URL goes by id."""
    visible, spellings = caller.filters().apply(Document.objects.all()), _spellings(url)
    found = visible.filter(pk=number(url)) if url.isdecimal() else visible.filter(url__in=spellings)
    best = min(
        found.order_by("-checked_at"),
        key=lambda d: (bool(d.removed_at), d.url not in spellings[:2], d.gone, d.held),
        default=None,
    )
    if best is None:
        advice = "Use search to find the page, or sites to see what is stored"
        raise NotFound(f"No stored page has the URL {url[:300]}. {advice}")
    if best.removed_at:
        removal = f"{day(best.removed_at)} ({best.removal_reason[:300]})"
        raise NotFound(f"That page was removed on {removal}. Use search to find its successor")
    return best


def _spellings(url: str) -> list[str]:
    """The URL as given and as a crawl spells it, then what sites usually take for the same."""
    spellings = [url] if url else []
    with suppress(ValueError):
        spellings.append(identity(clean_url(url if "://" in url else f"https://{url}")))
        place, mark, query = spellings[-1].partition("://")[2].removeprefix("www.").partition("?")
        stem = re.sub(r"/(index\.html?)?$", "", place)
        spellings += [
            f"{scheme}://{www}{stem}{ending}{mark}{query}"
            for scheme in ("https", "http")
            for www in ("", "www.")
            for ending in ("", "/", "/index.html", "/index.htm")
        ]
    return spellings

"""Describes each block by numbers that set its rating among those of the blocks around it.

Any change to this file, layout.py, regions.py or rating.py calls for training the model again.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import IntEnum

from crawler.extract.html.comments import is_discussion
from crawler.extract.html.metadata import Head
from crawler.extract.html.model.layout import Layout, Place

TAGS = {"widget": -3, "figcaption": -2, "td": -1, "p": 1, "h1": 2, "h2": 3}
TAGS |= {"h3": 4, "h4": 4, "h5": 4, "h6": 4, "ul": 5, "ol": 6, "dl": 6, "table": 7, "pre": 8}


class PageKind(IntEnum):
    """What a page says that it is."""

    DISCUSSION = -3
    NEWS = -2
    ARTICLE = -1
    UNKNOWN = 0
    PRODUCT = 1


def page_kind(head: Head) -> PageKind:
    if is_discussion(head):
        return PageKind.DISCUSSION
    kinds = head.kinds()
    is_article = "article" in kinds or "posting" in kinds
    return PageKind(("product" in kinds) - is_article - ("newsarticle" in kinds))


def describe(layout: Layout, head: Head, positions: Iterable[int]) -> Iterator[tuple[float, ...]]:
    """Yield a row of features for the block at each position."""
    root, blocks, ratings, total = layout.places[0], layout.blocks, layout.ratings, layout.total
    texts = [block.region.text for block in blocks]
    copies = Counter(texts)
    first = dict(zip(reversed(texts), reversed(blocks), strict=True))
    following = [*ratings[1:], 0.0]
    summary = head.meta("description") + head.meta("og:description")
    start, end = layout.body[0], layout.body[-1]
    body_count, body_length, body_content = layout.styles[layout.body_style]
    page = (
        int(page_kind(head)), total, body_content / total, body_length / body_count,
        layout.article.content / total if layout.article else 0,
    )  # fmt: skip
    for i in positions:
        block = blocks[i]
        region, text, branch = block.region, texts[i], block.branch or block
        group, section = block.group or root, (block.section or root).region
        wider, card = group.group or root, block.card or root
        count, length, content = layout.paths[block.path]
        style_count, _, style_content = layout.styles[block.style]
        yield (
            # The block itself
            ratings[i], block.name, block.names, TAGS.get(region.tag, 0), region.length,
            copies[text], first[text] is block, len(text) > 40 and text[:40] in summary,
            # Its place on the page
            block.hidden, block.inset, block.with_title / total, i - layout.title_at,
            layout.content_before[i] / total, i - start if i < start else max(i - end, 0),
            block.depth, _nearness_to_article(block, layout),
            # Blocks like it. Posts, products and paragraphs are content or not together.
            count, content / length, content / total, style_count, style_content / total,
            layout.twins.get((card.outer, card.style), 0), card.region.blocks, card.region.images,
            # Its company
            following[i], group.region.total_linked / group.region.total_length,
            wider.content / total, wider.region.total_linked / wider.region.total_length,
            branch.content / total, branch.content / branch.region.total_length,
            section.total_length / section.blocks, section.children,
            section.images / section.blocks,
            *page,
        )  # fmt: skip


def _nearness_to_article(block: Place, layout: Layout) -> int:
    """From 2, in the title's own <article>, to -2, in another one. 0 if the title is in none."""
    if layout.article is None:
        return 0
    if block in layout.in_article:
        return 2 if block.article is layout.article else 1
    return -2 if block.article else -1

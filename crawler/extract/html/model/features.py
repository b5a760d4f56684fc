"""Describes each block by numbers that set its rating among those of the blocks around it.

"Content" here is an amount: the characters of some text, each weighted by its block's rating.
Any change to this file, regions.py or rating.py calls for training the model again.
"""

from collections import Counter
from collections.abc import Iterator

from crawler.extract.html.metadata import Head
from crawler.extract.html.model.rating import INHERITED, Rater, name_terms
from crawler.extract.html.model.regions import Region
from crawler.extract.html.tree import HEADINGS

KINDS = {"widget": -3, "figcaption": -2, "td": -1, "p": 1, "h1": 2, "h2": 3}
KINDS |= {"h3": 4, "h4": 4, "h5": 4, "h6": 4, "ul": 5, "ol": 6, "dl": 6, "table": 7, "pre": 8}


class Place:
    """Where a region stands: what it inherits from those around it, and the content in it."""

    __slots__ = (
        "content", "group", "hidden", "in_best", "name", "names", "outer", "path", "region",
        "section", "with_title",
    )  # fmt: skip

    def __init__(self, region: Region, outer: "Place | None", name: float, large: float) -> None:
        self.region = region
        self.outer = outer
        self.content = 0.0
        self.in_best = False  # is it in the one region that best fits the page's content?
        self.with_title = 0.0  # the content of the nearest region that holds the title too
        # Ratings of its own names, and of those with the inherited ones.
        self.name = self.names = name
        self.hidden = region.hidden
        self.path = 0  # the same for regions that the same tags lead to
        # The nearest places around it that hold something else, and a large part of the page.
        self.group = self.section = outer
        if outer:
            self.names += INHERITED * outer.names
            if outer.hidden:
                self.hidden = True
            self.path = hash((outer.path, region.tag))
            if outer.region.blocks == region.blocks:
                self.group = outer.group
            if outer.region.total_length < large:
                self.section = outer.section


def describe(
    regions: list[Region], head: Head, rater: Rater, low: float = -1, high: float = 2
) -> Iterator[tuple[float, ...]]:
    """Yield a row of features for each block. Outside `low` and `high`, only its rating."""
    places = _places(regions, rater)
    root = places[0]
    blocks = [place for place in places if place.region.text]
    ratings = [rater.rate(block.region, block.names) for block in blocks]

    # Posts, products and paragraphs repeat one path, and are content or not together.
    alike: dict[int, list[float]] = {}
    content_before = [0.0]
    for block, rating in zip(blocks, ratings, strict=True):
        block.content = rating * block.region.length + 1e-6
        content_before.append(content_before[-1] + block.content)
        sums = alike.setdefault(block.path, [0, 0, 0])
        sums[0] += 1
        sums[1] += block.region.length
        sums[2] += block.content
    total = content_before[-1]
    title_at = title_position([block.region for block in blocks], head.title)
    _add_up(places, blocks[title_at], total)

    texts = [block.region.text for block in blocks]
    copies = Counter(texts)
    first = dict(zip(reversed(texts), reversed(blocks), strict=True))
    kinds = head.kinds()
    kind = ("product" in kinds) - ("article" in kinds or "posting" in kinds)
    following = [*ratings[1:], 0.0]
    for i, block in enumerate(blocks):
        if not low < ratings[i] < high:
            yield (ratings[i],)
            continue
        region, text = block.region, texts[i]
        group, section = block.group or root, (block.section or root).region
        wider = group.group or root
        count, length, content = alike[block.path]
        yield (
            # The block itself
            ratings[i], block.name, KINDS.get(region.tag, 0), copies[text], first[text] is block,
            # Its place on the page
            block.hidden, block.in_best, block.with_title / total, i - title_at,
            content_before[i] / total,
            # Its company
            following[i], count, content / length, content / total,
            group.content / group.region.total_length, wider.content / total,
            wider.region.total_linked / wider.region.total_length,
            section.total_length / section.blocks, section.children,
            section.images / section.blocks,
            # The page
            total, kind,
        )  # fmt: skip


def title_position(blocks: list[Region], title: str) -> int:
    """Which of the blocks is the page's own heading? The first block if there are no headings."""
    title = title.lower()

    def likeness(position: int) -> tuple[int, int]:
        block = blocks[position]
        in_title = block.length > 8 and block.text.lower() in title
        return 2 * (block.tag == "h1") + 3 * in_title, block.length if in_title else 0

    return max([i for i, b in enumerate(blocks) if b.tag in HEADINGS], key=likeness, default=0)


def _places(regions: list[Region], rater: Rater) -> list[Place]:
    places: dict[Region | None, Place] = {}
    large = regions[0].total_length / 8
    ratings: dict[object, float] = {}  # A page repeats few names many times.
    for region in regions:
        key = region.tag, region.names, region.parent is None
        if (name := ratings.get(key)) is None:
            name = ratings[key] = rater.names(name_terms(region))
        places[region] = Place(region, places.get(region.parent), name, large)
    return list(places.values())


def _add_up(places: list[Place], title: Place, total: float) -> None:
    """Fill in what depends on the content of whole regions."""
    best, best_fit = title, 0.0
    for place in reversed(places):
        if place.outer:
            place.outer.content += place.content
        fit = place.content / (place.region.total_length + total)  # half its expected F1 score
        if fit > best_fit:
            best, best_fit = place, fit
    best.in_best = True
    holder: Place | None = title
    while holder:
        holder.with_title = holder.content
        holder = holder.outer
    for place in places:
        if outer := place.outer:
            place.in_best |= outer.in_best
            place.with_title = place.with_title or outer.with_title

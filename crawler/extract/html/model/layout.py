"""Works out where each block stands in relation to the page's title and its body text.

"Content" here is an amount: the characters of some text, each weighted by its block's rating.
"""

from crawler.extract.html.model.rating import INHERITED, Rater, name_terms
from crawler.extract.html.model.regions import Region
from crawler.extract.html.tree import HEADINGS

# What is set apart from the running text, from the most often wanted to the least.
CAPTION = 4
INSETS = {"blockquote": 1, "form": 2, "aside": 2, "figure": 3, "figcaption": CAPTION}


class Place:
    """Where a region stands: what it inherits from those around it, and the content in it."""

    __slots__ = (
        "article", "branch", "card", "content", "depth", "group", "hidden", "inset", "name",
        "names", "outer", "path", "region", "section", "style", "with_title",
    )  # fmt: skip

    def __init__(self, region: Region, outer: "Place | None", name: float, large: float) -> None:
        self.region = region
        self.outer = outer
        self.content = 0.0
        self.with_title = 0.0  # the content of the nearest region that holds the title too
        self.name = name  # the rating of its own names
        # How far it lies below a region that holds body text, and the topmost one in between.
        self.depth = -1
        self.branch: Place | None = None
        # The nearest region around it that its siblings repeat, such as a post or a teaser.
        self.card: Place | None = None
        # The nearest places around it that hold something else, and a large part of the page.
        self.group = self.section = outer
        if outer is None:
            self.names, self.hidden = name, region.hidden
            self.path = self.style = self.inset = 0
            self.article: Place | None = None
            return
        tag = region.tag
        self.names = name + INHERITED * outer.names
        self.hidden = outer.hidden or region.hidden
        # Regions share a path if the same tags lead to them, and a style if the same names do too.
        self.path = hash((outer.path, tag))
        self.style = hash((outer.style, tag, region.names[:2]))
        inset = CAPTION if "caption" in region.names else INSETS.get(tag, 0)
        self.inset = inset if inset > outer.inset else outer.inset
        self.article = self if tag == "article" else outer.article
        if outer.region.blocks == region.blocks:
            self.group = outer.group
        if outer.region.total_length < large:
            self.section = outer.section


class Layout:
    """The blocks of a page with their first ratings. The style with most content is the body."""

    def __init__(self, regions: list[Region], title: str, rater: Rater) -> None:
        self.places = _places(regions, rater)
        self.blocks = blocks = [place for place in self.places if place.region.text]
        self.ratings = [rater.rate(block.region, block.names) for block in blocks]
        # The number of blocks, their length and their content, for each path and for each style.
        self.paths: dict[int, list[float]] = {}
        self.styles: dict[int, list[float]] = {}
        self.content_before = [0.0]
        total = 0.0
        for block, rating in zip(blocks, self.ratings, strict=True):
            length = block.region.length
            block.content = content = rating * length + 1e-6
            total += content
            self.content_before.append(total)
            for sums in (
                self.paths.setdefault(block.path, [0, 0, 0]),
                self.styles.setdefault(block.style, [0, 0, 0]),
            ):
                sums[0] += 1
                sums[1] += length
                sums[2] += content
        self.total = total
        self.body_style = max(self.styles, key=lambda style: self.styles[style][2])
        self.body = [i for i, block in enumerate(blocks) if block.style == self.body_style]
        self.title_at = title_position([block.region for block in blocks], title)
        # The <article> that holds the title, and the places in it.
        self.article = blocks[self.title_at].article
        self.in_article = {self.article} if self.article else set()
        self.twins: dict[tuple[Place | None, int], int] = {}  # by their parent and their style
        self._add_up()
        self._hand_down()

    def _add_up(self) -> None:
        twins = self.twins
        for place in reversed(self.places):
            if outer := place.outer:
                outer.content += place.content
                if place.region.blocks > 1:
                    key = outer, place.style
                    twins[key] = twins.get(key, 0) + 1
        holder: Place | None = self.blocks[self.title_at]
        while holder:
            holder.with_title = holder.content
            holder = holder.outer
        for position in self.body:
            holder = self.blocks[position]
            while holder and holder.depth < 0:
                holder.depth = 0
                holder = holder.outer

    def _hand_down(self) -> None:
        twins, in_article = self.twins, self.in_article
        for place in self.places:
            if outer := place.outer:
                place.with_title = place.with_title or outer.with_title
                if place.depth < 0:
                    place.depth = outer.depth + 1
                    if outer.depth:
                        place.branch = outer.branch or outer
                is_card = place.region.blocks > 1 and twins[outer, place.style] > 1
                place.card = place if is_card else outer.card
                if outer in in_article:
                    in_article.add(place)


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

"""Picks the main content of a busy page with a learned model, block by block."""

import json
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path

from crawler.extract.html.boilerplate import is_title
from crawler.extract.html.metadata import Head
from crawler.extract.html.model.features import PageKind, describe, page_kind
from crawler.extract.html.model.forest import Forest
from crawler.extract.html.model.layout import CAPTION, Layout
from crawler.extract.html.model.rating import Rater, probability
from crawler.extract.html.model.regions import REGION_TAGS, Region
from crawler.extract.html.tabs import LABEL_CLASS
from crawler.extract.html.tree import HEADINGS, Element, has

# Written by tests/benchmarks/train_extraction.py.
MODEL_FILE = Path(__file__).with_name("model.json")
# The trees' leaves hold log odds as integers, in this unit.
LEAF_UNIT = 0.01
# Outside these ratings the trees all but never overturn the first guess, and are not asked.
LOW, HIGH = 0.1, 0.95
# With this share of the content, the title's <article> is the whole text. With less, but over the
# second share, only other articles are sure to be no part of it.
WHOLE_ARTICLE, FIRST_ARTICLE = 0.5, 0.3

CONTAINERS = ("html", "body", "main", "article", "section", "div", "form")
_FOOTNOTE_NAMES = frozenset({"footnote", "footnotes"})
_TITLE_NAMES = frozenset({"title", "filename", "caption"})


class Model:
    def __init__(self, path: Path) -> None:
        data = json.loads(path.read_bytes())
        self.rater = Rater(data["weights"])
        self.forest = Forest(data["trees"], data["features"])

    def chances(self, layout: Layout, head: Head) -> list[float]:
        """For each block, the probability that it is main content."""
        chances = layout.ratings.copy()
        for position in _beside_the_article(layout, page_kind(head)):
            chances[position] = 0
        unsure = [position for position, chance in enumerate(chances) if LOW < chance < HIGH]
        for position, row in zip(unsure, describe(layout, head, unsure), strict=True):
            chances[position] = probability(self.forest.score(row) * LEAF_UNIT)
        return chances


@cache
def model() -> Model:
    return Model(MODEL_FILE)


def keep_content(regions: list[Region], head: Head) -> Element:
    """Empty what is not main content, and return the element that holds the rest."""
    layout = Layout(regions, head.title, model().rater)
    blocks = [place.region for place in layout.blocks]
    chances = model().chances(layout, head)
    threshold = _best_threshold(chances, [block.length for block in blocks])
    chosen = {b for b, chance in zip(blocks, chances, strict=True) if chance >= threshold}
    chosen.update(_insets_of_the_text(blocks, chosen))
    chosen.update(_tabs(regions, chosen))
    chosen.update(filter(_is_footnote, blocks))
    _add_titles(blocks, chosen)
    heading = blocks[layout.title_at]
    if heading.tag == "h1" and heading.linked < heading.length / 2:
        chosen.add(heading)
    kept = _with_containers(chosen)
    for region in regions:
        if region in kept:
            if region.text and region not in chosen:
                _drop_own_text(region.element)
        elif region.parent in kept:
            region.element.clear(keep_tail=True)
    return _core(chosen, kept).element


def _beside_the_article(layout: Layout, kind: PageKind) -> Iterator[int]:
    """The captions and other stories, which change while the article stays the same."""
    if kind in (PageKind.DISCUSSION, PageKind.PRODUCT):
        return
    share = layout.article.content / layout.total if layout.article else 0
    teasers = {block.card for block in layout.blocks if block.card and _is_headline(block.region)}
    for position, block in enumerate(layout.blocks):
        is_outside = position > layout.title_at and block not in layout.in_article
        is_teaser = position > layout.body[-1] and block.card in teasers
        is_outside = is_outside and share > (FIRST_ARTICLE if block.article else WHOLE_ARTICLE)
        if is_outside or (kind != PageKind.UNKNOWN and (is_teaser or block.inset == CAPTION)):
            yield position


def _is_headline(block: Region) -> bool:
    return block.tag in HEADINGS and block.linked > block.length / 2


def _best_threshold(chances: list[float], lengths: list[int]) -> float:
    """The cut with the best expected F1 score, which is lower when the model is unsure."""
    ranked = sorted(zip(chances, lengths, strict=True), reverse=True)
    right = list(accumulate(chance * length for chance, length in ranked))
    taken = accumulate(length for _, length in ranked)
    return max(hit / (size + right[-1]) for hit, size in zip(right, taken, strict=True))


def _insets_of_the_text(blocks: list[Region], chosen: set[Region]) -> list[Region]:
    """The code, data tables and formulas inside the text, which the model must not drop."""
    found = [
        block
        for block in blocks
        if block not in chosen and (block.tag in ("pre", "table", "textarea") or _is_formula(block))
    ]
    if not found:
        return []
    core = _core(chosen, _with_containers(chosen)).element
    after_text = {block for before, block in pairwise(blocks) if before in chosen}
    return [
        block
        for block in found
        if core in block.element.iterancestors()
        and (block.tag != "table" or has(block.element, "th"))
        and (block.tag != "textarea" or block in after_text)
    ]


def _is_formula(block: Region) -> bool:
    return block.opening[:1] == ("MATH:",) or "math" in block.names or "arithmatex" in block.names


def _is_footnote(block: Region) -> bool:
    notes = block.parent if block.tag == "p" else block
    if notes and notes.tag == "ol" and notes.parent:
        return not _FOOTNOTE_NAMES.isdisjoint(notes.names + notes.parent.names)
    return bool(block.parent and block.parent.element.get("role") == "doc-footnote")


def _tabs(regions: list[Region], chosen: set[Region]) -> list[Region]:
    """The panels of tabs that stand between chosen blocks, however little they say."""
    panels = {region.element.getnext() for region in regions if LABEL_CLASS in region.names}
    if not panels:
        return []
    positions = [i for i, region in enumerate(regions) if region in chosen]
    inside: set[Region | None] = set()
    for region in regions[positions[0] : positions[-1]]:
        if region.parent in inside or region.element in panels:
            inside.add(region)
    return [r for r in inside if r and r.text and r.linked < r.length / 2 and r.tag != "widget"]


def _add_titles(blocks: list[Region], chosen: set[Region]) -> None:
    """Choose the headings and labels of what is chosen."""
    kept = _with_containers(chosen)
    for following, block in pairwise(reversed(blocks)):
        if following in chosen and block not in chosen and _introduces(block, following, kept):
            chosen.add(block)


def _introduces(block: Region, following: Region, kept: set[Region]) -> bool:
    """Is it a heading, a listing's title, a tab's label, or a folded section's button?"""
    if block.tag in HEADINGS or block.tag == "summary":
        is_above = following.tag not in HEADINGS or block.tag < following.tag
        return is_above and (block.parent in kept or has(block.element, "button"))
    if following.tag == "pre" and block.parent in kept and block.linked < block.length / 2:
        return block.tag in ("figcaption", "p") or not _TITLE_NAMES.isdisjoint(block.names)
    if "tablist" in block.names or LABEL_CLASS in block.names:
        return not block.linked
    return block in kept and any(map(is_title, block.element.iterchildren("button")))


def _with_containers(blocks: set[Region]) -> set[Region]:
    found: set[Region] = set()
    for block in blocks:
        region: Region | None = block
        while region and region not in found:
            found.add(region)
            region = region.parent
    return found


def _core(chosen: set[Region], kept: set[Region]) -> Region:
    """The innermost container of all the chosen blocks."""
    children: dict[Region | None, list[Region]] = {}
    for region in kept:
        children.setdefault(region.parent, []).append(region)
    [core] = children[None]
    while core not in chosen and len(children[core]) == 1 and children[core][0].tag in CONTAINERS:
        [core] = children[core]
    return core


def _drop_own_text(container: Element) -> None:
    """Take out the text that stands between the regions in a container."""
    pending = [container]
    while pending:
        element = pending.pop()
        element.text = None
        for child in element:
            child.tail = " "
            if child.tag not in REGION_TAGS:
                pending.append(child)

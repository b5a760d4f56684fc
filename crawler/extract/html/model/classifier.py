"""Picks the main content of a busy page with a learned model, block by block."""

import json
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path

from crawler.extract.html.boilerplate import is_title
from crawler.extract.html.metadata import Head
from crawler.extract.html.model.features import describe, title_position
from crawler.extract.html.model.forest import Forest
from crawler.extract.html.model.rating import Rater, probability
from crawler.extract.html.model.regions import REGION_TAGS, Region
from crawler.extract.html.tree import HEADINGS, Element, has

# Written by tests/benchmarks/train_extraction.py.
MODEL_FILE = Path(__file__).with_name("model.json")
# The trees' leaves hold log odds as integers, in this unit.
LEAF_UNIT = 0.01
# Outside these ratings the trees all but never overturn the first guess, and are not asked.
LOW, HIGH = 0.1, 0.93

CONTAINERS = ("html", "body", "main", "article", "section", "div", "form")


class Model:
    def __init__(self, path: Path) -> None:
        data = json.loads(path.read_bytes())
        self.rater = Rater(data["weights"])
        self.forest = Forest(data["trees"], data["features"])

    def chances(self, regions: list[Region], head: Head) -> list[float]:
        """For each block, the probability that it is main content."""
        return [
            probability(self.forest.score(row) * LEAF_UNIT) if len(row) > 1 else row[0]
            for row in describe(regions, head, self.rater, LOW, HIGH)
        ]


@cache
def model() -> Model:
    return Model(MODEL_FILE)


def keep_content(regions: list[Region], head: Head) -> Element:
    """Empty what is not main content, and return the element that holds the rest."""
    blocks = [region for region in regions if region.text]
    chances = model().chances(regions, head)
    threshold = _best_threshold(chances, [block.length for block in blocks])
    chosen = {b for b, chance in zip(blocks, chances, strict=True) if chance >= threshold}
    chosen.update(_belonging(blocks, chosen, head.title))
    kept = _with_containers(chosen)
    for region in regions:
        if region in kept:
            if region.text and region not in chosen:
                _drop_own_text(region.element)
        elif region.parent in kept:
            region.element.clear(keep_tail=True)
    return _core(chosen, kept).element


def _best_threshold(chances: list[float], lengths: list[int]) -> float:
    """The cut with the best expected F1 score, which is lower when the model is unsure."""
    ranked = sorted(zip(chances, lengths, strict=True), reverse=True)
    right = list(accumulate(chance * length for chance, length in ranked))
    taken = accumulate(length for _, length in ranked)
    return max(hit / (size + right[-1]) for hit, size in zip(right, taken, strict=True))


def _belonging(blocks: list[Region], chosen: set[Region], title: str) -> Iterator[Region]:
    """What the model must not take out of a text: its code, tables, headings and tabs."""
    kept = _with_containers(chosen)
    core = None
    for before, block, following in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False):
        if block in chosen:
            continue
        if block.tag == "pre" or (block.tag == "table" and has(block.element, "th")):
            core = core or _core(chosen, kept)
            if core.element in block.element.iterancestors():
                yield block
        elif block.tag == "textarea":
            if before in chosen:
                yield block
        elif following in chosen and _introduces(block, kept):
            yield block
    heading = blocks[title_position(blocks, title)]
    if heading.tag == "h1" and heading.linked < heading.length / 2:
        yield heading


def _introduces(block: Region, kept: set[Region]) -> bool:
    """Is it a heading, a row of tabs, or the button that opens a folded section?"""
    if block.tag in HEADINGS:
        return block.parent in kept
    if "tablist" in block.names:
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

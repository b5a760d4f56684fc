"""A first guess at each block, from the names of the elements around it and its first words.

The guess is a sum of learned weights. Training and extraction share these terms.
"""

import math
from itertools import repeat

from crawler.extract.html.model.regions import Region

# How much of an element's rating its children inherit.
INHERITED = 0.85
SENTENCE_ENDS = frozenset('.!?。！？।”"')

_ZEROS = repeat(0.0)


def name_terms(region: Region) -> tuple[str, ...]:
    # The classes of the body describe the whole page.
    return () if region.tag == "body" or not region.parent else (region.tag.upper(), *region.names)


def word_terms(block: Region) -> list[str]:
    return block.text[:50].lower().split()


def shape_term(block: Region) -> str:
    """Its tag, its size in powers of two, and whether it is mostly links or ends a sentence."""
    ending = "." if block.text[-1] in SENTENCE_ENDS else ""
    kind = ">" if 2 * block.linked > block.length else ending
    return f"{block.tag}{block.length.bit_length()}{kind}"


class Rater:
    def __init__(self, weights: dict[str, dict[str, float]]) -> None:
        self._names, self._words = weights["names"].get, weights["words"].get
        self._shapes = weights["shapes"].get

    def names(self, terms: tuple[str, ...]) -> float:
        return sum(map(self._names, terms, _ZEROS))

    def rate(self, block: Region, names: float) -> float:
        """The probability that it is content, given the rating of its names and inherited ones."""
        words = sum(map(self._words, word_terms(block), _ZEROS))
        if block.opening:
            names += self.names(block.opening)
        return probability(names + words + self._shapes(shape_term(block), 0.0))


def probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)

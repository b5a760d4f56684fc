"""Evaluates boosted decision trees, all at once, with integers as bit sets.

Walking hundreds of trees for each block would cost more than the rest of extraction. Instead,
every leaf of every tree is one bit. A feature's value rules out the leaves that it cannot reach,
so after all features one leaf is left in each tree.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import and_, getitem
from typing import Any

# A leaf's value, or [feature, threshold, tree for values up to it, tree for values above].
Tree = int | list[Any]


class Forest:
    def __init__(self, trees: list[Tree], feature_count: int) -> None:
        values: list[int] = []
        # For each feature and threshold, the leaves below its left and its right branches.
        splits: list[dict[float, list[int]]] = [
            defaultdict(lambda: [0, 0]) for _ in range(feature_count)
        ]

        def leaves(tree: Tree) -> int:
            if isinstance(tree, int):
                values.append(tree)
                return 1 << (len(values) - 1)
            feature, threshold, left, right = tree
            left, right = leaves(left), leaves(right)
            splits[feature][threshold][0] |= left
            splits[feature][threshold][1] |= right
            return int(left | right)

        everything = sum(map(leaves, trees))
        self._thresholds = [sorted(feature) for feature in splits]
        self._reachable = [_reachable(feature, everything) for feature in splits]
        # The values of the remaining leaves are summed one binary digit at a time.
        lowest = min(values)
        self._offset = lowest * len(trees)
        self._digits = [
            int("".join(str((value - lowest) >> digit & 1) for value in reversed(values)), 2)
            for digit in range((max(values) - lowest).bit_length())
        ]

    def score(self, features: Sequence[float]) -> int:
        intervals = map(bisect_left, self._thresholds, features)
        leaves: int = reduce(and_, map(getitem, self._reachable, intervals))
        total = 0
        for digit in reversed(self._digits):
            total += total + (leaves & digit).bit_count()
        return total + self._offset


def _reachable(splits: dict[float, list[int]], everything: int) -> list[int]:
    """The leaves that a value can reach, for each interval between one feature's thresholds."""
    branches = [splits[threshold] for threshold in sorted(splits)]
    not_left, not_right = [everything], [everything]
    for (left, _), (_, right) in zip(branches, reversed(branches), strict=True):
        not_left.append(not_left[-1] & ~left)
        not_right.append(not_right[-1] & ~right)
    return list(map(and_, not_left, reversed(not_right)))

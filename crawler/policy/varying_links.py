"""Link targets that a server makes anew for each response, such as signed URLs."""

import re
from collections.abc import Mapping, Sequence
from os.path import commonprefix

_TARGET = re.compile(r"(?<=\]\()((?:https?|mailto):(?:[^\s()\\]++|\\.)*+)")
_UP_TO_A_DELIMITER = re.compile(r".*[/?#&=;:]")


def targets_of(markdown: str) -> list[str]:
    return _TARGET.findall(markdown)


def learn(first: Sequence[str], second: Sequence[str]) -> dict[str, str]:
    """For each position at which two responses' targets differ, the part that they share."""
    pairs = enumerate(zip(first, second, strict=False))
    shared = {at: commonprefix(pair) for at, pair in pairs if pair[0] != pair[1]}  # noqa: RUF071
    return {str(at): "".join(_UP_TO_A_DELIMITER.findall(part)) for at, part in shared.items()}


def are_equal(old: str, new: str, varying: Mapping[str, str]) -> bool:
    """Whether two Markdown texts differ only where `learn` found targets to vary."""

    def masked(markdown: str) -> list[str]:
        parts = _TARGET.split(markdown)  # Targets are at the odd positions.
        for at, prefix in varying.items():
            if (index := int(at) * 2 + 1) < len(parts) and parts[index].startswith(prefix):
                parts[index] = prefix
        return parts

    return masked(old) == masked(new)

"""A document's words without its link targets: what search indexes and duplicates compare."""

import re

_LINK_TARGET = re.compile(r"\]\((?:https?|mailto):[^\s)]*\)")


def plain_text(markdown: str) -> str:
    return _LINK_TARGET.sub("]", markdown)

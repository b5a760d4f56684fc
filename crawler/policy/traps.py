"""Recognises the parts of a site that never end.

A URL alone condemns only the absurd. Otherwise it takes both a telling URL and a page that says
nothing its parent did not, many times over, so that real pages which look like a trap are kept.
"""

import calendar
import re
from collections import Counter
from typing import NamedTuple
from urllib.parse import unquote

from crawler.hashing import short_hash
from jobs.outbound.urls import MAX_LENGTH

LONGEST_LOOKALIKE = 4000
_WORD = re.compile(r"[^\W\d_]+")
_NUMBER = re.compile(r"\d+")
_DATE_NAMES = (calendar.month_name, calendar.month_abbr, calendar.day_name, calendar.day_abbr)
_DATE_WORDS = {name.lower() for names in _DATE_NAMES for name in names}
_DATED = re.compile(r"(?i)\d{4}[-/_]\d\d?(?!\d)|[?&](?:year|month|week|day|date)=|calendar")


class Text(NamedTuple):
    """What a page says: exactly, and apart from its numbers, dates and own address."""

    exact: int
    shape: int


class Pattern(NamedTuple):
    key: str
    allowed: int  # Pages that may follow it in one crawl.
    reason: str
    # Numbered pages of a list follow it too, and are told apart by `leads_elsewhere`.
    may_be_a_list: bool = False


def in_url(url: str) -> str:
    if len(url) > MAX_LENGTH:
        return f"A trap: the URL has over {MAX_LENGTH} characters"
    if url.count("/") + url.count("&") < 9:
        return ""
    segments, keys = _parts(url)
    if len(segments) > 40 or _most_repeats(segments) >= 7:
        return "A trap: the path keeps growing"
    return "A trap: the query keeps growing" if _most_repeats(keys) > 20 else ""


def shape_of(text: str, url: str) -> int:
    """0 for a page too long to be filler."""
    if len(text) > LONGEST_LOOKALIKE:
        return 0
    words = set(_WORD.findall(text.lower())) - set(_WORD.findall(unquote(url).lower()))
    return short_hash(" ".join(sorted(words - _DATE_WORDS)))


def pattern(url: str, text: Text, parent_url: str, parent: Text) -> Pattern | None:
    """The endless pattern that this step from a parent to a page may be part of."""
    same_text = text.exact == parent.exact
    if not same_text and not (text.shape and text.shape == parent.shape):
        return None
    (segments, keys), (parent_segments, parent_keys) = _parts(url), _parts(parent_url)
    deeper = len(segments) > len(parent_segments)
    longer_query = segments == parent_segments and len(keys) > len(parent_keys)
    if same_text and (deeper or longer_query):
        return Pattern(f"same:{text.exact}", 3, "A trap: ever longer URLs give the same page")
    if same_text:
        return Pattern(f"copy:{text.exact}", 100, "A trap: ever more URLs give the same page", True)
    if longer_query or (deeper and _most_repeats(segments) > 1):
        return Pattern(f"grow:{text.shape}", 20, "A trap: the URL grows and the page says no more")
    if _DATED.search(url[url.index("/", 8) :]):
        return Pattern(f"date:{text.shape}", 50, "A trap: an endless calendar of empty pages")
    if segments == parent_segments:
        return Pattern(
            f"query:{text.shape}", 300, "A trap: only the query and some numbers change", True
        )
    return None


def leads_elsewhere(url: str, link: str) -> bool:
    """Whether a link of a numbered page is neither another such page nor a view of the same."""
    own, other = (_NUMBER.findall(text[text.index("/", 8) :]) for text in (url, link))
    return _NUMBER.sub("", url) != _NUMBER.sub("", link) and not (own and own[-1] in other)


def _parts(url: str) -> tuple[list[str], list[str]]:
    path, _, query = url.partition("?")
    keys = [pair.partition("=")[0] for pair in query.split("&") if pair]
    return [segment for segment in path.split("/")[3:] if segment], keys


def _most_repeats(parts: list[str]) -> int:
    return max(Counter(part for part in parts if not part.isdigit()).values(), default=0)

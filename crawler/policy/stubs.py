"""Tells a page from what may stand in its place: an error, a sign-in wall, a parked domain.

A page is judged by what it was and by what other pages turned into, so no language is favoured.
Words are read only to name what a stub is, as in `is_not_found`.
"""

import heapq
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from crawler.hashing import short_hash

LONGEST_STUB = 1000  # As `Text.size` counts.
LEAST_LOSS = 80  # A page that was hardly longer than a stub has not shrunk to one.
MANY = 3  # So many unlike pages do not turn into the same one by chance.

_WORD = re.compile(r"\b[^\W\d]+\b")
_CJK = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]")
_HEADING = re.compile(r"(?m)^#+ .*")
_LINK = re.compile(r"\[[^][]*\]")
# What differs between two servings of one text: request ids and the time.
_INCIDENTAL = re.compile(r"\b(?=[a-f-]{0,64}\d)[0-9a-f-]{8,}\b|\d\d:\d\d:\d\d")
_ERROR_STATUS = re.compile(r"\b(?:40[0-8]|410|429|451|50[0-4]|52[0-6])\b")
_TITLE_PARTS = re.compile(r" [|–—·-] ")
_NOT_FOUND = re.compile(
    r"(?i)(?:oops\W+)?(?:error\W*)?(?:404\W*(?:error)?|(?:404\W*)?(?:page |file )?not found"
    r"|nothing (?:here|found))\W*"
)
_SIGN_IN = re.compile(r"(?i)\b(?:(?:log|sign)[- ]?(?:in|on)|authenticat\w+|session expired)\b")


class Text(NamedTuple):
    """A page's title, and its Markdown without link targets."""

    title: str
    body: str

    @property
    def headline(self) -> str:
        return f"{self.title} | {self.body.lstrip('# ').partition(chr(10))[0][:100]}"

    @property
    def size(self) -> int:
        """In characters. A Chinese, Japanese or Korean one says about as much as three others."""
        return len(self.body) + 2 * _CJK.subn("", self.body)[1]

    @property
    def is_short(self) -> bool:
        return self.size < LONGEST_STUB


# The marks of a page that has nothing but headings and links, which many real pages share.
BLANK = {short_hash("text "), short_hash("wording ")}


def share_kept(old: str, new: str) -> float:
    """How much of the old text's wording is in the new. Numbers and ids do not count."""
    before, after = (Counter(_WORD.findall(text.lower())) for text in (old, new))
    return (before & after).total() / before.total() if before else 1


def is_rewrite(old: Text, new: Text) -> bool:
    # A table of figures can lose most of itself and none of its words.
    return share_kept(old.body, new.body) < 0.7 or _has_shrunk(old, new)


def _has_shrunk(old: Text, new: Text) -> bool:
    return new.size < min(old.size / 2, old.size - LEAST_LOSS)


def is_excerpt(old: Text, new: Text) -> bool:
    return bool(_WORD.search(new.body)) and share_kept(new.body, old.body) > 0.9


def is_stub(old: Text, new: Text, *, has_password_field: bool) -> bool:
    """For a rewrite: whether what is there now says nothing about the document."""
    statuses = {*_ERROR_STATUS.findall(new.headline)} - {*_ERROR_STATUS.findall(old.headline)}
    signs = _has_shrunk(old, new) or has_password_field or bool(statuses)
    return (new.is_short and signs) or became_not_found(old, new)


def marks_of(text: Text, url: str) -> list[int]:
    """Three hashes, of which one notice served at many URLs has at least one in common.

    They stand for its text, its wording apart from numbers and links, and its title. Headings are
    left out, as a wall may keep each page's own.
    """
    path = url[url.index("/", 8) :]
    body = _HEADING.sub("", text.body).replace(url, "").replace(f" {path}", " ").strip()
    parts = f"text {_INCIDENTAL.sub('', body)}", f"wording {_wording(body)}", f"title {text.title}"
    return list(map(short_hash, parts))


def _wording(body: str) -> str:
    return " ".join(_WORD.findall(_LINK.sub("", body)))


def new_marks_of(text: Text, url: str) -> list[int]:
    """As `marks_of`, less the title of a long page: some sites give every page the same one."""
    return marks_of(text, url)[: 3 if text.is_short else 2]


def shared_marks(rewrites: Iterable[tuple[Sequence[int], Sequence[int]]], many: int) -> set[int]:
    """Given the marks of pages before and after, those that `many` unlike pages have taken on."""
    formerly = defaultdict(set)
    for before, after in rewrites:
        for old, new in zip(before, after, strict=False):
            formerly[new].add(old)
    return {mark for mark, olds in formerly.items() if len(olds) >= many}


def sample_of(text: Text) -> list[int]:
    """A MinHash sketch of its wording. Texts that are nearly the same share most of it."""
    wording = _wording(_HEADING.sub("", text.body[:5000])).encode()
    starts = range(max(len(wording) - 23, 1) if wording else 0)
    return heapq.nsmallest(24, {zlib.crc32(wording[n : n + 24]) for n in starts})


def shared_samples(samples: Mapping[int, Sequence[int]], many: int, least: float) -> set[int]:
    """The keys of the samples of which the share `least`, or more, recurs in `many` of them."""
    pages = Counter(part for sample in samples.values() for part in sample)
    return {
        key
        for key, sample in samples.items()
        if sample and sum(pages[part] >= many for part in sample) >= least * len(sample)
    }


def is_soft_404(text: Text) -> bool:
    """Whether a page says in its title that it is not there, whatever it was before."""
    return len(text.body) <= 300 and any(map(_NOT_FOUND.fullmatch, _TITLE_PARTS.split(text.title)))


def is_not_found(text: Text) -> bool:
    is_404 = text.is_short and "404" in _ERROR_STATUS.findall(text.headline)
    return is_404 or any(map(_NOT_FOUND.fullmatch, _TITLE_PARTS.split(text.headline)))


def became_not_found(old: Text, new: Text) -> bool:
    """For a rewrite. A page that is about 404s may have looked like one all along."""
    said_so = "404" in _ERROR_STATUS.findall(old.headline) or is_not_found(old)
    return is_not_found(new) and not said_so


def is_sign_in_form(text: Text) -> bool:
    """For a page with a password field. A content page may have one too, in a corner."""
    return len(text.body) < 20 or (len(text.body) < 1500 and bool(_SIGN_IN.search(text.headline)))

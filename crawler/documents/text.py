"""A document's words: what search indexes and duplicates compare."""

import re
import unicodedata
from functools import cache

# The only HTML that the extractor writes, for what Markdown cannot say, as in a table's cell.
HTML_TAG = r'<(?:br|/?(?:pre|code|ul|li|sup|sub)|/ol|ol start="\d+")>'
# It gives up at the next bare parenthesis, so that unclosed targets cost linear time.
_LINK_TARGET = re.compile(r"\]\((?:https?|mailto):(?:[^\s()\\]++|\\.)*+\)")
# Spelled without "+", which would keep the search from skipping ahead.
_NOT_ASCII = re.compile(r"[^\0-\x7f][^\0-\x7f]*")
_ACCENTS = re.compile("[\u0300-\u036f\u00ad]")
# Letters that Unicode does not take apart.
_STROKED = dict(zip("øłđıς", "oldiσ", strict=True))
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: no spaces tell where a word starts or ends.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af]"
)


def plain_text(markdown: str, link_end: str = "]") -> str:
    """Without link targets."""
    return _LINK_TARGET.sub(link_end, markdown)


def searchable(text: str) -> str:
    """As the index and queries spell it, so that both databases find the same.

    Accents go, and each character of an unspaced script becomes a word, found as a phrase.
    """
    return text if text.isascii() else _NOT_ASCII.sub(_respell, text)


def fold(text: str) -> str:
    """In lower case and without accents, with every character still in its place."""
    return _NOT_ASCII.sub(lambda run: "".join(map(_bare, run[0])), text).lower()


def _respell(run: re.Match[str]) -> str:
    return "".join(map(_spelling, unicodedata.normalize("NFKC", run[0])))


@cache
def _spelling(character: str) -> str:
    if _ACCENTS.match(character):
        return ""
    if unicodedata.category(character)[0] not in "LNM":
        return " "
    if UNSPACED.match(character):
        return f" {character} " if character.isalnum() else " "
    return _bare(character).replace("ß", "ss")


@cache
def _bare(character: str) -> str:
    base = _ACCENTS.sub("", unicodedata.normalize("NFD", character.lower()))
    return _STROKED.get(base, base) if len(base) == 1 else character

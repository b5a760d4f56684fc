"""A document's words: what search indexes and duplicates compare."""

import re
import unicodedata
from bisect import bisect_right
from functools import cache
from operator import itemgetter

# The only HTML that the extractor writes, for what Markdown cannot say, as in a table's cell.
HTML_TAG = r'<(?:br|/?(?:pre|code|ul|li|sup|sub)|/ol|ol start="\d+")>'
# It gives up at the next bare parenthesis, so that unclosed targets cost linear time.
_LINK_TARGET = re.compile(r"\]\((?:https?|mailto):(?:[^\s()\\]++|\\.)*+\)")
# Spelled without "+", which would keep the search from skipping ahead.
_NOT_ASCII = re.compile(r"[^\0-\x7f][^\0-\x7f]*")
# Marks that writers may leave out. Those of Indic scripts are letters, so are not here.
_IGNORED = re.compile(
    "[\u0300-\u036f\u00ad"  # Accents and the soft hyphen.
    "\u20d0-\u20f0\ufe00-\ufe0f\U000e0100-\U000e01ef"  # What styles an emoji or a symbol.
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew.
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed\u08ca-\u08ff"
    "\u0711\u0730-\u074a]"  # Arabic, with its stretching stroke, and Syriac.
)
# Letters that Unicode does not take apart.
_PLAIN = dict(zip("øłđıς\u0671", "oldiσ\u0627", strict=True)) | {"ß": "ss", "æ": "ae", "œ": "oe"}
_HALF_WIDTH_KANA = re.compile("[\uff66-\uff9f][\uff66-\uff9f]*")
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
    """As `searchable` spells it, in lower case and with unspaced scripts left unspaced."""
    return _NOT_ASCII.sub(lambda run: "".join(map(_folded, run[0])), text).lower()


def composed(text: str) -> str:
    """With marks joined to their letters, as `fold` looks at one character at a time."""
    text = _HALF_WIDTH_KANA.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return unicodedata.normalize("NFC", text)


class Folded:
    """A text as `fold` spells it, and the way back from there to the original."""

    def __init__(self, original: str) -> None:
        self.text = fold(original)
        # Where each character that folds to none or several ends, in `text` and in the original.
        self._ends = [(0, 0)]
        characters = set("".join(_NOT_ASCII.findall(original)))
        if uneven := "".join(c for c in characters if len(_folded(c)) != 1):
            shift = 0
            for found in re.finditer(f"[{uneven}]", original):
                shift += len(_folded(found[0])) - 1
                self._ends.append((found.end() + shift, found.end()))

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """It takes in the whole of a ligature, and the marks on the last letter."""
        return self._source(start), max(self._source(end - 1) + 1, self._source(end))

    def _source(self, place: int) -> int:
        following = bisect_right(self._ends, place, key=itemgetter(0))
        here, there = self._ends[following - 1]
        source = there + place - here
        return min(source, self._ends[following][1] - 1) if following < len(self._ends) else source


def _respell(run: re.Match[str]) -> str:
    return "".join(map(_spelling, unicodedata.normalize("NFKC", run[0])))


@cache
def _spelling(character: str) -> str:
    bare = _bare(character)
    return f" {bare} " if UNSPACED.match(bare) else bare


@cache
def _folded(character: str) -> str:
    return "".join(map(_bare, unicodedata.normalize("NFKC", character)))


def _bare(character: str) -> str:
    if _IGNORED.match(character):
        return ""
    if unicodedata.category(character)[0] not in "LNM":
        return " "
    if UNSPACED.match(character):
        return character if character.isalnum() else " "
    base = _IGNORED.sub("", unicodedata.normalize("NFD", character.lower()))
    return _PLAIN.get(base, base) if len(base) == 1 else character

"""A document's text without its markup, and its letters as search compares them."""

import html
import re
import unicodedata
from bisect import bisect_right
from functools import cache
from operator import itemgetter

# The only HTML that the extractor writes, for what Markdown cannot say, as in a table's cell.
HTML_TAG = r'<(?:br|/?(?:pre|code|ul|li|sup|sub)|/ol|ol start="\d+")>'
# A fenced code block, from the start of its first line. One that is never closed runs to the end.
FENCED = (
    r"[ >]*+(?:[-*+][ ]|\d{1,9}[.)][ ]){0,8}(?P<fence>`{3,}+(?!.*`)|~{3,}+).*"
    r"(?P<code>(?:\n(?![ >]*+(?P=fence)[`~]*[ ]*$).*)*+)(?:\n.*)?"
)
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul: no spaces tell where a word starts or ends.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af]"
)

# It gives up at the next bare parenthesis, so that unclosed targets cost linear time.
_LINK_TARGET = re.compile(r"\]\((?:https?|mailto):(?:[^\0- ()\\]++|\\.)*+\)")
# Code and escaped characters, in which nothing is markup.
_LITERAL = re.compile(
    rf"^{FENCED}|\\(?P<escaped>[!-/:-@\[-`{{-~])"
    r"|(?<!`)(?P<ticks>`++)(?P<span>.{1,2000}?)(?<!`)(?P=ticks)(?!`)",
    re.MULTILINE,
)
_LINE_MARKS = re.compile(
    r"^[ >]*+(?:[-*+] |\d{1,9}[.)] |> ){0,8}(?:#{1,6} |[-=|: ]{3,}$)?|\\$", re.MULTILINE
)
_ROW = re.compile(r"^\|.*", re.MULTILINE)
_CELL_MARKS = re.compile(rf"\||(?!</?su[pb]>){HTML_TAG}")
_LINK = re.compile(r"!?\[([^][]*+)\]\((?:[^\s()]|\([^\s()]*+\))*+(?: \"[^\"\n]*+\")?\)")
_EMPHASIS = re.compile(r"(\*{1,3}|~~|(?<!\w)_(?=[^\W_]))(?![\s*])(.{1,1000}?)(?<![\s*])\1")
_KEPT = re.compile(r"\0(\d+)\0")

# Spelled without "+", which would keep the search from skipping ahead.
NOT_ASCII = re.compile(r"[^\0-\x7f][^\0-\x7f]*")
# Marks that writers may leave out. Those of Indic scripts are letters, so are not here.
IGNORED = re.compile(
    "[\u0300-\u036f\u00ad"  # Accents and the soft hyphen.
    "\u20d0-\u20f0\ufe00-\ufe0f\U000e0100-\U000e01ef"  # What styles an emoji or a symbol.
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew.
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed\u08ca-\u08ff"
    "\u0711\u0730-\u074a]"  # Arabic, with its stretching stroke, and Syriac.
)
# Letters that Unicode does not take apart.
_PLAIN = dict(zip("øłđıς\u0671", "oldiσ\u0627", strict=True)) | {"ß": "ss", "æ": "ae", "œ": "oe"}
# Arabic and Persian keyboards give different characters for these letters, and for digits.
_PLAIN |= dict(zip("یىےکەة٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", "يييكهه" + "0123456789" * 2, strict=True))
_HALF_WIDTH_KANA = re.compile("[\uff66-\uff9f][\uff66-\uff9f]*")


def plain_text(markdown: str) -> str:
    """Without link targets."""
    return _LINK_TARGET.sub("]", markdown)


def readable(markdown: str) -> str:
    """On one line, with no Markdown marks, and with code as it is."""
    kept: list[str] = []

    def keep(found: re.Match[str]) -> str:
        code = found["code"] or ""
        if found[0].lstrip().startswith(">"):
            code = re.sub(r"\n[ >]*", "\n", code)
        in_row = markdown.startswith("|", markdown.rfind("\n", 0, found.start()) + 1)
        span = (found["span"] or "").replace("\\|", "|" if in_row else "\\|")
        kept.append(found["escaped"] or span or f"{code}\n")
        return f"\0{len(kept) - 1}\0"

    text = _LINE_MARKS.sub("", _LITERAL.sub(keep, markdown := markdown.replace("\0", "")))
    text = _ROW.sub(lambda row: _CELL_MARKS.sub(" ", row[0]), text)
    for _ in range(2):  # A link may hold an image, and bold text may hold italics.
        text = _EMPHASIS.sub(r"\2", _LINK.sub(r"\1", text))
    text = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)
    text = re.sub(r"</?su[pb]>", lambda tag: "^" * (tag[0] == "<sup>"), text)
    return " ".join(_KEPT.sub(lambda found: kept[int(found[1])], text).split())


def fold(text: str) -> str:
    """In lower case and without accents. Any sign outside ASCII becomes a space."""
    return NOT_ASCII.sub(lambda run: "".join(map(_folded, run[0])), text).lower()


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
        characters = set("".join(NOT_ASCII.findall(original)))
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


@cache
def _folded(character: str) -> str:
    return "".join(map(_bare, unicodedata.normalize("NFKC", character)))


def _bare(character: str) -> str:
    if IGNORED.match(character):
        return ""
    if unicodedata.category(character)[0] not in "LNM":
        return " "
    if UNSPACED.match(character):
        return character if character.isalnum() else " " * (unicodedata.category(character) != "Mn")
    base = IGNORED.sub("", unicodedata.normalize("NFD", character.lower()))
    return _PLAIN.get(base, base) if len(base) == 1 else character

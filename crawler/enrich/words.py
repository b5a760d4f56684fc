"""Keywords and extractive summaries, from word frequencies. They need no model."""

import math
from collections import Counter

import regex
from markdown_it import MarkdownIt

MOST_READ = 100_000
SENTENCES = 3
SUMMARY_LENGTH = 700

_markdown = MarkdownIt("commonmark").enable("table")
# Japanese and Chinese have no spaces, so a run of one script stands in for a word.
_WORD = regex.compile(
    r"(?V1)\p{Han}{2,4}|[\p{Katakana}ー]{2,20}"
    r"|[\p{L}--[\p{Han}\p{Hiragana}\p{Katakana}]][\w--[\p{Han}\p{Hiragana}\p{Katakana}]]*"
)
_UNSPACED = regex.compile(r"[\p{Han}\p{Katakana}]")
_SENTENCE_END = regex.compile(r"(?<=[.!?؟।][\"'”’)]?) (?!\p{Ll})|(?<=[。！？])")
_STOP_WORDS = frozenset(
    """
    a about above after again against all also an and any are aren as at be because been before
    being below between both but by can cannot com could couldn did didn do does doesn doing don
    down during each either etc even every few for from further get gets had has hasn have haven
    having he her here hers him his how however http https if in into is isn it its itself just
    like ll made make makes many may me might more most much must my no nor not now of off on once
    one only or other our out over own re said same says see shall she should shouldn since so some
    such than that the their them then there these they this those through to too two under until
    up upon us use used uses using ve very via was wasn we well were what when where whether which
    while who whom whose why will with within without won would www yet you your
    aber als auch auf aus bei das dass dem den der des die durch ein eine einem einen einer für
    ist mit nach nicht noch oder sich sie sind und von werden wie wird zum zur über
    au aux avec ce ces cette dans de du elle en est et il ils la le les mais nous ont ou par pas
    plus pour que qui ses sont sur un une vous
    como con del el esta este las los más para pero por se sus una uno
    """.split()  # noqa: SIM905
)


class Prose:
    """A document's words, without its markup, link targets and code blocks."""

    def __init__(self, markdown: str) -> None:
        self.paragraphs: list[str] = []
        self.others: list[str] = []  # Headings and table cells.
        tokens = _markdown.parse(markdown[:MOST_READ])
        for opener, token in zip([None, *tokens], tokens, strict=False):
            parts = [
                child.content if child.type in ("text", "code_inline") else " "
                for child in token.children or []
                if not child.nesting
            ]
            if text := " ".join("".join(parts).split()):
                in_paragraph = opener and opener.type == "paragraph_open"
                (self.paragraphs if in_paragraph else self.others).append(text)
        self.blocks = [*self.paragraphs, *self.others] or [markdown[:MOST_READ].strip("` \n")]
        self.counts = Counter(_terms(" ".join(self.blocks)))

    def keywords(self, count: int, min_length: int) -> list[str]:
        ranked = (word for word, _ in self.counts.most_common())
        return [w for w in ranked if len(w) >= min_length or _UNSPACED.match(w)][:count]

    def summary(self) -> str:
        """The sentences that best carry the frequent words, as written and in their order."""
        split = (_SENTENCE_END.split(block) for block in self.paragraphs or self.blocks)
        sentences = list(dict.fromkeys(s.strip() for each in split for s in each if s.strip()))
        # Captions, list items and the lead-ins to code make poor summaries.
        whole = [
            s for s in sentences if 30 <= len(s) <= 400 and not s[-1].isalnum() and s[-1] != ":"
        ]
        sentences = whole or sentences

        def score(position: int) -> float:
            terms = _terms(sentences[position])
            weight = sum(math.log1p(self.counts[term]) for term in set(terms))
            # Pages tend to say what they are about first.
            return weight / math.sqrt(len(terms) + 1) * (1 + 1 / (position + 1))

        best = sorted(range(len(sentences)), key=score, reverse=True)[:SENTENCES]
        while len(best) > 1 and sum(len(sentences[i]) + 1 for i in best) > SUMMARY_LENGTH:
            best.pop()
        text = " ".join(sentences[position] for position in sorted(best))
        return text if len(text) <= SUMMARY_LENGTH else f"{text[: SUMMARY_LENGTH - 1]}…"


def count_words(text: str) -> int:
    return sum(any(map(str.isalnum, word)) for word in text.split())


def _terms(text: str) -> list[str]:
    words = _WORD.findall(text.lower())
    return [word for word in words if word not in _STOP_WORDS and len(word) <= 40]

"""What changed in a document, or in a job, as plain text in pieces for any interface to show."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import Match, SequenceMatcher
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from django.db.models import QuerySet

from crawler.models import Change, Document, DocumentVersion

CONTEXT = 2
MOST_LINES = 1000
# Comparisons allowed for a document's lines, and for the words of its changed lines.
LINE_BUDGET, WORD_BUDGET = 300_000, 60_000
_WORDS = re.compile(r"\w+|\s+|.")
_SIGNS = {"same": " ", "removed": "-", "added": "+"}


class Piece(NamedTuple):
    text: str
    changed: bool


@dataclass(frozen=True)
class Line:
    kind: str  # same, removed or added
    pieces: list[Piece]

    @property
    def sign(self) -> str:
        return _SIGNS[self.kind]

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


@dataclass(frozen=True)
class Diff:
    # Runs of changed lines, each with a little context.
    hunks: list[list[Line]]
    added: int
    removed: int
    # Only the first `MOST_LINES` are in `hunks`.
    truncated: bool

    def as_text(self) -> str:
        hunks = ["\n".join(line.sign + line.text for line in hunk) for hunk in self.hunks]
        return "\n...\n".join(hunks + ["(and more)"] * self.truncated)


@dataclass(frozen=True)
class Revision:
    """One edit: from the `version` that was kept to the text that replaced it."""

    version: DocumentVersion
    title: str
    markdown: str

    @property
    def at(self) -> datetime:
        return self.version.replaced_at

    @property
    def job_id(self) -> int | None:
        return self.version.replaced_by_job

    @cached_property
    def diff(self) -> Diff:
        old, new = self.version.markdown, self.markdown
        if self.version.title != self.title:
            old, new = f"Title: {self.version.title}\n\n{old}", f"Title: {self.title}\n\n{new}"
        return compare(old, new)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.version.pk,
            "title": self.version.title,
            "content_markdown": self.version.markdown,
            "changed_at": self.version.changed_at,
            "replaced_at": self.at,
            "replaced_by_job": self.job_id,
            "diff": self.diff.as_text(),
        }


@dataclass(frozen=True)
class Entry:
    change: Change
    # None once a cleanup has erased it.
    document: Document | None
    # None unless the text changed and the version before is still kept.
    revision: Revision | None

    def as_json(self) -> dict[str, Any]:
        return self.change.as_json() | {"diff": self.revision and self.revision.diff.as_text()}


def of_document(document: Document) -> list[Revision]:
    """Newest first."""
    return _revisions(document, document.versions.order_by("-pk"))


def changes_of_job(job_id: int) -> QuerySet[Change]:
    """Page through these, and pass a page to `explain`. The job is a top-level one."""
    return Change.objects.filter(job_id=job_id).order_by("pk")


def explain(changes: Iterable[Change]) -> list[Entry]:
    changes = list(changes)
    wanted = Document.objects.with_content().prefetch_related("versions")
    documents = wanted.in_bulk({change.document_id for change in changes})
    entries = []
    for change in changes:
        revision = None
        if document := documents.get(change.document_id):
            versions = sorted(document.versions.all(), key=lambda version: -version.pk)
            edits = (r for r in _revisions(document, versions) if r.at <= change.created_at)
            if change.kind != Change.Kind.REMOVED:
                revision = next((r for r in edits if r.job_id == change.job_id), None)
        entries.append(Entry(change, document, revision))
    return entries


def compare(old: str, new: str) -> Diff:
    before, after = old.splitlines(), new.splitlines()
    hunks: list[list[Line]] = []
    added = removed = 0
    room, truncated, word_budget = MOST_LINES, False, _Budget(WORD_BUDGET)
    for group in _Matcher(before, after, _Budget(LINE_BUDGET)).get_grouped_opcodes(CONTEXT):
        lines: list[Line] = []
        for tag, i, j, k, m in group:
            if tag == "equal":
                lines += _whole("same", before[i:j])
                continue
            removed, added = removed + j - i, added + m - k
            if j - i == m - k <= room:
                pairs = zip(before[i:j], after[k:m], strict=True)
                lines += [line for pair in pairs for line in _by_word(*pair, word_budget)]
            else:
                lines += _whole("removed", before[i:j][: room + 1])
                lines += _whole("added", after[k:m][: room + 1])
        truncated = truncated or len(lines) > room
        if room:
            hunks.append(lines[:room])
            room -= len(hunks[-1])
    return Diff(hunks, added, removed, truncated)


def differences(
    before: list[str], after: list[str], budget: int = LINE_BUDGET
) -> list[tuple[slice, slice]]:
    """Each stretch of `before` that is not in `after`, with the stretch that took its place."""
    edits = _Matcher(before, after, _Budget(budget)).get_opcodes()
    return [(slice(i, j), slice(k, m)) for tag, i, j, k, m in edits if tag != "equal"]


def _revisions(document: Document, newest_first: Iterable[DocumentVersion]) -> list[Revision]:
    title, markdown, revisions = document.title, document.content_markdown, []
    for version in newest_first:
        revisions.append(Revision(version, title, markdown))
        title, markdown = version.title, version.markdown
    return revisions


def _whole(kind: str, lines: Sequence[str]) -> list[Line]:
    return [Line(kind, [Piece(line, False)]) for line in lines]


def _by_word(old: str, new: str, budget: "_Budget") -> list[Line]:
    # Marking the words helps only where the line is still recognisable.
    if budget.spend(len(old) + len(new)) and _are_alike(set(old.split()), set(new.split())):
        before, after = _WORDS.findall(old), _WORDS.findall(new)
        edits = _Matcher(before, after, budget).get_opcodes()
        removed = [
            Piece("".join(before[i:j]), tag != "equal") for tag, i, j, _, _ in edits if i < j
        ]
        added = [Piece("".join(after[k:m]), tag != "equal") for tag, _, _, k, m in edits if k < m]
        return [Line("removed", removed), Line("added", added)]
    return _whole("removed", [old]) + _whole("added", [new])


def _are_alike(old: set[str], new: set[str]) -> bool:
    return 2 * len(old & new) >= min(len(old), len(new))


@dataclass
class _Budget:
    left: int

    def spend(self, cost: int) -> bool:
        if cost > self.left:
            return False
        self.left -= cost
        return True


class _Matcher(SequenceMatcher[str]):
    """difflib can take cubic time. Past its budget, this reports a whole stretch as replaced."""

    def __init__(self, before: list[str], after: list[str], budget: _Budget) -> None:
        super().__init__(None, before, after)
        self.before, self.after, self.budget = before, after, budget
        # In long texts difflib passes over what fills more than a hundredth of them.
        most = len(after) // 100 + 1 if len(after) >= 200 else len(after)
        counts = {item: count for item, count in Counter(after).items() if count <= most}
        self.costs = [0, *accumulate(1 + counts.get(item, 0) for item in before)]

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        assert ahi is not None and bhi is not None
        a, b, room = self.before, self.after, range(min(ahi - alo, bhi - blo))
        # What both start or end with is matched first, and for free.
        if size := next((n for n in room if a[alo + n] != b[blo + n]), len(room)):
            return Match(alo, blo, size)
        if size := next((n for n in room if a[ahi - n - 1] != b[bhi - n - 1]), len(room)):
            return Match(ahi - size, bhi - size, size)
        if self.budget.spend(self.costs[ahi] - self.costs[alo]):
            return super().find_longest_match(alo, ahi, blo, bhi)
        return Match(alo, blo, 0)

"""Stores what each change did to its document's lines, after the write and outside its locks."""

import time
from collections import defaultdict
from collections.abc import Iterator

from django.db import transaction
from django.db.models import QuerySet

from crawler.documents import hunks
from crawler.documents.hunks import Hunk, Text
from crawler.hashing import short_hash
from crawler.models import Change, Document, DocumentVersion, Edit
from crawler.search.languages import language_of
from crawler.search.syntax import terms_of
from jobs import db
from jobs.db import batches

BATCH = 25
# A page's further small edits share one row with its larger ones.
MOST_SMALL_EDITS = 5


def waiting() -> QuerySet[Change]:
    return Change.objects.filter(to_compare__isnull=False)


def catch_up(seconds: float) -> bool:
    """Compares the oldest changes for about that long, and returns whether none is left."""
    until = time.monotonic() + seconds
    for batch in batches.by_id(waiting(), BATCH):
        _compare(batch)
        if time.monotonic() > until:
            return not waiting().exists()
    return True


def _compare(changes: list[Change]) -> None:
    # The versions are read last, so that a text that is replaced meanwhile is among them.
    wanted = Document.objects.with_content().prefetch_related("versions")
    documents = wanted.in_bulk({change.document_id for change in changes})
    edits = [
        edit
        for change in changes
        if (document := documents.get(change.document_id))
        for edit in _edits(change, document)
    ]
    with transaction.atomic():
        # Another process may have compared some of them first.
        chosen = waiting().filter(pk__in=[change.pk for change in changes]).order_by("pk")
        ours = set(chosen.select_for_update().values_list("pk", flat=True))
        edits = [edit for edit in edits if edit.change_id in ours]
        db.insert(edits)
        Change.objects.filter(pk__in=ours).update(to_compare=None)
        Change.objects.filter(pk__in={edit.change_id for edit in edits}).update(to_announce=True)


def _edits(change: Change, document: Document) -> Iterator[Edit]:
    old, new = _texts(change, document)
    language = language_of(document.metadata.get("language"), document.content_markdown)
    for summary, own in _by_summary(hunks.between(old, new)).items():
        lines = [(hunk.before, hunk.after) for hunk in own]
        # Whole pages that come or go are never taken for the same edit.
        page = "" if change.to_compare == Change.Kind.CHANGED else change.pk
        yield Edit(
            change=change,
            document=document,
            definition_id=change.definition_id,
            signature=short_hash(
                repr((change.definition_id, change.job_id, page, summary or lines))
            ),
            kind=change.to_compare or "",
            language=language,
            terms=Edit.BETWEEN_HUNKS.join(
                "\n".join(terms_of("\n".join(side), language) for side in sides if side)
                for sides in lines
            ),
            title=new.title or old.title,
            summary=summary,
            hunks=own,
        )


def _texts(change: Change, document: Document) -> tuple[Text, Text]:
    """The document before the change and after it. Both are empty if that version is lost."""
    versions = sorted(document.versions.all(), key=lambda version: version.pk)
    earlier = [version for version in versions if version.replaced_at <= change.created_at]
    if later := versions[len(earlier) :]:
        text = _text_of(later[0])
    else:
        text = Text(document.title, document.content_markdown, document.content.anchors)
    if change.to_compare == Change.Kind.ADDED:
        return Text(), text
    if change.to_compare == Change.Kind.REMOVED:
        return text, Text()
    if earlier and earlier[-1].replaced_by_job == change.job_id:
        return _text_of(earlier[-1]), text
    return Text(), Text()


def _text_of(version: DocumentVersion) -> Text:
    return Text(version.title, version.markdown)


def _by_summary(found: list[Hunk]) -> dict[str, list[Hunk]]:
    """Each small edit under its description, and all the other hunks under an empty one."""
    grouped: dict[str, list[Hunk]] = defaultdict(list)
    for hunk in found:
        summary = "; ".join(_describe(old, new) for old, new in hunk.replacements())
        has_room = summary in grouped or len(grouped.keys() - {""}) < MOST_SMALL_EDITS
        grouped[summary if has_room else ""].append(hunk)
    return grouped


def _describe(old: str, new: str) -> str:
    if old and new:
        return f"{old} became {new}"
    return f"{new} was added" if new else f"{old} was removed"

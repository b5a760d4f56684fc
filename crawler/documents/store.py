"""Every write to a document. Each keeps search and the change feed in step with it."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from crawler.documents import temporary
from crawler.hashing import short_hash
from crawler.models import Change, Content, Document, DocumentVersion, Doubt, TemporaryDocument
from crawler.search import entries, index
from crawler.search.text import plain_text
from jobs import db
from jobs.db import ordered
from jobs.models import Job, Status
from jobs.utils.text import storable

ADDED, CHANGED, REMOVED = Change.Kind.ADDED, Change.Kind.CHANGED, Change.Kind.REMOVED
UNCHANGED = "unchanged"
VERSIONS_KEPT = 5
_PRESENT: dict[str, Any] = {"removed_at": None, "gone": False, "held": False, "removal_reason": ""}


@dataclass(frozen=True)
class Author:
    """The step that writes."""

    definition_id: str
    job_id: int | None
    step: str
    action: str
    source_type: str
    tags: tuple[str, ...]

    @classmethod
    def of(cls, step: Job, source_type: str, tags: Iterable[str]) -> "Author":
        unique = tuple(dict.fromkeys(tags))
        return cls(step.definition_id, step.root_id, step.name, step.action, source_type, unique)

    @classmethod
    def who_wrote(cls, document: Document, job_id: int | None) -> "Author":
        labels = document.step, document.action, document.source_type, tuple(document.tags)
        return cls(document.definition_id, job_id, *labels)

    def labels(self) -> dict[str, Any]:
        names = {"step": self.step, "action": self.action, "source_type": self.source_type}
        return names | {"tags": list(self.tags)}


@dataclass
class Draft:
    """A document to be written. Make it before the transaction, as that hashes its text."""

    key: str
    url: str
    title: str
    markdown: str
    metadata: dict[str, Any] = field(default_factory=dict)
    links: Sequence[str] = ()
    etag: str = ""
    last_modified: str = ""
    recipe: int = 0
    shape: int = 0
    anchors: Sequence[tuple[int, str]] = ()  # As `Page` has them.

    def __post_init__(self) -> None:
        self.title = storable(self.title, 500)
        self.markdown = self.markdown.replace("\0", "\ufffd")
        self.text = plain_text(self.markdown)
        self.key_hash = short_hash(self.key)
        self.text_hash = short_hash(self.text)
        self.content_hash = short_hash(f"{self.title}\n{self.markdown}")

    @cached_property
    def entry(self) -> entries.Entry:
        """For the search index."""
        return entries.make(self.title, self.text, self.metadata.get("language"))

    def prepare(self, stored: Document | None) -> None:
        """Does the slow part of indexing now, so that the transaction need not."""
        if not stored or stored.content_hash != self.content_hash:
            _ = self.entry

    def bulk(self) -> dict[str, Any]:
        """The fields of `Content` that may change while the Markdown stays the same."""
        return {"links": "\n".join(self.links), "anchors": list(self.anchors)}

    def details(self) -> dict[str, Any]:
        names = ["url", "title", "metadata", "content_hash", "text_hash", "shape"]
        return {name: getattr(self, name) for name in (*names, "etag", "last_modified", "recipe")}


def find(definition_id: str, keys: Iterable[str]) -> dict[str, Document]:
    """By key, removed ones included."""
    found = _by_keys(definition_id, [short_hash(key) for key in keys])
    return {document.key: document for document in found}


def _by_keys(definition_id: str, hashes: list[int]) -> QuerySet[Document]:
    return Document.objects.filter(definition_id=definition_id, key_hash__in=hashes)


def locked(documents: QuerySet[Document]) -> QuerySet[Document]:
    """Until the transaction ends. In order of id, so that two batches cannot deadlock."""
    return documents.order_by("pk").select_for_update(of=["self"])


@transaction.atomic(savepoint=False)
def write(author: Author, drafts: Iterable[Draft]) -> dict[str, str]:
    """Returns, by key, whether each was added, changed or unchanged."""
    by_key = {draft.key: draft for draft in drafts}
    if temporary.uuid_of(author.definition_id):
        db.insert([_temporary(author, draft) for draft in by_key.values()])
        return dict.fromkeys(by_key, str(ADDED))
    stored = _by_keys(author.definition_id, [draft.key_hash for draft in by_key.values()])
    existing = {document.key: document for document in locked(stored)}
    now = db.now()
    fresh = [draft for key, draft in by_key.items() if key not in existing]
    changes: list[tuple[str, Document]] = [
        (ADDED, document) for document in _create(author, fresh, now)
    ]
    relabelled = {document.pk for document in existing.values() if _is_relabelled(document, author)}
    # Search minds a new language, though the text may be the same.
    languages = {key: document.metadata.get("language") for key, document in existing.items()}
    translated = {key for key in existing if by_key[key].metadata.get("language") != languages[key]}
    for key, document in existing.items():
        changes.append((_update(author, document, by_key[key], now), document))
    _end_doubts([document.pk for document in existing.values()])
    news = [(kind, document) for kind, document in changes if kind != UNCHANGED]
    stale = [d for kind, d in changes if kind != UNCHANGED or d.key in translated]
    index.drop([document.pk for document in stale if document.key in existing])
    index.add({document.pk: by_key[document.key].entry for document in stale})
    marks = [(CHANGED, d) for kind, d in changes if kind == UNCHANGED and d.pk in relabelled]
    to_compare = {d.pk: _fate_of_text(d, by_key[key]) for key, d in existing.items()}
    if fresh and not _is_first_run(author):
        to_compare |= {d.pk: ADDED for _, d in changes if d.key not in existing}
    _announce([*news, *marks], author.job_id, to_compare)
    return {document.key: str(kind) for kind, document in changes}


@transaction.atomic(savepoint=False)
def touch(author: Author, ids: Sequence[int]) -> None:
    """Records that these current documents were checked and say what they did."""
    current = Document.objects.current_among(ids)
    documents = locked(current.only("definition_id", "url", "tags", "source_type", "gone"))
    relabelled = [(CHANGED, document) for document in documents if _is_relabelled(document, author)]
    current.update(checked_at=db.now(), **author.labels(), **_PRESENT)
    _end_doubts(ids)
    _announce(relabelled, author.job_id, {d.pk: ADDED for _, d in relabelled if d.gone})


def inherit(author: Author, steps: Iterable[str], ids: Sequence[int] | None = None) -> None:
    """Makes the author answer for what it wrote under these former names, or for some of that."""
    written = Document.objects.filter(definition_id=author.definition_id, action=author.action)
    chosen = written if ids is None else written.filter(pk__in=ids)
    chosen.filter(step__in=steps).update(step=author.step)


def plan_checks(documents: QuerySet[Document], **fields: Any) -> None:
    """Sets when and how runs next ask for these pages, which search and the feed do not show."""
    assert fields.keys() <= {"verified_at", "recheck_run", "recheck_gap"}
    documents.update(**fields)


def note_varying_links(document: Document, prefixes: dict[str, str]) -> None:
    Content.objects.filter(pk=document.pk).update(varying_links=prefixes)


def annotate(document: Document, values: dict[str, Any]) -> None:
    document.annotations = document.annotations | values
    Document.objects.filter(pk=document.pk).update(annotations=document.annotations)


@transaction.atomic(savepoint=False)
def doubt(doubts: Sequence[Doubt], reasons: Mapping[int, str]) -> None:
    """Saves doubts, and marks the documents that they hold. The caller has locked those."""
    _end_doubts([doubt.pk for doubt in doubts])
    db.insert(doubts)
    for doubt in doubts:
        marks = {
            "held": bool(doubt.hold),
            "removal_reason": reasons[doubt.pk] if doubt.hold else "",
        }
        Document.objects.filter(pk=doubt.pk).update(**marks)


@transaction.atomic(savepoint=False)
def release(ids: Sequence[int]) -> int:
    """Leaves held documents as they are, no longer held or doubted."""
    count = Document.objects.filter(pk__in=ids, held=True).update(held=False, removal_reason="")
    _end_doubts(ids)
    return count


@transaction.atomic(savepoint=False)
def mark_gone(ids: Sequence[int], reason: str, job_id: int | None) -> int:
    """In place of `remove`, for a step that keeps what its site no longer has."""
    documents = list(locked(Document.objects.current_among(ids).filter(gone=False)))
    ids = [document.pk for document in documents]
    Document.objects.filter(pk__in=ids).update(gone=True, held=False, removal_reason=reason)
    _end_doubts(ids)
    _announce([(CHANGED, document) for document in documents], job_id, dict.fromkeys(ids, REMOVED))
    return len(ids)


@transaction.atomic(savepoint=False)
def remove(ids: Sequence[int], reason: str = "", job_id: int | None = None) -> int:
    """Takes documents out of search and exports. They stay restorable."""
    documents = list(locked(Document.objects.current_among(ids)))
    ids = [document.pk for document in documents]
    Document.objects.filter(pk__in=ids).update(
        removed_at=db.now(), held=False, removal_reason=reason
    )
    _end_doubts(ids)
    index.drop(ids)
    # A page marked as gone was news then. One that this job stored is a duplicate of another.
    lost = [d.pk for d in documents if not d.gone and (job_id is None or d.job_id != job_id)]
    _announce([(REMOVED, document) for document in documents], job_id, dict.fromkeys(lost, REMOVED))
    return len(ids)


@transaction.atomic(savepoint=False)
def restore(ids: Sequence[int]) -> int:
    removed = Document.objects.filter(pk__in=ids).exclude(removed_at=None)
    documents = list(locked(removed.with_content()))
    Document.objects.filter(pk__in=[document.pk for document in documents]).update(**_PRESENT)
    index.add({document.pk: entries.entry_of(document) for document in documents})
    _announce([(ADDED, document) for document in documents], None, dict.fromkeys(ids, ADDED))
    return len(documents)


@transaction.atomic(savepoint=False)
def purge(ids: Sequence[int]) -> int:
    """Deletes removed documents for good. The feed and search already know that they are gone."""
    removed = Document.objects.filter(pk__in=ids).exclude(removed_at=None)
    ids = [document.pk for document in locked(removed.only("pk"))]
    Document.objects.filter(pk__in=ids).only("pk").delete()
    return len(ids)


def _end_doubts(ids: Sequence[int]) -> None:
    Doubt.objects.filter(pk__in=ids).delete()


def _is_relabelled(document: Document, author: Author) -> bool:
    """Whether a write by this author changes a label or mark that the feed's followers keep."""
    labels = document.tags, document.source_type
    return document.gone or labels != (list(author.tags), author.source_type)


def _fate_of_text(old: Document, draft: Draft) -> str | None:
    """None if the text is the same, or was extracted another way and so cannot be compared."""
    if old.removed_at or old.gone:
        return ADDED
    return (
        CHANGED if old.content_hash != draft.content_hash and old.recipe == draft.recipe else None
    )


def _is_first_run(author: Author) -> bool:
    """Whether no earlier run has read the whole site, so that a new document is no news."""
    jobs = Job.objects.filter(definition_id=author.definition_id)
    completed = jobs.filter(action=author.action, status=Status.COMPLETED, parent__isnull=False)
    if completed.exclude(parent=author.job_id).exists():
        return False
    # A document that is older than every job is from a run that a cleanup has deleted.
    documents = Document.objects.current().filter(definition_id=author.definition_id)
    oldest = documents.order_by("pk").values_list("created_at", flat=True).first()
    began = jobs.filter(parent=None).order_by("pk").values_list("created_at", flat=True).first()
    return not (oldest and began and oldest < began)


def _temporary(author: Author, draft: Draft) -> TemporaryDocument:
    names = ["key_hash", "text_hash", "url", "title", "metadata", "links", "markdown"]
    fields = {name: getattr(draft, name) for name in names} | {"job_id": author.job_id}
    return TemporaryDocument(**fields)


def _create(author: Author, drafts: list[Draft], now: datetime) -> list[Document]:
    shared = author.labels() | {"definition_id": author.definition_id, "job_id": author.job_id}
    shared |= {"created_at": now, "changed_at": now, "checked_at": now, "verified_at": now}
    documents = [Document(key=d.key, key_hash=d.key_hash, **d.details(), **shared) for d in drafts]
    db.insert(documents)
    made = _by_keys(author.definition_id, [draft.key_hash for draft in drafts])
    ids = dict(made.values_list("key_hash", "pk"))
    contents = []
    for document, draft in zip(documents, drafts, strict=True):
        document.pk = pk = ids[draft.key_hash]
        contents.append(Content(pk=pk, markdown=draft.markdown, **draft.bulk()))
    db.insert(contents)
    return documents


def _update(author: Author, document: Document, draft: Draft, now: datetime) -> str:
    edited = document.content_hash != draft.content_hash
    moved = document.url != draft.url
    kind = ADDED if document.removed_at else CHANGED if edited or moved else UNCHANGED
    fields = draft.details() | author.labels() | _PRESENT | {"checked_at": now, "verified_at": now}
    content = draft.bulk()
    if edited:
        _keep_version(document, author.job_id, now)
        content["markdown"] = draft.markdown
    if document.text_hash != draft.text_hash:  # The links may have moved.
        content["varying_links"] = {}
    if kind != UNCHANGED:
        fields |= {"changed_at": now, "job_id": author.job_id}
    Document.objects.filter(pk=document.pk).update(**fields)
    Content.objects.filter(pk=document.pk).update(**content)
    document.url, document.title = draft.url, draft.title
    return kind


def _keep_version(document: Document, job_id: int | None, now: datetime) -> None:
    versions = DocumentVersion.objects.filter(document=document)
    versions.create(
        document=document,
        title=document.title,
        markdown=document.content_markdown,
        changed_at=document.changed_at,
        replaced_at=now,
        replaced_by_job=job_id,
    )
    if stale := list(versions.order_by("-pk").values_list("pk", flat=True)[VERSIONS_KEPT:]):
        versions.filter(pk__in=stale).delete()


def _announce(
    changes: Sequence[tuple[str, Document]],
    job_id: int | None,
    to_compare: Mapping[int, str | None],
) -> None:
    """`to_compare` has, by document id, what happened to a text whose lines may be news."""
    if not changes:
        return
    shared = {"job_id": job_id, "nonce": secrets.token_hex(4), "created_at": db.now()}
    rows = [
        Change(
            kind=kind,
            document_id=d.pk,
            definition_id=d.definition_id,
            url=d.url,
            to_compare=to_compare.get(d.pk),
            **shared,
        )
        for kind, d in changes
    ]
    ordered.write(lambda: db.insert(rows))  # So that ids are in commit order.

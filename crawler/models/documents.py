from collections.abc import Iterable
from typing import Any, Self

from django.db import models
from django.db.models import Q

_CURRENT = Q(removed_at=None)


class DocumentQuerySet(models.QuerySet["Document"]):
    def current(self) -> Self:
        """What search and exports show."""
        return self.filter(removed_at=None)

    def count_current(self) -> int:
        """SQLite counts a whole table ten times as fast as the rows that meet a condition."""
        return self.count() - self.filter(removed_at__isnull=False).count()

    def current_among(self, ids: Iterable[int]) -> Self:
        return self.current().filter(pk__in=ids)

    def with_content(self) -> Self:
        return self.select_related("content").defer("content__links")


class Document(models.Model):
    """A page as Markdown. Write it through `crawler.documents.store`."""

    # Not foreign keys: a document outlives its definition and its jobs.
    definition_id = models.CharField(max_length=100)
    job_id = models.BigIntegerField(null=True)
    # A URL, a connector's id or a summary's name.
    key = models.TextField()
    key_hash = models.BigIntegerField()
    url = models.TextField("URL", blank=True)
    title = models.TextField(blank=True)
    # The step that wrote it, which alone may remove it.
    action = models.CharField(max_length=100)
    step = models.CharField(max_length=100)
    source_type = models.CharField(max_length=100, blank=True)
    tags = models.JSONField(default=list)
    metadata = models.JSONField(default=dict)
    # What other steps wrote about it, such as a summary. A recrawl leaves this alone.
    annotations = models.JSONField(default=dict)

    content_hash = models.BigIntegerField()
    text_hash = models.BigIntegerField()
    shape = models.BigIntegerField(default=0)  # See `crawler.policy.traps`.
    created_at = models.DateTimeField()
    changed_at = models.DateTimeField()
    checked_at = models.DateTimeField()

    removed_at = models.DateTimeField(null=True)
    # Gone from its site, but kept current by `keep_removed`.
    gone = models.BooleanField(default=False)
    # Its page is in doubt, and a person is to decide: see `Doubt`.
    held = models.BooleanField(default=False)
    removal_reason = models.TextField(blank=True)

    # What the source said of this version, and how we extracted it.
    etag = models.TextField(blank=True)
    last_modified = models.TextField(blank=True)
    recipe = models.BigIntegerField(default=0)
    # When the page was last fetched whole. None has the next run do so.
    verified_at = models.DateTimeField(null=True)
    # Once nothing links to it: the run that next asks for it, and how many runs lay between.
    recheck_run = models.IntegerField(default=0)
    recheck_gap = models.IntegerField(default=0)

    objects = DocumentQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["definition_id", "key_hash"], name="one_document_a_key")
        ]
        indexes = [
            models.Index(fields=["definition_id", "text_hash"]),
            # None starts with `removed_at`: SQLite would take "is null" for a rare value.
            models.Index(fields=["changed_at"], condition=_CURRENT, name="document_changed"),
            models.Index(fields=["definition_id", "id"], condition=_CURRENT, name="document_site"),
            models.Index(fields=["source_type", "id"], condition=_CURRENT, name="document_source"),
            models.Index(
                fields=["removed_at"],
                condition=Q(removed_at__isnull=False),
                name="document_removed",
            ),
            models.Index(fields=["definition_id"], condition=Q(held=True), name="document_held"),
        ]

    def __str__(self) -> str:
        return self.title or self.key

    @property
    def content_markdown(self) -> str:
        return self.content.markdown

    def as_json(self, *, content: bool = True) -> dict[str, Any]:
        names = ["id", "definition_id", "url", "title", "source_type", "tags", "gone"]
        names += ["created_at", "changed_at", "checked_at", "removed_at", "held", "removal_reason"]
        names += ["content_markdown"] if content else []
        metadata = self.metadata | self.annotations
        return {name: getattr(self, name) for name in names} | {"metadata": metadata}


class Content(models.Model):
    """A document's bulk, apart so that listing, filtering and checking documents never read it."""

    document = models.OneToOneField(Document, models.CASCADE, primary_key=True)
    # One a line. A recrawl goes on from these when the page answers "not modified".
    links = models.TextField(blank=True)
    # Pairs of a line of the Markdown and an id that the page has there. See `extract.Page`.
    # Nullable, so that SQLite could add the column without copying the table.
    anchors = models.JSONField(null=True)
    # The links whose targets differ in each response: by position, the part that stays the same.
    varying_links = models.JSONField(default=dict)
    markdown = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Content of document {self.pk}"


class Doubt(models.Model):
    """What runs have found in place of a document's page. Reading the page again deletes it."""

    class Hold(models.TextChoices):
        SITE = "site"  # The site was not itself. The next run that completes judges afresh.
        PAGE = "page"  # The page has been in doubt for three runs.
        MANY = "many"  # The page is gone, with too many others.

    document = models.OneToOneField(Document, models.CASCADE, primary_key=True)
    # Runs in a row that could not read the page, and the latest of them that found it missing.
    runs = models.IntegerField(default=0)
    missing_runs = models.IntegerField(default=0)
    job_id = models.BigIntegerField(null=True)
    hold = models.CharField(max_length=4, choices=Hold, blank=True)
    # The `Draft` that confirming writes. Without one, confirming removes the document.
    draft = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"Doubt about document {self.pk}"


class DocumentVersion(models.Model):
    """What a document said from `changed_at` until the job `replaced_by_job` changed it."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="versions")
    changed_at = models.DateTimeField()
    replaced_at = models.DateTimeField()
    replaced_by_job = models.BigIntegerField(null=True, db_index=True)
    title = models.TextField(blank=True)
    markdown = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.title} as of {self.changed_at:%Y-%m-%d %H:%M}"


class Change(models.Model):
    """An entry of the change feed. Ids are in commit order."""

    class Kind(models.TextChoices):
        ADDED = "added"
        CHANGED = "changed"
        REMOVED = "removed"

    # Random, so that a cursor from before a restore never matches a reused id.
    nonce = models.CharField(max_length=8)
    kind = models.CharField(max_length=7, choices=Kind)
    document_id = models.BigIntegerField()
    definition_id = models.CharField(max_length=100)
    job_id = models.BigIntegerField(null=True, db_index=True)
    url = models.TextField("URL", blank=True)
    created_at = models.DateTimeField(db_index=True)
    # What happened to the page's text, until `documents.comparing` has stored the lines.
    to_compare = models.CharField(max_length=7, choices=Kind, null=True)  # noqa: DJ001
    # True from then until watches have been told.
    to_announce = models.BooleanField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["id"], condition=Q(to_compare__isnull=False), name="change_to_compare"
            ),
            models.Index(
                fields=["definition_id", "job_id"],
                condition=Q(to_announce=True),
                name="change_to_announce",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.url} {self.kind}"

    @property
    def cursor(self) -> str:
        return f"{self.pk:012d}-{self.nonce}"

    def as_json(self) -> dict[str, Any]:
        names = ["cursor", "kind", "url", "document_id", "definition_id", "job_id", "created_at"]
        return {name: getattr(self, name) for name in names}


class Edit(models.Model):
    """Lines that a change added or removed: one small edit, or all the rest of the change."""

    BETWEEN_HUNKS = "\t"

    change = models.ForeignKey(Change, models.CASCADE, related_name="edits")
    document = models.ForeignKey(Document, models.CASCADE, related_name="edits")
    definition_id = models.CharField(max_length=100)
    # Equal for the same edit on different pages of one run.
    signature = models.BigIntegerField(db_index=True)
    # Unlike the change's, "removed" for a page that is only marked as gone.
    kind = models.CharField(max_length=7, choices=Change.Kind)
    language = models.CharField(max_length=10)
    # What queries look in: `syntax.terms_of` each hunk.
    terms = models.TextField()
    title = models.TextField(blank=True)
    # Such as "60 became 10". Only a small edit has one.
    summary = models.TextField(blank=True)
    hunks = models.JSONField()  # See `documents.hunks.Hunk`.

    def __str__(self) -> str:
        return self.summary or self.title


class Collection(models.Model):
    """What one step of a definition remembers from run to run, even when its jobs are deleted."""

    definition_id = models.CharField(max_length=100)
    step = models.CharField(max_length=100)
    runs = models.IntegerField(default=0)
    keep_removed = models.BooleanField(default=False)
    # The most documents that it has had since a person last removed some.
    peak = models.IntegerField(default=0)
    state = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["definition_id", "step"], name="one_collection_a_step")
        ]

    def __str__(self) -> str:
        return f"{self.definition_id}: {self.step}"

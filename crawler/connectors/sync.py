"""Keeps a step's documents equal to what a connector lists.

A run lists what changed since the last one. When that is due, it then lists every id. A document
that neither listing met has an old `checked_at`, so no checkpoint needs a set of ids. Such
documents are removed only if another listing misses them too, since a deletion in mid-listing
shifts the pages and hides some other item.
"""

import json
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, TypeVar

from django.db.models import QuerySet
from pydantic import BaseModel

from crawler import extract
from crawler.connectors.api import Rejected, may_be_one_item
from crawler.connectors.config import ConnectorConfig
from crawler.connectors.connector import Attachment, Connector, Cursor, Item, ResultPage
from crawler.documents import removals, store
from crawler.hashing import short_hash
from crawler.models import Collection, Document
from crawler.pages import large_pages
from jobs import db
from jobs.actions import Action, Continue, Done, Result, StepFailed
from jobs.db import batches
from jobs.execution import Context
from jobs.models import Job
from jobs.outbound import throttle
from jobs.outbound.client import Client
from jobs.outbound.errors import RequestFailed

ConfigT = TypeVar("ConfigT", bound=ConnectorConfig)
# An item's URL, its text and its metadata.
Read = tuple[str, extract.Page, dict[str, Any]]

COUNTS = ("added", "changed", "unchanged", "removed", "held", "failed_items")
MOST_EMPTY_PAGES = 100
UNLISTED = removals.Finding(
    removals.Evidence.GONE, "Deleted, hidden from this account, or no longer matched by the step"
)


class Position(BaseModel):
    """How far a listing has come."""

    cursor: Cursor = {}
    # The items of the page at `cursor` that are dealt with.
    done: list[str] = []
    # That page cannot be had with its content, so its items are fetched one by one.
    ids_only: bool = False
    pages: int = 0
    empty_pages: int = 0
    # The hash of an earlier page. Meeting it again means that the listing goes in circles.
    landmark: int = 0


class Run(BaseModel):
    """The checkpoint."""

    scope: int
    started: datetime
    since: datetime | None
    lists_all: bool
    phase: Literal["changes", "all ids", "second look", "removals", "end"] = "changes"
    position: Position = Position()
    restarted: bool = False
    failed: list[str] = []
    hold: bool = False
    removed_up_to: int = 0


class SyncAction(Action[ConfigT]):
    def connect(self, config: ConfigT, client: Client) -> Connector:
        raise NotImplementedError

    def run(self, context: Context[ConfigT]) -> Result:
        client = context.client(throttle.Limits(context.config.rate_limit.total_seconds()))
        return Sync(context, self.connect(context.config, client)).slice()

    def retry(self, step: Job, item: int | None = None) -> bool:
        """The step goes on from its checkpoint, with all the patience of a new run."""
        if step.checkpoint:
            step.change(checkpoint=step.checkpoint | {"restarted": False})
        return False


class Sync:
    def __init__(self, context: Context[Any], connector: Connector) -> None:
        self.context, self.connector = context, connector
        self.config: ConnectorConfig = context.config
        step = context.step
        self.author = store.Author.of(step, step.action, [*context.tags, *self.config.tags])
        self.owner: dict[str, Any] = {"definition_id": step.definition_id, "step": step.name}
        self.recipe = short_hash(f"{extract.VERSION} {connector.recipe}")
        alike = [other for other in context.job.snapshot["steps"] if other["action"] == step.action]
        self.steps = [other["name"] for other in alike]
        self.earlier = self.steps[: self.steps.index(step.name)]
        decisive = [connector.site, connector.query, self.author.tags, self.config.keep_removed]
        decisive.append(self.config.attachments)
        # What an earlier step no longer reads may now fall to this one.
        decisive += [
            json.dumps(other["config"], sort_keys=True) for other in alike[: len(self.earlier)]
        ]
        scope = short_hash(repr([self.recipe, *decisive]))
        if context.checkpoint.get("scope") == scope:
            self.run = Run.model_validate(context.checkpoint)
        else:
            self._begin(scope)

    def slice(self) -> Result:
        while self.run.phase != "end":
            if self.run.phase == "removals":
                self._remove_batch()
            else:
                self._read_page()
            if self.context.should_yield:
                return Continue(self.run.model_dump(mode="json"))
        return self._end()

    def _begin(self, scope: int) -> None:
        with self.context.commit():
            collection = Collection.objects.get_or_create(**self.owner)[0]
            # What was learnt under another query or extractor says nothing about this one.
            state = collection.state if collection.state.get("scope") == scope else {}
            state = {} if self.context.job.full else state
            collection.state, collection.keep_removed = state, self.config.keep_removed
            collection.save()
            if state and datetime.fromisoformat(state["watermark"]) > db.now():
                # The clock was ahead in the last run, which would hide edits and deletions.
                state = {}
                ahead = self._ours().filter(checked_at__gt=db.now(), gone=False, held=False)
                store.touch(self.author, list(ahead.values_list("pk", flat=True)))
            now = db.now()
            age = now - datetime.fromisoformat(state["listed_all"]) if state else None
            due = age is None or age >= self.config.list_all_every
            self.run = Run(scope=scope, started=now, since=state.get("watermark"), lists_all=due)
            self._save(dict.fromkeys(COUNTS, 0))

    def _read_page(self) -> None:
        position = self.run.position
        if not position.pages and not position.done and self.run.phase == "changes":
            self.connector.check_sign_in()
        page = self._list()
        items = {self._key(item): item for item in page.items if item.id not in position.done}
        known = store.find(self.author.definition_id, items)
        drafts, same, failures = [], [], 0
        whole, done_before = True, len(position.done)
        for key, item in items.items():
            document = known.get(key)
            if self._is_an_earlier_steps(document, item):
                continue
            if self._is_fresh(document, item) or item.id in self.run.failed:
                same.append(document)
                continue
            if len(position.done) > done_before and self.context.should_yield:
                whole = False
                break
            try:
                drafts += self._drafts(key, item)
            except extract.Unreadable as error:
                self.context.log.error(f"Could not read item {item}: {error}")
                self.run.failed = [*self.run.failed[-999:], item.id]
                same.append(document)  # It is still there, so its last text stays.
                failures += 1
            position.done.append(item.id)
        ended = whole and page.next is None
        if ended:
            self.connector.check_sign_in()  # A listing made as an anonymous visitor proves nothing.
        met = [d for d in same if d and not d.removed_at and d.checked_at < self.run.started]
        with self.context.commit():
            # A step that is no longer there, and wrote what this one lists, has been renamed.
            store.inherit(
                self.author, {d.step for d in known.values() if not d.removed_at} - {*self.steps}
            )
            counts = Counter(store.write(self.author, drafts).values())
            store.touch(self.author, [document.pk for document in met])
            if whole and not ended:
                self._turn_page(page)
            self._save(counts + Counter(unchanged=len(met), failed_items=failures))
        if ended:
            self._next_phase()  # Outside a transaction, as it looks at every document.
            with self.context.commit():
                self._save({})

    def _list(self) -> ResultPage:
        run, position = self.run, self.run.position
        since = run.since if run.phase == "changes" else None
        content = run.phase == "changes" and not position.ids_only
        try:
            return self.connector.result_page(position.cursor, since, content=content)
        except (Rejected, RequestFailed) as error:
            if content and may_be_one_item(error):
                position.ids_only = True
                return self._list()
            refused = isinstance(error, Rejected) and error.status == 400
            if not refused or not position.cursor or run.restarted:
                raise
            self.context.log.warn(f"Listing again, as the cursor may have expired: {error}")
            run.restarted = True
            return ResultPage([], next={})  # The first page comes next.

    def _key(self, item: Item) -> str:
        """By id, which stays the same when an item moves."""
        return f"{self.author.action}:{self.connector.site.partition('://')[2]}:{item.id}"

    def _is_fresh(self, document: Document | None, item: Item) -> bool:
        if document is None or document.removed_at:
            return False
        if self.context.job.full and document.checked_at < self.run.started:
            return False
        return (document.etag, document.recipe) == (item.stamp, self.recipe)

    def _is_an_earlier_steps(self, document: Document | None, item: Item) -> bool:
        """Of two steps that would write an item differently, the first has its way."""
        if document is None or document.removed_at or document.step not in self.earlier:
            return False
        return document.etag == item.stamp and document.recipe != self.recipe

    def _drafts(self, key: str, item: Item) -> list[store.Draft]:
        try:
            read = self._attachment(item.attachment) if item.attachment else self._article(item)
        except (Rejected, RequestFailed) as error:
            if not may_be_one_item(error):
                raise
            # In an outage, this fails the step.
            self.connector.result_page({}, None, content=False)
            raise extract.Unreadable(str(error)) from None
        if read is None:
            return []
        url, page, fields = read
        metadata = {name: value for name, value in fields.items() if value}
        texts = url, page.title, page.markdown
        draft = store.Draft(key, *texts, metadata, etag=item.stamp, recipe=self.recipe)
        draft.anchors = page.anchors
        return [draft]

    def _article(self, item: Item) -> Read | None:
        if not (article := self.connector.read(item)):
            return None
        html = f"<html><body>{article.html}</body></html>".encode()
        page = extract.extract(
            html, article.url, "text/html; charset=utf-8", content_selector="body"
        )
        page.title = article.title
        return article.url, page, article.metadata

    def _attachment(self, file: Attachment) -> Read | None:
        body = self.connector.api.download(file.download_url)
        try:
            with large_pages.room_for(len(body)):
                page = extract.extract(body, file.url, file.media_type, name=file.name)
        except (extract.NotADocument, extract.NoText) as reason:
            self.context.log.info(f"Skipped {file.name}: {reason}")
            return None
        if page.metadata["content_type"] == "text/html" and "htm" not in file.media_type:
            raise extract.Unreadable("The service sent a web page in place of the file")
        page.title = page.title or file.name
        # The service's facts count for more than what the file says of itself.
        fields = page.metadata | {"file_name": file.name} | file.metadata
        return (file.url, page, fields) if page.markdown else None

    def _turn_page(self, page: ResultPage) -> None:
        position = self.run.position
        if not page.next:
            self.run.position = Position()
            return
        mark = short_hash(" ".join(item.id for item in page.items)) if page.items else 0
        position.empty_pages = 0 if mark else position.empty_pages + 1
        if (mark and mark == position.landmark) or position.empty_pages > MOST_EMPTY_PAGES:
            raise StepFailed(f"The listing from {self.connector.api.host} repeats and never ends")
        position.cursor, position.done, position.pages = page.next, [], position.pages + 1
        position.ids_only = False
        if position.pages.bit_count() == 1:  # Moving it ever more rarely catches any circle.
            position.landmark = mark

    def _next_phase(self) -> None:
        run = self.run
        run.position = Position()
        if run.phase == "changes" and run.since:
            run.phase = "all ids" if run.lists_all else "end"
        elif not self._missing().exists():
            run.phase = "end"
        elif run.phase != "second look":
            run.phase = "second look"
        else:
            ids = set(self._missing().filter(gone=False).values_list("pk", flat=True))
            run.hold = removals.is_too_many(self.author, ids, run.started)
            run.phase = "removals"

    def _ours(self) -> QuerySet[Document]:
        return Document.objects.current().filter(**self.owner, action=self.author.action)

    def _missing(self) -> QuerySet[Document]:
        missing = self._ours().filter(checked_at__lt=self.run.started)
        return missing.filter(gone=False) if self.config.keep_removed or self.run.hold else missing

    def _remove_batch(self) -> None:
        run = self.run
        left = self._missing().filter(pk__gt=run.removed_up_to).order_by("pk")
        ids = list(left.values_list("pk", flat=True)[: removals.BATCH])
        with batches.turn(), self.context.commit():
            findings, job_id = dict.fromkeys(ids, UNLISTED), self.context.job.pk
            counts = removals.apply(
                findings, job_id, too_many=run.hold, keep=self.config.keep_removed
            )
            run.removed_up_to = max(ids, default=0)
            if not ids:
                run.phase = "end"
            self._save(counts)

    def _save(self, counts: Mapping[str, int]) -> None:
        progress = self.context.step.progress
        self.context.save_checkpoint(self.run.model_dump(mode="json"))
        self.context.report(**{name: progress.get(name, 0) + n for name, n in counts.items()})

    def _end(self) -> Done:
        run, progress = self.run, self.context.step.progress
        with self.context.commit():
            collection = Collection.objects.get_or_create(**self.owner)[0]
            started = run.started.isoformat()
            listed_all = started if run.lists_all else collection.state.get("listed_all")
            if listed_all:
                collection.state = {
                    "scope": run.scope,
                    "watermark": started,
                    "listed_all": listed_all,
                }
            collection.runs += 1
            collection.save(update_fields=["state", "runs"])
        total = self._ours().filter(gone=False, held=False).count()
        notes = []
        if progress["held"]:
            notes.append(
                f"{progress['held']:,} documents are no longer listed. As more than half went "
                "missing, they stay until someone confirms their removal"
            )
        elif not total:
            beyond = ", beyond what earlier steps read" if self.earlier else ""
            notes.append(
                f"Nothing that this account can see matches {self.connector.query}{beyond}"
            )
        for note in notes:
            self.context.log.warn(note)
        unchanged = max(total - progress["added"] - progress["changed"], 0)
        return Done({"unchanged": unchanged} | ({"notes": notes} if notes else {}))

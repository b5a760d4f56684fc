"""Keeps a vector for each passage, when `[llm] embedding_model` names a model."""

import logging
import time
from collections import Counter
from collections.abc import Iterator

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef

from crawler.documents import feed
from crawler.hashing import short_hash
from crawler.models import Document, Embedding
from crawler.search import meaning, passages
from crawler.search.text import readable
from jobs.db import batches
from jobs.models import State
from jobs.outbound.client import Client
from jobs.outbound.errors import RequestFailed
from jobs.outbound.throttle import Limits
from jobs.processes import heartbeat
from jobs.queue import messages

logger = logging.getLogger(__name__)

BATCH = 32
REQUEST_SECONDS = 60
SLICE_SECONDS = 5
REST_SECONDS = 30
MOST_FAILURES = 3
SHORTEST_CUT = 200
# How servers refuse a text that is longer than the model's window. llama.cpp answers 500.
TOO_LONG = (400, 413, 422, 500)
_TASK = "crawler.enrich.embeddings.work"
_STATE = "embeddings"


def keep_queued() -> None:
    """A chore."""
    if settings.QUAERO.llm.embedding_model:
        state = State.objects.filter(name=_STATE).values_list("value", flat=True).first() or {}
        if state.get("done") != _target() and state.get("rest_until", 0) < time.time():
            messages.enqueue(_TASK, name=_TASK, priority=0)


def work() -> None:
    """A slice of the work, so that any job that is waiting gets the worker next."""
    state = State.objects.filter(name=_STATE).values_list("value", flat=True).first() or {}
    if not settings.QUAERO.llm.embedding_model or state.get("rest_until", 0) > time.time():
        return
    target, until = _target(), time.monotonic() + SLICE_SECONDS
    try:
        for _ in update(Counter()):
            if time.monotonic() > until or heartbeat.stopping():
                messages.enqueue(_TASK, name=_TASK, priority=0)
                return
        state = {"done": target}
    except RequestFailed as error:
        logger.warning("Passages are waiting for their vectors: %s", error)
        state = {"rest_until": time.time() + REST_SECONDS}
    State.objects.update_or_create(name=_STATE, defaults={"value": state})


def update(counts: Counter[str]) -> Iterator[None]:
    """Brings every document up to date, and yields between requests. Raises `RequestFailed`."""
    done = Embedding.objects.filter(
        document=OuterRef("pk"), model=meaning.model_id(), content_hash=OuterRef("content_hash")
    )
    waiting = Document.objects.current().exclude(Exists(done)).with_content()
    failures: list[RequestFailed] = []
    for batch in batches.by_id(waiting, 5):
        for document in batch:
            try:
                yield from _embed_document(document, counts)
            except RequestFailed as error:  # One document must not hold up the others.
                failures.append(error)
                if len(failures) >= MOST_FAILURES:
                    raise
            yield
    if failures:
        raise failures[0]


def _target() -> str:
    """What the vectors are up to date with, once no document is waiting."""
    return f"{meaning.model_id()} {feed.head()}"


def _embed_document(document: Document, counts: Counter[str]) -> Iterator[None]:
    model, texts, rows = meaning.model_id(), {}, []
    for line, text in _inputs(document):
        texts[key := short_hash(f"{model} {text}")] = text
        rows.append(Embedding(document=document, model=model, line=line, input_hash=key))
    vectors = {}
    for keys in batches.batched(texts, 500):
        known = Embedding.objects.filter(input_hash__in=keys)
        vectors.update(dict(known.values_list("input_hash", "vector")))
    for keys in batches.batched([key for key in texts if key not in vectors], BATCH):
        new = dict(zip(keys, _embed([texts[key] for key in keys]), strict=True))
        vectors.update(new)
        counts["passages"] += len(new)
        if len(vectors) < len(texts):  # Kept, in case the slice ends or the server fails.
            shared = {"document": document, "model": model, "line": 0}
            _save(document, [Embedding(input_hash=k, vector=new[k], **shared) for k in new])
            yield
    for row in rows:
        row.content_hash, row.vector = document.content_hash, vectors[row.input_hash]
    _save(document, rows, replace=True)
    counts["documents"] += 1


@transaction.atomic
def _save(document: Document, rows: list[Embedding], *, replace: bool = False) -> None:
    if Document.objects.filter(pk=document.pk).select_for_update().exists():
        if replace:
            Embedding.objects.filter(document=document).delete()
        Embedding.objects.bulk_create(rows, batch_size=100)


def _inputs(document: Document) -> Iterator[tuple[float, str]]:
    """The line of each passage, and its text with what it lies under."""
    markdown, line, done = document.content_markdown, 0, 0
    for passage in passages.cut(markdown, document.content.anchors):
        line, done = line + markdown.count("\n", done, passage.start), passage.start
        begins, ends = markdown.rfind("\n", 0, done) + 1, markdown.find("\n", done)
        along = (done - begins) / max((ends if ends >= 0 else len(markdown)) - begins, 1)
        above = [heading.text for heading in passage.headings if heading.start < passage.start]
        text = readable(markdown[passage.start : passage.end][: 2 * passages.SIZE])
        yield (
            line + along,
            "\n".join([*dict.fromkeys([document.title, *above]), text])[: passages.SIZE],
        )
    if not markdown.strip():
        yield 0, str(document)


def _embed(texts: list[str]) -> list[bytes]:
    response = Client(limits=Limits(delay=0)).send(meaning.request_for(texts, REQUEST_SECONDS))
    if response.status in TOO_LONG:
        if len(texts) > 1:
            return _embed(texts[: len(texts) // 2]) + _embed(texts[len(texts) // 2 :])
        if len(texts[0]) > SHORTEST_CUT:
            return _embed([texts[0][: len(texts[0]) // 2]])
    return meaning.vectors_in(response, len(texts))

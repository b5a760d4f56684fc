"""Turns a step's keys into the documents that it works on."""

from functools import reduce
from operator import or_
from typing import Any

from crawler.enrich.config import Selection
from crawler.models import Document
from crawler.models.documents import DocumentQuerySet
from crawler.search import syntax
from crawler.search.filters import Filters
from crawler.search.lookup import Lookup
from jobs import actions
from jobs.models import Job

# Steps that neither store nor choose documents, and so say nothing of what a later one is for.
UPKEEP = ("cleanup", "reindex", "database_maintenance")
# Their ids are the parameters of a statement, of which SQLite takes 32,766.
MOST_MATCHES = 10_000


def select(step: Job, config: Selection, notes: list[str]) -> DocumentQuerySet:
    """In order of id, which writing to them does not disturb."""
    documents = _filters(config).current()
    earlier = list(Job.objects.filter(parent=step.parent_id, pk__lt=step.pk).order_by("pk"))
    if config.from_step:
        documents &= _results_of(next(other for other in earlier if other.name == config.from_step))
    elif (telling := [s for s in earlier if s.action not in UPKEEP]) and not _chooses(config):
        # In a pipeline, sending every other site to the model too would be a costly surprise.
        oldest, *rest = telling
        sources = [oldest, *(other for other in rest if not _only_narrows(other))]
        documents &= reduce(or_, map(_results_of, sources))
    if config.document_ids is not None:
        documents = documents.filter(pk__in=config.document_ids)
    elif not config.from_step:
        documents = documents.exclude(action="summarize")
    documents = documents.exclude(definition_id=step.definition_id, step=step.name)
    if config.query:
        documents = documents.filter(pk__in=_matches(config.query, documents, notes))
    documents = documents.order_by("pk")
    if config.offset:
        first = list(documents.values_list("pk", flat=True)[config.offset :][:1])
        documents = documents.filter(pk__gte=first[0]) if first else documents.none()
    return documents


def _filters(config: Selection) -> Filters:
    return Filters(
        definition_id=config.filter_definition or "",
        tag=",".join(config.filter_tags),
        source_type=config.filter_source_type,
    )


def _chooses(config: Selection) -> bool:
    return config.document_ids is not None or bool(config.query) or _filters(config) != Filters()


def _config_of(step: Job) -> Any:
    return actions.get(step.action).config_model.model_validate(step.snapshot["config"])


def _passes_on(config: Any) -> bool:
    """Whether its results are the documents that it read, not ones that it wrote."""
    return isinstance(config, Selection) and not getattr(config, "combine", False)


def _only_narrows(step: Job) -> bool:
    """Such a step adds nothing to those before it, and would double the size of the query."""
    config = _config_of(step)
    return _passes_on(config) and bool(config.from_step or not _chooses(config))


def _results_of(step: Job) -> DocumentQuerySet:
    config = _config_of(step)
    if step.action == "run_definition":
        return Document.objects.filter(definition_id=config.definition)
    if _passes_on(config):
        chosen, reached = select(step, config, []), step.checkpoint.get("after", 0)
        # Where `max_documents` stopped it depends on what it skipped, which only it knew.
        return chosen.filter(pk__lte=reached) if config.max_documents else chosen
    return Document.objects.filter(definition_id=step.definition_id, step=step.name)


def _matches(text: str, within: DocumentQuerySet, notes: list[str]) -> list[int]:
    query = syntax.parse(text)
    ids = sorted(Lookup(Filters(source_type=query.source_type).apply(within)).matching(query))
    if len(ids) > MOST_MATCHES:
        notes.append(f"The query matches too many documents; only {MOST_MATCHES:,} were taken")
    return ids[-MOST_MATCHES:]

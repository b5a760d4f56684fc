"""Turns a step's keys into the documents that it works on."""

from django.db.models import Q, QuerySet

from crawler.documents import ranking, syntax
from crawler.documents.queries import Filters
from crawler.documents.summaries.config import Selection
from crawler.models import Document
from crawler.models.documents import DocumentQuerySet
from jobs import actions
from jobs.models import Job


def select(step: Job, config: Selection, notes: list[str]) -> QuerySet[Document]:
    """In order of id, which writing to them does not disturb."""
    filters = Filters(
        definition_id=config.filter_definition or "",
        tag=",".join(config.filter_tags),
        source_type=config.filter_source_type,
    )
    documents = filters.current()
    earlier = Job.objects.filter(parent=step.parent_id, pk__lt=step.pk)
    chosen = config.document_ids is not None or config.query or filters != Filters()
    if config.from_step:
        documents = documents.filter(_results_of(earlier.get(name=config.from_step)))
    elif not chosen and earlier:
        # In a pipeline, sending every other site to the model too would be a costly surprise.
        documents = documents.filter(Q(*map(_results_of, earlier), _connector=Q.OR))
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


def _results_of(step: Job) -> Q:
    config = actions.get(step.action).config_model.model_validate(step.snapshot["config"])
    if step.action == "run_definition":
        return Q(definition_id=config.definition)
    if isinstance(config, Selection) and not getattr(config, "combine", False):
        return Q(pk__in=select(step, config, []).order_by().values("pk"))
    return Q(definition_id=step.definition_id, step=step.name)


def _matches(text: str, within: DocumentQuerySet, notes: list[str]) -> list[int]:
    query = syntax.parse(text)
    if not query.groups:
        return []
    ids, capped = ranking.rank(query, Filters(source_type=query.source_type).apply(within))
    if capped:
        notes.append(f"The query matches too many documents; only {len(ids):,} were taken")
    return ids

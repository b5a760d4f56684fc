"""One summary of many documents: of each group that fits the window, then of those summaries."""

from crawler.documents import store
from crawler.enrich import selection, summarizers
from crawler.enrich.annotating import NO_DOCUMENTS, fingerprint
from crawler.enrich.chat import NoSummary
from crawler.enrich.config import SummarizeConfig
from crawler.enrich.summarizers import Extractive, Model
from crawler.enrich.words import Prose, count_words
from crawler.models import Document
from crawler.models.documents import DocumentQuerySet
from jobs.actions import Continue, Done, Result, StepFailed
from jobs.execution import Context

MOST_DOCUMENTS = 2000
SHARE = 1500  # The bytes of the window that each document should have.
SOURCES_LISTED = 100


def combine(context: Context[SummarizeConfig]) -> Result:
    """Asks for one summary a slice. The checkpoint holds what is left to read and to merge."""
    config, state = context.config, context.checkpoint
    summarizer = summarizers.choose(context)
    if not state:
        return _begin(context, summarizer)
    size = min(max(config.room // SHARE, 2), 50)
    ids, read, summaries = state["ids"], state["read"], state["summaries"]
    if read < len(ids):
        documents = _documents(ids[read : read + size]).with_content().iterator(1)
        parts = [(d.title, d.content_markdown[: config.room]) for d in documents]
        read += size
    elif len(summaries) > 1:
        parts, summaries = [("", text) for text in summaries[:size]], summaries[size:]
    elif summaries:
        return _save(context, summarizer, summaries[0])
    else:
        return _withdraw(context, "The documents have no text")
    parts = [(title, text.strip() or title) for title, text in parts if _counts(text, config)]
    try:
        fresh = [summarizer.summarize(parts).text] if parts else []
    except NoSummary as error:
        raise StepFailed(str(error)) from None
    return Continue(state | summarizer.state() | {"read": read, "summaries": summaries + fresh})


def _counts(text: str, config: SummarizeConfig) -> bool:
    return bool(text.strip()) or not config.skip_empty_content


def _begin(context: Context[SummarizeConfig], summarizer: Extractive | Model) -> Result:
    config = context.config
    notes: list[str] = []
    chosen = selection.select(context.step, config, notes).order_by("-changed_at", "-pk")
    most = min(config.max_documents or MOST_DOCUMENTS + 1, MOST_DOCUMENTS + 1)
    versions = sorted(chosen.values_list("pk", "content_hash")[:most])
    if not versions:
        return _withdraw(context, NO_DOCUMENTS)
    if len(versions) > MOST_DOCUMENTS:
        raise StepFailed(
            f"A combined summary covers at most {MOST_DOCUMENTS:,} documents; "
            "choose fewer, or set max_documents"
        )
    mark = fingerprint(versions, summarizer.recipe, _title(context))
    old = _stored(context)
    reusable = old and config.skip_with_summary and not old.removed_at
    if old and reusable and old.metadata.get("summary_of") == mark:
        with context.commit():
            store.touch(_author(context), [old.pk])
        return Done({"summaries_kept": 1, "summary_document_id": str(old.pk), "notes": notes})
    ids = [pk for pk, _ in versions]
    return Continue({"ids": ids, "read": 0, "summaries": [], "mark": mark, "notes": notes})


def _save(
    context: Context[SummarizeConfig], summarizer: Extractive | Model, summary: str
) -> Result:
    config, state = context.config, context.checkpoint
    ids = state["ids"]
    sources = [f"- <{d.url}>" for d in _documents(ids[:SOURCES_LISTED]) if d.url]
    if len(ids) > SOURCES_LISTED:
        sources.append(f"- and {len(ids) - SOURCES_LISTED:,} more")
    markdown = "\n".join([summary, "", summarizer.credit, "", "## Sources", "", *sources, ""])
    metadata = {"summary": summary, "summary_of": state["mark"], "source_ids": ids}
    metadata |= summarizer.labels
    if config.include_keywords:
        metadata["keywords"] = Prose(summary).keywords(config.top_n, config.min_word_length)
    if config.include_word_count:
        metadata["word_count"] = count_words(summary)
    draft = store.Draft(_key(context), "", _title(context), markdown, metadata)
    with context.commit():
        store.write(_author(context), [draft])
    saved = store.find(context.step.definition_id, [draft.key])[draft.key]
    context.log.info(f"Saved the summary of {len(ids):,} documents as document {saved.pk}")
    # The id is text, because a job adds up its steps' numbers.
    progress = {"combined_documents": len(ids), "summary_document_id": str(saved.pk)}
    return Done(progress | {"notes": state["notes"]})


def _withdraw(context: Context[SummarizeConfig], note: str) -> Result:
    """With nothing to summarize, the last summary would go on telling what is no longer there."""
    if (old := _stored(context)) and not old.removed_at:
        with context.commit():
            store.remove([old.pk], "Nothing is left of what it summarized", context.job.pk)
        note += ", so the last combined summary was removed"
    return Done({"notes": [note]})


def _stored(context: Context[SummarizeConfig]) -> Document | None:
    return store.find(context.step.definition_id, [_key(context)]).get(_key(context))


def _documents(ids: list[int]) -> DocumentQuerySet:
    return Document.objects.current_among(ids).order_by("pk")


def _key(context: Context[SummarizeConfig]) -> str:
    return f"summary:{context.step.name}"


def _title(context: Context[SummarizeConfig]) -> str:
    return context.config.title or context.job.snapshot["name"]


def _author(context: Context[SummarizeConfig]) -> store.Author:
    return store.Author.of(context.step, "summary", [*context.tags, *context.config.tags])

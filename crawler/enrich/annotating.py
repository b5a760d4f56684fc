"""Passes over the chosen documents, writing on each. Every commit records how far it got."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from crawler.documents import store
from crawler.enrich import selection, summarizers, words
from crawler.enrich.chat import NoSummary
from crawler.enrich.config import KeywordsConfig, Selection, SummarizeConfig
from crawler.hashing import short_hash
from crawler.models import Content, Document
from crawler.search.text import plain_text
from jobs import db
from jobs.actions import Continue, Done, Result, StepFailed
from jobs.db import batches
from jobs.execution import Context

COMMIT_SECONDS = 0.3
IDS_AT_ONCE = 20_000
# Failures in a row that put the model in doubt: while no summary has worked, and once one has.
PATIENCE_AT_FIRST, PATIENCE = 5, 50
NO_DOCUMENTS = "No documents matched"


class Pass:
    # The count of documents that were worked on, which `max_documents` limits.
    worked = ""
    chosen: QuerySet[Document]

    def __init__(self, context: Context[Any]) -> None:
        self.context = context
        self.config: Selection = context.config
        self.after: int = context.checkpoint.get("after", 0)
        self.counts: Counter[str] = Counter(context.checkpoint.get("counts", {}))
        self.written: dict[int, dict[str, Any]] = {}

    def visit(self, document: Document) -> str:
        """Returns the name of the count that the document adds to."""
        raise NotImplementedError

    def is_worth_a_commit(self, since: float) -> bool:
        return time.monotonic() - since > COMMIT_SECONDS

    def run(self) -> Result:
        notes: list[str] = []
        self.chosen = selection.select(self.context.step, self.config, notes)
        committed = time.monotonic()
        for document in self.remaining(self.chosen):
            if 0 < self.config.max_documents <= self.counts[self.worked]:
                return self.finish([*notes, "Stopped at max_documents"])
            self.counts[self.visit(document)] += 1
            self.after = document.pk
            if self.context.should_yield:
                self.commit()
                return Continue(self.context.checkpoint)
            if self.is_worth_a_commit(committed):
                self.commit()
                committed = time.monotonic()
        return self.finish(notes if self.counts else [NO_DOCUMENTS])

    def remaining(self, documents: QuerySet[Document]) -> Iterator[Document]:
        # Many ids at a time, since the database filters and sorts them all for each listing.
        ids, size = documents.values_list("pk", flat=True), self.config.batch_size
        while listed := list(ids.filter(pk__gt=self.after)[:IDS_AT_ONCE]):
            for batch in batches.batched(listed, size):
                yield from Document.objects.current().filter(pk__in=batch).order_by("pk")
            self.after = listed[-1]

    def finish(self, notes: list[str]) -> Result:
        self.commit()
        return Done({"notes": notes})

    def state(self) -> dict[str, Any]:
        return {"after": self.after, "counts": dict(self.counts)}

    def commit(self) -> None:
        with self.context.commit():
            # Read afresh, as another job may have written on them meanwhile.
            for document in store.locked(Document.objects.filter(pk__in=self.written)):
                store.annotate(document, self.written[document.pk])
            self.context.save_checkpoint(self.state())
            self.context.report(**self.counts)
        self.written = {}

    def read(self, document: Document) -> str:
        rows = Content.objects.filter(pk=document.pk).values_list("markdown", flat=True)
        text = (rows.first() or "").strip()
        return text if self.config.skip_empty_content else text or document.title


class Scan(Pass):
    worked = "scanned"

    def visit(self, document: Document) -> str:
        for name in ("summary", "keywords"):
            self.counts[f"{'with' if name in document.annotations else 'without'}_{name}"] += 1
        return self.worked


class Keywords(Pass):
    worked = "keywords_extracted"
    config: KeywordsConfig

    def visit(self, document: Document) -> str:
        config, known = self.config, document.annotations
        mark = fingerprint(document.content_hash, config.top_n, config.min_word_length)
        if known.get("keywords_of") == mark or (config.skip_with_keywords and "keywords" in known):
            return "keywords_kept"
        if not (text := self.read(document)):
            return "empty_documents"
        self.written[document.pk] = _keywords(document, text, config)
        return self.worked


class Summaries(Pass):
    worked = "summarized"
    config: SummarizeConfig

    def __init__(self, context: Context[SummarizeConfig]) -> None:
        super().__init__(context)
        self.summarizer = summarizers.choose(context)
        self.streak: int = context.checkpoint.get("streak", 0)
        self.last_failure: str = context.checkpoint.get("last_failure", "")
        self.asked = False

    def mark(self, document: Document) -> str:
        extras = (
            self.config.include_keywords and self.config.top_n,
            self.config.include_word_count,
        )
        return fingerprint(document.content_hash, self.summarizer.recipe, *extras)

    def is_current(self, document: Document) -> bool:
        return bool(document.annotations.get("summary_of") == self.mark(document))

    def visit(self, document: Document) -> str:
        config = self.config
        if config.skip_with_summary and self.is_current(document):
            return "summaries_kept"
        if not (text := self.read(document)):
            return "empty_documents"
        self.asked = isinstance(self.summarizer, summarizers.Model)
        try:
            summary = self.summarizer.summarize([(document.title, text)])
        except NoSummary as error:
            return self.fail(document, str(error))
        self.streak = 0
        values: dict[str, Any] = {"summary": summary.text, "summary_of": self.mark(document)}
        values["summary_coverage"] = summary.coverage
        if summary.coverage < 1:
            self.counts["summarized_in_part"] += 1
        values |= {"last_summarized": db.now().isoformat()} | self.summarizer.labels
        if config.include_keywords and not (
            config.skip_with_keywords and "keywords" in document.annotations
        ):
            values |= _keywords(document, text, config)
        count = {"word_count": words.count_words(plain_text(text))}
        self.written[document.pk] = values | (count if config.include_word_count else {})
        return self.worked

    def fail(self, document: Document, reason: str) -> str:
        self.context.log.warn(f"No summary of document {document.pk} ({document.url}): {reason}")
        self.streak, self.last_failure = self.streak + 1, reason
        patience = PATIENCE if self.is_proven() else PATIENCE_AT_FIRST
        if self.config.on_error == "fail" or (
            self.streak % patience == 0 and not self.still_works()
        ):
            self.counts["failed_items"] += 1
            self.commit()
            raise StepFailed(f"Stopped at document {document.pk}. {reason}")
        return "failed_items"

    def still_works(self) -> bool:
        """Tells bad documents from a bad model: tries one that it has managed, or the newest."""
        newest_first = self.chosen.reverse()
        summarized = newest_first.filter(annotations__has_key="summary_of").iterator()
        sample = next(filter(self.is_current, summarized), None) or newest_first.first()
        try:
            return bool(sample and self.summarizer.summarize([(sample.title, self.read(sample))]))
        except NoSummary:
            return False

    def is_proven(self) -> bool:
        """Whether this model and prompt have written a summary, in this run or an earlier one."""
        return bool(self.counts[self.worked] or self.counts["summaries_kept"])

    def is_worth_a_commit(self, since: float) -> bool:
        # A model's reply may have cost money, so a crash should lose at most one.
        return self.asked or super().is_worth_a_commit(since)

    def commit(self) -> None:
        super().commit()
        self.asked = False

    def state(self) -> dict[str, Any]:
        failures = {"streak": self.streak, "last_failure": self.last_failure}
        return super().state() | failures | self.summarizer.state()

    def finish(self, notes: list[str]) -> Result:
        if failed := self.counts["failed_items"]:
            notes.append(f"{failed:,} of the documents got no summary; the log says why")
        if in_part := self.counts["summarized_in_part"]:
            notes.append(
                f"The model read only the start of {in_part:,} of the documents; summary_coverage "
                "says how much. Raise context_window if the model can take more"
            )
        if self.counts[self.worked] and isinstance(self.summarizer, summarizers.Extractive):
            notes.append("The summaries are extractive, as no model is set under [llm]")
        done = super().finish(notes)
        if failed and not self.is_proven():
            raise StepFailed(f"No summary could be written. {self.last_failure}")
        return done


def fingerprint(*parts: object) -> str:
    """Stands for a text and how it was worked on, so that the same work is not done twice."""
    return f"{short_hash(repr(parts)) % 2**64:016x}"


def _keywords(document: Document, text: str, config: KeywordsConfig) -> dict[str, Any]:
    return {
        "keywords": words.Prose(text).keywords(config.top_n, config.min_word_length),
        "keywords_of": fingerprint(document.content_hash, config.top_n, config.min_word_length),
        "last_keyword_extraction": db.now().isoformat(),
    }

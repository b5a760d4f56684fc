"""The `reindex` action: rebuilds search from the documents, while search goes on working."""

from crawler.models import Document
from crawler.search import index
from crawler.search.text import plain_text
from jobs.actions import Action, Continue, Done, Result
from jobs.db import batches
from jobs.definitions.options import Options
from jobs.execution import Context

BATCH = 50


class ReindexConfig(Options):
    dry_run: bool = False
    """Only count the documents."""


class Reindex(Action[ReindexConfig]):
    config_model = ReindexConfig

    def run(self, context: Context[ReindexConfig]) -> Result:
        documents = Document.objects.current()
        if context.config.dry_run:
            return Done({"documents_to_reindex": documents.count(), "dry_run": True})
        while not context.should_yield:
            with batches.turn(), context.commit():
                # By id alone, or SQLite sorts every current document again for each batch.
                left = Document.objects.filter(pk__gt=context.checkpoint.get("after", 0))
                # Locked before their text is read, so that a crawl's newer text is never undone.
                ids = list(
                    left.order_by("pk").select_for_update().values_list("pk", flat=True)[:BATCH]
                )
                index.drop(ids)
                total = context.step.progress.get("documents_reindexed", 0)
                for document in documents.filter(pk__in=ids).with_content().iterator(5):
                    total += 1
                    text = plain_text(document.content_markdown)
                    index.add([(document.pk, document.title, text)])
                if ids:
                    context.save_checkpoint({"after": ids[-1]})
                context.report(documents_reindexed=total)
            if not ids:
                return Done({"stray_entries_dropped": index.drop_strays()})
        return Continue(context.checkpoint)

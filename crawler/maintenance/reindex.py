"""The `reindex` action: rebuilds search from the documents, while search goes on working."""

from crawler.models import Document
from crawler.search import index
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
            # By id alone, or SQLite sorts every current document again for each batch.
            left = Document.objects.filter(pk__gt=context.checkpoint.get("after", 0))
            ids = list(left.order_by("pk").values_list("pk", flat=True)[:BATCH])
            total = context.step.progress.get("documents_reindexed", 0)
            if not ids:
                strays = index.drop_strays()
                return Done({"documents_reindexed": total, "stray_entries_dropped": strays})
            with batches.turn():
                total += index.rebuild(ids)
                with context.commit():
                    context.save_checkpoint({"after": ids[-1]})
                    context.report(documents_reindexed=total)
        return Continue(context.checkpoint)

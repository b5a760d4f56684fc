"""The `scan`, `extract_keywords` and `summarize` actions."""

from crawler.enrich import annotating, combining
from crawler.enrich.config import KeywordsConfig, ScanConfig, SummarizeConfig
from jobs.actions import Action, Result
from jobs.execution import Context
from jobs.models import Job, Status


class Scan(Action[ScanConfig]):
    config_model = ScanConfig

    def run(self, context: Context[ScanConfig]) -> Result:
        return annotating.Scan(context).run()


class ExtractKeywords(Action[KeywordsConfig]):
    config_model = KeywordsConfig

    def run(self, context: Context[KeywordsConfig]) -> Result:
        return annotating.Keywords(context).run()


class Summarize(Action[SummarizeConfig]):
    config_model = SummarizeConfig

    def run(self, context: Context[SummarizeConfig]) -> Result:
        if context.config.action == "scan":
            return annotating.Scan(context).run()
        if context.config.action == "extract_keywords":
            return annotating.Keywords(context).run()
        if context.config.combine:
            return combining.combine(context)
        return annotating.Summaries(context).run()

    def retry(self, step: Job, item: int | None = None) -> bool:
        """Goes over the documents again. Those that got their summary are skipped."""
        under_way = step.status in (Status.RUNNING, Status.PAUSED)
        if item is not None or under_way or not step.progress.get("failed_items"):
            return False
        step.change(checkpoint={}, progress={})
        return True

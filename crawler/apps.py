from django.apps import AppConfig

from jobs.registry import register_action, register_chore


class CrawlerConfig(AppConfig):
    name = "crawler"

    def ready(self) -> None:
        register_action(
            "crawl",
            "crawler.action.CrawlAction",
            alias="crawler",
            counts="urls",
            flat_keys=("start_urls", "base_url"),
        )
        register_action("jira", "crawler.connectors.jira.JiraAction", slow=True)
        register_action("confluence", "crawler.connectors.confluence.ConfluenceAction", slow=True)
        register_action(
            "summarize", "crawler.enrich.actions.Summarize", slow=True, alias="summarizer"
        )
        register_action("scan", "crawler.enrich.actions.Scan")
        register_action("extract_keywords", "crawler.enrich.actions.ExtractKeywords")
        register_action("cleanup", "crawler.maintenance.cleanup.Cleanup")
        register_action("reindex", "crawler.maintenance.reindex.Reindex")
        register_action("database_maintenance", "crawler.maintenance.database.DatabaseMaintenance")
        register_chore("crawler.fetch.task.keep_queued", every=1)
        register_chore("crawler.fetch.faults.fail_hopeless", every=2)
        register_chore("crawler.frontier.upkeep.settle_ended", every=2)
        register_chore("crawler.frontier.upkeep.refresh_robots", every=600)
        register_chore("crawler.frontier.upkeep.prune", every=20)
        register_chore("crawler.documents.temporary.prune", every=600)
        register_chore("crawler.documents.feed.prune", every=3600)
        register_chore("crawler.search.upgrade.index_some", every=60)
        # Marked so that a command's temporary workers spend nothing on it.
        register_chore("crawler.enrich.embeddings.keep_queued", every=2, starts_jobs=True)

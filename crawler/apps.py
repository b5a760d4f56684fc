from django.apps import AppConfig

from jobs.registry import register_action


class CrawlerConfig(AppConfig):
    name = "crawler"

    def ready(self) -> None:
        register_action("crawl", "crawler.frontier.action.CrawlAction")

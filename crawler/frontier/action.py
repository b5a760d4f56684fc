from crawler.config import CrawlConfig
from jobs.actions import Action


class CrawlAction(Action[CrawlConfig]):
    config_model = CrawlConfig

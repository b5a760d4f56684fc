"""What one process keeps in memory about a running crawl."""

from crawler.config import CrawlConfig
from crawler.documents.store import Author
from crawler.models import Site
from crawler.pages.rules import Rules
from crawler.policy.robots import Robots
from jobs.models import Job

MAX_SEEN = 150_000


class Plan:
    def __init__(self, step: Job, job: Job) -> None:
        self.step = step
        self.config = CrawlConfig.model_validate(step.snapshot["config"])
        self.rules = Rules(self.config, job.trusted_origins)
        tags = [*job.snapshot["tags"], *self.config.tags]
        self.author = Author.of(step, self.config.source_type, tags)
        # Of two crawl steps that cover one page, the first keeps its document.
        crawls = [other["name"] for other in job.snapshot["steps"] if other["action"] == "crawl"]
        position = crawls.index(step.name)
        self.earlier_steps, self.later_steps = crawls[:position], crawls[position + 1 :]
        # URLs known to be in the frontier, each with a depth that its row is not beyond.
        # It only saves queries: the unique constraint is the real seen-set.
        self.seen: dict[str, int] = {}
        self._robots: dict[str, tuple[object, Robots]] = {}

    def remember(self, urls: dict[str, int]) -> None:
        if len(self.seen) > MAX_SEEN:
            self.seen.clear()
        self.seen.update(urls)

    def robots_at(self, origin: str) -> Robots:
        """For an origin whose pages this process has claimed."""
        return self._robots[origin][1]

    def robots_of(self, site: Site) -> Robots:
        read_at, robots = self._robots.get(site.origin, (None, None))
        if robots is None or read_at != site.robots_read_at:
            robots = Robots(site.robots)
            self._robots[site.origin] = site.robots_read_at, robots
        return robots

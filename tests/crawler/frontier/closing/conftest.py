import pytest

from crawler.models import Document
from tests.support.crawls import path_of
from tests.support.sites import Reply, page, prose, with_etags


class Manual:
    """`/docs/` and the pages that it links to, crawled once."""

    def __init__(self, engine, site, size):
        self.engine = engine
        self.paths = [f"/docs/p{n}" for n in range(size)]
        self.pages = {path: self.page(path) for path in ["/docs/", *self.paths]}
        self.healthy = dict(self.pages)
        self.server = site(with_etags(self.pages) | {"/robots.txt": Reply("", 404)})
        self.url = f"{self.server.url}/docs/"
        self.crawl()
        self.first_texts = self.texts()

    def page(self, path, edition=1, **options):
        links = self.paths if path == "/docs/" else []
        return page(f"Topic {path}", *links, **{"text": prose((path, edition))} | options)

    def replace_all(self, answer):
        self.pages.clear()
        self.pages["*"] = answer

    def heal(self):
        self.pages.clear()
        self.pages.update(self.healthy)

    def crawl(self, **options):
        return self.engine.crawl(self.url, retry_attempts=0, **options)

    def texts(self):
        documents = Document.objects.current().with_content()
        return {path_of(document.url): document.content_markdown for document in documents}

    def held(self):
        return {path_of(d.url): d.removal_reason for d in Document.objects.filter(held=True)}


@pytest.fixture
def manual(engine, site, request):
    return Manual(engine, site, getattr(request, "param", 8))

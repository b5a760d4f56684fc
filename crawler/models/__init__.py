from crawler.models.documents import (
    Change,
    Collection,
    Content,
    Document,
    DocumentVersion,
    Doubt,
    Edit,
)
from crawler.models.embeddings import Embedding
from crawler.models.frontier import Crawl, CrawlUrl, Kind, Notes, Outcome, Site
from crawler.models.temporary import TemporaryDocument

__all__ = [
    "Change",
    "Collection",
    "Content",
    "Crawl",
    "CrawlUrl",
    "Document",
    "DocumentVersion",
    "Doubt",
    "Edit",
    "Embedding",
    "Kind",
    "Notes",
    "Outcome",
    "Site",
    "TemporaryDocument",
]

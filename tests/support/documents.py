"""Writes documents through the store, without a crawl."""

from crawler.documents import removals, store


def write(key, text, title="", *, definition="docs", tags=(), job=1, source_type="web"):
    author = store.Author(definition, job, "crawl", "crawl", source_type, tuple(tags))
    url = f"https://example.com/{key}"
    store.write(author, [store.Draft(url, url, title or key, text)])
    return store.find(definition, [url])[url]


def hold(*documents, reason="HTTP 404"):
    findings = {d.pk: removals.Finding(removals.Evidence.GONE, reason) for d in documents}
    return removals.apply(findings, 1, too_many=True)

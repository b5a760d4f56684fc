"""Looking at what a crawl did."""

from urllib.parse import urlsplit

from crawler.frontier import record
from crawler.models import Change, Document


def path_of(url):
    return url.split(urlsplit(url).netloc, 1)[1]


def stored():
    """The paths of the current documents."""
    return {path_of(url) for url in Document.objects.current().values_list("url", flat=True)}


def document(path):
    return next(d for d in Document.objects.with_content() if path_of(d.url) == path)


def rows(job):
    return {path_of(row.url): row for row in record.urls_of(job)}


def codes(job):
    """The reason code of each URL that has one."""
    return {path: row.code for path, row in rows(job).items() if row.code}


def changes(job):
    return sorted((c.kind, path_of(c.url)) for c in Change.objects.filter(job_id=job.pk))


def check_counters(job):
    progress = job.progress
    outcomes = list(record.urls_of(job).values_list("outcome", flat=True))
    assert progress["total_urls"] == len(outcomes)
    assert progress["completed_urls"] == outcomes.count("stored") + outcomes.count("unchanged")
    for outcome in ("skipped", "failed", "pending"):
        assert progress[f"{outcome}_urls"] == outcomes.count(outcome)
    if job.status == "completed":
        assert progress["pending_urls"] == 0
        assert progress["added"] + progress["changed"] == outcomes.count("stored")
        assert progress["unchanged"] == outcomes.count("unchanged")

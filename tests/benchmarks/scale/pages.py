"""Every page, admin list and API route that only reads."""

import re

from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.urls import get_resolver

from crawler.models import DocumentVersion
from tests.benchmarks.scale import data

# Downloads, which take as long as they are large, and what is not a page.
SKIPPED = re.compile(r"documents/export|/log$|^/(signin|signout|admin/log(in|out))|docs$")
QUERIES = ["the", "the+list", '"of+the"', "list+-configuration", "con*", "{rare}", "the+{rare}"]
QUERIES += ["the&tag=tag3", "the&definition=site7&definition_id=site7", "{rare}&tag=tag3"]
QUERIES += ["how+do+I+list+the+{rare}+with+its+configuration"]
VARIANTS = [
    *(f"{path}?q={query}" for path in ("/api/search", "/documents/") for query in QUERIES),
    *(f"/api/jobs?{query}" for query in ("status=failed", "search=x", "grouped=true")),
    *(f"/api/jobs?{query}" for query in ("offset=90000", "order_by=name", "source=crawl")),
    *(f"/api/documents?{query}" for query in ("tag=tag3", "definition_id=site7", "since=7d")),
    *(f"/api/documents?{query}" for query in ("offset=90000", "source_type=jira", "job_id=1")),
    "/api/jobs/{job}/logs?level=error",
    "/api/jobs/{job}/urls?outcome=failed",
    *(f"/api/changes?{query}" for query in ("definition_id=site0", "since=7d&matching={rare}")),
    *(f"/changes/?{query}" for query in ("matching={rare}", "tag=tag3", "page=20")),
    "/documents/{document}/?q=list",
    "/jobs/?status=failed",
    "/jobs/?page=1500",
    "/jobs/?q=x",
    "/documents/?tag=tag3",
    "/documents/?definition=site7",
    *(f"/api/v1/sources?{query}" for query in ("search=7", "sort_by=url&page=150")),
    *(f"/api/v1/jobs?{query}" for query in ("status=running", "status=pending&offset=9000")),
    *(f"/sources/?{query}" for query in ("q=7", "show=failing", "page=150")),
    *(f"/api/jobs/{{places}}/places?format={name}" for name in ("json", "csv", "geojson")),
    "/jobs/{places}/",
    "/jobs/{places}/places.csv",
]


def addresses():
    """Every route that takes no argument, or one of a kind that the install has."""
    source, job = data.oldest_source(), data.largest_job()
    known = {
        "v1/jobs": source.definition_id,
        "sources?": source.pk,
        "jobs?": job,
        "documents?": DocumentVersion.objects.latest("pk").document_id,
        r"[\w-]*definitions?": "site0",
        "webhooks?": "hook0",
    }
    for _, route, *_ in extract_views_from_urlpatterns(get_resolver().url_patterns):
        path = simplify_regex(route)
        for kind, value in known.items():
            path = re.sub(rf"(?<=/)({kind})/<[^>]+>", rf"\1/{value}", path)
        if "<" not in path and not SKIPPED.search(path):
            yield path
    values = {"job": job, "rare": data.WORDS[5000], "places": data.places_job()}
    yield from (path.format(document=known["documents?"], **values) for path in VARIANTS)


def ask_for_all(visitor, pattern, repeat):
    for path in filter(pattern.search, dict.fromkeys(addresses())):
        status = visitor.browser.get(path).status_code
        if status == 200 or status >= 500:  # Others take only POST, or more arguments.
            for _ in range(repeat):
                visitor.get(path)

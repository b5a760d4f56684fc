"""The commands that answer at once, each timed as a whole process."""

import time

from crawler.documents import feed
from crawler.models import Document
from jobs.models import Job
from tests.benchmarks.scale import data

COMMANDS = """
    search the; search {rare} --tag tag3; jobs list; jobs list --status failed; jobs show {job}
    jobs urls {job} --url {page}; jobs copy {job}; jobs rename {job} --name Renamed; queue stats
    queue dead; queue pause; queue resume; documents show {document}; documents show {page}
    documents versions {document}; documents diff {document}; documents delete {document}
    documents restore {document}; documents held; changes --after {cursor}; places {places}
    places {places} --format geojson; sources add {url} --name {name}; sources show {source}
    sources update {name} --priority low; sources disable {name}; sources delete {name}
    sources list --search 777; webhooks add {name} {url}; webhooks test {name}; webhooks list
    webhooks log hook0; webhooks delete {name}; secrets list; token create {name}; users add {name}
    signin; load_definitions; load_definitions --check; crawl {url} --id dry --dry-run --delay 0
    changes --since 7d --matching {rare}; scrape {url}; token create {name}-2 --definition site0
    run reindex-search --detach; jobs cancel {newest}
"""


def time_all(install, pattern, url):
    document = Document.objects.filter(definition_id="site0").earliest("pk")
    values = {"job": data.largest_job(), "document": document.pk, "page": document.url, "url": url}
    values |= {"rare": data.WORDS[5000], "cursor": feed.head(), "name": f"trial-{time.time_ns()}"}
    values |= {"source": data.oldest_source().pk, "places": data.places_job()}
    print(f"{'seconds':>8}  command")
    for command in filter(pattern.search, map(str.strip, COMMANDS.replace(";", "\n").split("\n"))):
        if command:
            arguments = command.format(**values, newest=Job.objects.latest("pk").pk).split()
            started = time.monotonic()
            install.run(*arguments)
            print(f"{time.monotonic() - started:8.2f}  {command}", flush=True)
    print()

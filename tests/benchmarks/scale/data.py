"""Fills an install with made-up rows of every kind. Import it once Django is set up."""

import random
from datetime import timedelta
from itertools import accumulate, islice, product

from django.db import connection, transaction
from django.utils import timezone

from crawler.documents import comparing, store
from crawler.models import Change, Crawl, CrawlUrl, Document
from crawler.policy.identity import key_of
from jobs.definitions import store as definitions
from jobs.definitions.parsing import parse_data
from jobs.models import Job, JobDefinition, JobLog, Source
from quaero.webhooks import outbox
from quaero.webhooks import store as webhooks
from tests.benchmarks import source_copies
from tests.support import sources

SITES = 50
# The largest site, whose last job is the one to look at, has this share of everything.
LARGEST = 0.2
COMMON = ["the", "of", "and", "to", "in", "is", "for", "with", "list", "configuration"]
SYLLABLES = [c + v for c, v in product("bcdfglmnprst", "aeiou")]

chance = random.Random(1)
WORDS = COMMON + chance.sample(["".join(parts) for parts in product(SYLLABLES, repeat=3)], 50_000)
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
PROSE = chance.choices(WORDS, cum_weights=ZIPF, k=1_000_000)


def fill(fraction):
    if Document.objects.exists():
        return
    add_sources(max(round(10_000 * fraction), 4), max(round(2000 * fraction), 1))
    add_notices(max(round(100_000 * fraction), 1))
    add_places()
    for number in reversed(range(SITES)):
        share = fraction * (LARGEST if number == 0 else (1 - LARGEST) / (SITES - 1))
        keys = {"id": f"site{number}", "start_urls": ["http://127.0.0.1:9/"]}
        definition = definitions.save(parse_data(keys), "command", trusted=False)
        with transaction.atomic():
            steps = add_jobs(definition, max(3, round(100_000 * fraction / SITES)))
            # Housekeeping keeps the URLs of three jobs a definition.
            for step in steps[-3:]:
                add_urls(step, round(1_000_000 * share / 3))
                add_logs(step, round(1_000_000 * share / 3))
        add_documents(steps[-2:], [f"tag{number % 10}"], round(100_000 * share))
        print(f"\rFilled {SITES - number} of {SITES} sites", end="", flush=True)
    print()
    # The pages came in first crawls, which are no news, and their edits later.
    Change.objects.filter(kind=Change.Kind.ADDED).update(to_compare=None)
    comparing.catch_up(seconds=3600)  # As workers would have, after each job.
    if connection.vendor == "postgresql":  # As autovacuum soon would.
        connection.cursor().execute("VACUUM ANALYZE")


def add_jobs(definition, count, failing=False):
    progress = {"total_urls": 100, "completed_urls": 100, "failed_urls": 0, "pending_urls": 0}

    def job(age, **fields):
        moment = timezone.now() - timedelta(hours=age)
        times = dict.fromkeys(["created_at", "started_at", "finished_at"], moment)
        status = "failed" if failing or age % 20 == 19 else "completed"
        return Job(definition_id=definition.pk, status=status, progress=progress, **times, **fields)

    ages = range(count, 0, -1)
    whole = {"name": definition.name, "snapshot": definition.spec, "toml": definition.toml}
    roots = Job.objects.bulk_create(
        job(age, trigger="schedule", run_number=count + 1 - age, **whole) for age in ages
    )
    [first] = definition.spec["steps"]
    step = {"name": first["name"], "action": first["action"], "snapshot": first}
    return Job.objects.bulk_create(
        job(age, parent=root, **step) for age, root in zip(ages, roots, strict=True)
    )


def add_sources(count, history):
    """Each has run once, and one in twenty failed. The oldest has a long history."""
    source_copies.add(count)
    JobDefinition.objects.update(next_run_at=timezone.now() + timedelta(days=1))
    Source.objects.update(last_run_ended_at=timezone.now(), run_count=history)
    with transaction.atomic():
        for number, source in enumerate(Source.objects.select_related("definition")):
            add_jobs(source.definition, 1, failing=number % 20 == 1)
        add_jobs(oldest_source().definition, history)


def add_notices(count):
    for number in range(5):
        webhook = webhooks.create(f"hook{number}", sources.URL, trusted=True)
        notice = outbox.compose_test(webhook)
        notice.status, notice.next_attempt_at = "delivered", None
        repeat(notice, count // 5 + 1)


def add_places():
    keys = {"id": "places", "steps": [{"action": "places_search", "search_query": "cafes"}]}
    [step] = add_jobs(definitions.save(parse_data(keys), "command", trusted=False), 1)
    shared = {"longitude": 0, "attribution": "Made up", "types": ["cafe"], "rating": 4}
    places = [
        shared | {"place_id": n, "name": words(2), "latitude": n / 1e4, "distance_m": 11 * n}
        for n in range(200)
    ]
    for job in (step, step.parent):
        job.change(
            progress={"places": places, "total_results": len(places), "attribution": "Made up"}
        )


def largest_job():
    return (
        Job.objects.filter(definition_id="site0", parent=None, trigger="schedule").latest("pk").pk
    )


def places_job():
    return Job.objects.get(definition_id="places", parent=None).pk


def oldest_source():
    return Source.objects.earliest("created_at", "pk")


def add_urls(step, count):
    ended = {"began_at": step.started_at, "fetching": False, "settled": True}
    crawl = Crawl.objects.create(step=step, run=1, known=0, **ended)
    url = url_of(step, 0)
    first = CrawlUrl(crawl=crawl, key=key_of(url), url=url, depth=2, outcome="stored")
    outcome = one_of("stored", "unchanged", "unchanged", "skipped", "failed")
    repeat(first, count, key="n", url="url || n", outcome=outcome)


def add_logs(step, count):
    first = JobLog(job=step, root_id=step.parent_id, level="info", message=url_of(step, 0))
    repeat(first, count, level=one_of("debug", "info", "info", "info", "warn"))


def one_of(*values):
    cases = " ".join(f"WHEN {number} THEN '{value}'" for number, value in enumerate(values))
    return f"CASE n % {len(values)} {cases} END"


def repeat(row, count, **expressions):
    """Saves a row and copies it, far faster than the ORM. The expressions may use `n`."""
    row.save()
    table = row._meta.db_table
    columns = [field.column for field in row._meta.fields if not field.primary_key]
    values = [expressions.get(column, f'"{column}"') for column in columns]
    connection.cursor().execute(
        f"""WITH RECURSIVE series (n) AS (SELECT 1 UNION SELECT n + 1 FROM series WHERE n < {count})
        INSERT INTO {table} ("{'", "'.join(columns)}")
        SELECT {", ".join(values)} FROM {table}, series WHERE id = {row.pk} AND n < {count}"""
    )


def add_documents(steps, tags, count):
    """The first step writes them all, and the second edits the first hundredth."""
    for step, numbers in zip(steps, [range(count), range(count // 100 + 1)], strict=True):
        author = store.Author.of(step, "web", tags)
        urls = (url_of(step, number) for number in numbers)
        drafts = (
            store.Draft(url, url, words(5), text(), {"description": words(20)}) for url in urls
        )
        while batch := list(islice(drafts, 500)):
            store.write(author, batch)


def url_of(step, number):
    return f"https://{step.definition_id}.example/manual/section-{number // 100}/page-{number}.html"


def words(count):
    start = chance.randrange(len(PROSE) - count)
    return " ".join(PROSE[start : start + count])


def text():
    return "\n\n".join(f"## {words(3)}\n\n{words(97)}." for _ in range(5))

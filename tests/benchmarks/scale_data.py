"""Fills an install with made-up rows for `scale.py`. Import it once Django is set up."""

import random
from datetime import timedelta
from itertools import accumulate, islice, product

from django.db import connection, transaction
from django.utils import timezone

from crawler.documents import store
from crawler.models import Crawl, CrawlUrl
from jobs.definitions import store as definitions
from jobs.definitions.parsing import parse_data
from jobs.models import Job, JobLog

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
    if connection.vendor == "postgresql":  # As autovacuum soon would.
        connection.cursor().execute("VACUUM ANALYZE")


def add_jobs(definition, count):
    progress = {"total_urls": 100, "completed_urls": 100, "failed_urls": 0, "pending_urls": 0}

    def job(age, **fields):
        moment = timezone.now() - timedelta(hours=age)
        times = dict.fromkeys(["created_at", "started_at", "finished_at"], moment)
        status = "failed" if age % 20 == 19 else "completed"
        return Job(definition_id=definition.pk, status=status, progress=progress, **times, **fields)

    ages = range(count, 0, -1)
    whole = {"name": definition.name, "snapshot": definition.spec, "toml": definition.toml}
    roots = Job.objects.bulk_create(job(age, trigger="schedule", **whole) for age in ages)
    step = {"name": "crawl", "action": "crawl", "snapshot": definition.spec["steps"][0]}
    return Job.objects.bulk_create(
        job(age, parent=root, **step) for age, root in zip(ages, roots, strict=True)
    )


def add_urls(step, count):
    ended = {"began_at": step.started_at, "fetching": False, "settled": True}
    crawl = Crawl.objects.create(step=step, run=1, known=0, **ended)
    first = CrawlUrl(crawl=crawl, key=0, url=url_of(step, 0), depth=2, outcome="stored")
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

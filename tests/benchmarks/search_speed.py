"""Times ten-word questions on many documents of real text: copies of four Debian manuals.

    python -m tests.benchmarks.search_speed --folder /tmp/speed

The first run fills the folder, and later ones only ask. With QUAERO_DATABASE_URL it uses that.
"""

import argparse
import copy
import gc
import os
import random
import re
import statistics
import time
from itertools import cycle, islice

from tests.benchmarks.crawl_race import SITES, site_folder


def drafts():
    from crawler.documents.store import Draft
    from crawler.extract import extract

    for package in [*SITES, "git-doc"]:
        folder = site_folder(package)
        for path in sorted(folder.rglob("*.html")):
            if not re.search("genindex|bookindex|_modules", str(path)):
                url = f"https://{package}.example/{path.relative_to(folder)}"
                page = extract(path.read_bytes(), url, "text/html", with_links=False)
                draft = Draft(url, url, page.title, page.markdown, page.metadata)
                draft.anchors = page.anchors
                draft.prepare(None)
                yield draft


def fill(count):
    from crawler.documents import store
    from jobs.db.batches import batched

    originals = list(drafts())
    for number, site in enumerate(batched(islice(cycle(originals), count), len(originals))):
        author = store.Author(f"site{number}", None, "crawl", "crawl", "web", ())
        for batch in batched(site, 250):
            store.write(author, map(copy.copy, batch))


def questions(count):
    """Ten words in a row from the documents themselves, behind "how do I"."""
    from crawler.models import Content
    from crawler.search.text import readable

    chance, found = random.Random(0), []
    while len(found) < count:
        markdown = Content.objects.get(pk=chance.randint(1, 2000)).markdown
        if runs := re.findall(r"(?: [a-z]+){7}\b", readable(markdown[:20_000])):
            found.append(f"how do I{chance.choice(runs)}")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", required=True)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--questions", type=int, default=500)
    args = parser.parse_args()
    os.environ.update(QUAERO_DATA_DIR=args.folder, DJANGO_SETTINGS_MODULE="quaero.settings")
    gc.set_threshold(50_000)  # As the command does, and so the web server too.
    import django

    from quaero import install

    install.create_folder()
    django.setup()
    install.create_schema()
    from crawler.models import Document
    from crawler.search.results import search

    if not Document.objects.exists():
        fill(args.documents)
    seconds = []
    for question in questions(args.questions):
        started = time.perf_counter()
        search(question, limit=10)
        seconds.append(1000 * (time.perf_counter() - started))
    median, p95 = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    print(f"{Document.objects.count():,} documents: median {median:.0f} ms, p95 {p95:.0f} ms")


if __name__ == "__main__":
    main()

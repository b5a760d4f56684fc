"""The CPU time of Quaero and of trafilatura, which take turns so that other load hits both alike.

needs: pip install trafilatura
run:   python -m tests.benchmarks.extraction_speed DATA...
"""

import sys
import time
from pathlib import Path

import trafilatura

from crawler.extract import extract
from tests.benchmarks.wcxb import read_pages

SAMPLE = 120


def seconds(function, *arguments, **options):
    started = time.process_time()
    function(*arguments, **options)
    return time.process_time() - started


def main():
    for path in map(Path, sys.argv[1:]):
        pages = read_pages(path)
        sample = [page["html"].lstrip("\ufeff") for page in pages[:: len(pages) // SAMPLE or 1]]
        ours = theirs = 0
        for html in sample:
            ours += seconds(extract, html.encode("utf-8-sig"), "page.html", with_links=False)
            theirs += seconds(trafilatura.extract, html)
        each = 1000 / len(sample)
        print(
            f"{path.name}: {ours * each:.1f} ms a page, trafilatura {theirs * each:.1f} ms", end=""
        )
        print(f", ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()

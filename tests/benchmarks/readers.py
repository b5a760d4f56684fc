"""Sets each reader beside markitdown, on a small and a large file of each format.

Needs LibreOffice, and `pip install 'markitdown[pdf,docx,pptx,xlsx]' python-docx`. The files are
written once, into the folder that is named, from seeded words. Both programs are warm, and the
figure is the best of a few runs.
"""

import argparse
import csv
import io
import json
import random
import re
import time
from collections import Counter
from functools import partial
from itertools import product
from pathlib import Path

import docx
import openpyxl
import pptx
from markitdown import MarkItDown

from crawler.extract import extract
from tests.crawler.extract.readers.files.make import convert

SIZES = {"small": 1, "large": 100}
OPEN_DOCUMENT = ("odt", "odp", "ods")  # markitdown has no reader for these.
SYLLABLES = [consonant + vowel for consonant in "bdgklmnprst" for vowel in "aeiou"]


class Words:
    """Makes up text, and remembers it."""

    def __init__(self):
        self.random, self.written = random.Random(1), []

    def __call__(self, count):
        choose = self.random.choices
        words = ["".join(choose(SYLLABLES, k=self.random.randint(2, 4))) for _ in range(count)]
        self.written += words
        return " ".join(words)


def write_docx(path, scale, words):
    document = docx.Document()
    for _ in range(2 * scale):
        document.add_heading(words(3), 1)
        for _ in range(3):
            document.add_paragraph(words(50))
            document.add_paragraph(words(6), "List Bullet")
        for row in document.add_table(4, 3, "Table Grid").rows:
            for cell in row.cells:
                cell.text = words(1)
    document.save(path)


def write_pptx(path, scale, words):
    talk = pptx.Presentation()
    for _ in range(3 * scale):
        slide = talk.slides.add_slide(talk.slide_layouts[1])
        slide.shapes.title.text = words(3)
        slide.placeholders[1].text = "\n".join(words(8) for _ in range(4))
        slide.notes_slide.notes_text_frame.text = words(30)
    talk.save(path)


def rows(scale, words):
    yield words(8).split()
    for number in range(20 * scale if scale == 1 else 200 * scale):
        yield [number, number / 8, *words(5).split(), words(4)]


def write_xlsx(path, scale, words):
    book = openpyxl.Workbook()
    for row in rows(scale, words):
        book.active.append(row)
    book.save(path)


def write_csv(path, scale, words):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows(scale, words))


def write_ipynb(path, scale, words):
    cells = []
    for _ in range(5 * scale):
        output = {"output_type": "stream", "name": "stdout", "text": [words(10)]}
        cells.append({"cell_type": "markdown", "source": [f"# {words(3)}\n", words(50)]})
        cells.append({"cell_type": "code", "source": [words(12)], "outputs": [output]})
    path.write_text(
        json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})
    )


WRITERS = {
    write_docx: ("docx", "odt", "epub", "pdf"),
    write_pptx: ("pptx", "odp"),
    write_xlsx: ("xlsx", "ods"),
    write_csv: ("csv",),
    write_ipynb: ("ipynb",),
}


def write_files(folder):
    folder.mkdir(parents=True)
    for write, (first, *converted) in WRITERS.items():
        for size, scale in SIZES.items():
            path, words = folder / f"{size}.{first}", Words()
            write(path, scale, words)
            (folder / f"{size}.{first}.words").write_text(" ".join(words.written))
        for form in converted:
            for size in SIZES:
                convert(folder / f"{size}.{first}", form, folder)


def measure(read, body, expected):
    """The share of the words that it finds, and its milliseconds."""
    times = []
    while len(times) < 5 and sum(times) < 1:
        started = time.perf_counter()
        markdown = read(body)
        times.append(time.perf_counter() - started)
    found = Counter(re.findall("[a-z]+", markdown))
    return (found & expected).total() / expected.total(), 1000 * min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("formats", nargs="*", help="all of them by default")
    options = parser.parse_args()
    if not options.folder.exists():
        write_files(options.folder)
        raise SystemExit("The files are written. Run this again to measure.")
    peer = MarkItDown()
    print("| File | kB | Words | markitdown's | ms | markitdown's | Times as fast |")
    for first, *converted in WRITERS.values():
        forms = [form for form in (first, *converted) if form in (options.formats or [form])]
        for form, size in product(forms, SIZES):
            body = (options.folder / f"{size}.{form}").read_bytes()
            expected = Counter((options.folder / f"{size}.{first}.words").read_text().split())
            words, ms = measure(partial(ours, form), body, expected)
            row = f"| {size}.{form} | {len(body) / 1000:,.0f} | {words:.1%}"
            if form in OPEN_DOCUMENT:
                print(f"{row} | | {ms:,.1f} | | |")
                continue
            their_words, their_ms = measure(partial(theirs, peer, form), body, expected)
            print(
                f"{row} | {their_words:.1%} | {ms:,.1f} | {their_ms:,.1f} | {their_ms / ms:.1f} |"
            )


def ours(form, body):
    return extract(body, f"http://a.test/file.{form}").markdown


def theirs(peer, form, body):
    return peer.convert_stream(io.BytesIO(body), file_extension=f".{form}").markdown


if __name__ == "__main__":
    main()

"""How many of the manuals' code blocks and tables survive each converter, once rendered again.

needs: the race's Debian packages, and pip install html-to-markdown markdownify
run:   python -m tests.benchmarks.fidelity [PACKAGE...]
"""

import sys
import time
from collections import Counter

import html_to_markdown
import lxml.html
import markdownify

from tests.benchmarks.crawl_race import SITES, site_folder
from tests.support.rendering import code_blocks, markdown_of, render

CONVERTERS = {
    "Quaero": markdown_of,
    "html-to-markdown": lambda html: html_to_markdown.convert(html).content,
    "markdownify": markdownify.markdownify,
}
DATA_TABLES = './/table[.//th or contains(@class, "docutils")]'
NOT_CONTENT = (
    '//*[@class="navheader" or @class="navfooter" or @class="linenos" or @class="headerlink"]'
)


def main_part(html):
    root = lxml.html.fromstring(html.encode(), parser=lxml.html.HTMLParser(encoding="utf-8"))
    for element in root.xpath(NOT_CONTENT):
        element.drop_tree()
    return next(iter(root.xpath('//*[@role="main"]')), root)


def listings(part):
    """As a browser shows them: a newline straight after <pre> does not count."""
    return Counter(
        code.removeprefix("\n") if (pre.text or "").startswith("\n") else code
        for pre, code in zip(part.iter("pre"), code_blocks(part), strict=True)
        if code.strip()
    )


def cells(table):
    """The column and the text, less white space, of each cell that has text."""
    taken, found = set(), []
    for y, row in enumerate(table.xpath("tr | */tr")):
        x = 0
        for cell in row.xpath("td | th"):
            while (x, y) in taken:
                x += 1
            width, height = (int(cell.get(name, 1)) for name in ("colspan", "rowspan"))
            taken |= {(x + i, y + j) for i in range(width) for j in range(height)}
            if text := "".join(cell.text_content().split()):
                found.append((x, text))
    return found


def main():
    folders = map(site_folder, sys.argv[1:] or SITES)
    pages = [file.read_text() for folder in folders for file in sorted(folder.rglob("*.html"))]
    parts = list(map(main_part, pages))
    code = list(map(listings, parts))
    tables = [list(map(cells, part.xpath(DATA_TABLES))) for part in parts]
    total_code, total_tables = sum(map(Counter.total, code)), sum(map(len, tables))
    print(f"{len(pages)} pages, {total_code} code blocks, {total_tables} data tables")
    for name, convert in CONVERTERS.items():
        seconds = right_code = right_tables = 0
        for html, its_code, its_tables in zip(pages, code, tables, strict=True):
            started = time.perf_counter()
            markdown = convert(html)
            seconds += time.perf_counter() - started
            rendered = render(markdown)
            right_code += (its_code & Counter(code_blocks(rendered))).total()
            shown = list(map(cells, rendered.iter("table")))
            right_tables += sum(table in shown for table in its_tables)
        print(f"{name:17} code {right_code / total_code:7.2%}", end="  ")
        print(f"tables {right_tables / total_tables:7.2%}", end="  ")
        print(f"{1000 * seconds / len(pages):.1f} ms a page")


if __name__ == "__main__":
    main()

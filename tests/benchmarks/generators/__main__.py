"""Builds one page with each documentation generator, and compares its Markdown with the source.

needs: Node.js 22, mdbook, rustdoc and javadoc on PATH, and
       pip install mkdocs-material nbconvert sphinx myst-parser sphinx-copybutton sphinx-design
         sphinx-tabs sphinx-inline-tabs furo sphinx-rtd-theme pydata-sphinx-theme sphinx-book-theme
run:   python -m tests.benchmarks.generators FOLDER [GENERATOR...]

A site that is already built in FOLDER is not built again.
"""

import argparse
import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

from crawler.extract import extract
from tests.benchmarks.generators import guide
from tests.benchmarks.generators.sites import SITES
from tests.support.rendering import code_blocks, render

NO_TELEMETRY = {"NEXT_TELEMETRY_DISABLED": "1", "ASTRO_TELEMETRY_DISABLED": "1"}


def build(site, folder):
    for name, text in site.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    install = f"npm install --prefix . --no-audit --no-fund {site.npm} && " if site.npm else ""
    command, environment = install + site.build, os.environ | NO_TELEMETRY
    subprocess.run(command, shell=True, cwd=folder, env=environment, check=True, stdout=sys.stderr)


def words(text):
    return re.findall(r"[^\W\d_]+", text.lower())


def wrong_code(dialect, shown):
    listings = {
        guide.PLAIN: True,
        guide.SHELL: True,
        guide.TITLED: dialect.titled,
        guide.NUMBERED: dialect.numbered,
        guide.MARKED: dialect.marked,
        guide.DIFF: dialect.diff,
        guide.DIAGRAM: dialect.diagram,
        **dict.fromkeys(guide.CODE_TABS.values(), dialect.tabs or dialect.code_tabs),
    }
    found = code_blocks(shown)
    return [code for code, is_used in listings.items() if is_used and found.count(code) != 1]


def unlabelled_tabs(dialect, shown):
    """A label must stand straight above its panel, and nowhere else."""
    tabs = guide.TEXT_TABS if dialect.tabs else {}
    tabs = tabs | (guide.CODE_TABS if dialect.tabs or dialect.code_tabs else {})
    blocks = [block.text_content().strip() for block in shown.iter("p", "pre", "li")]
    pairs = list(pairwise(blocks))
    return [tab[0] for tab in tabs.items() if tab not in pairs or blocks.count(tab[0]) != 1]


def misplaced_rows(shown):
    rows = [[cell.text_content().strip() for cell in row] for row in shown.iter("tr")]
    return [row for row in guide.TABLE if [re.sub("[`*]", "", cell) for cell in row] not in rows]


def lost_features(dialect, markdown, shown):
    """Task marks, the code's title, the note and the prose of the source."""
    wanted = dialect.tasks.splitlines()
    wanted += ["harbour.yml"] if dialect.titled else []
    wanted += ["Show two white lamps."] if "lamps" in dialect.extra else []
    wanted += ["Visitors pay by the night."] if dialect.footnote else []
    wanted += ["Entering the harbour"] if dialect.head else []
    quoted = " ".join(quote.text_content() for quote in shown.iter("blockquote"))
    return [text for text in wanted if text not in markdown] + [guide.NOTE] * (
        guide.NOTE not in quoted
    )


def wrong_formulas(dialect, markdown):
    """Some generators keep only MathML, which does not say how the source was spaced."""

    def plain(tex):
        return re.sub(r"_\{(\w)\}", r"_\1", tex.replace(" ", ""))

    wanted = [f"${guide.INLINE_TEX}$", f"$${guide.DISPLAY_TEX}$$"] if dialect.formulas else []
    return [tex for tex in wanted if plain(tex) not in plain(markdown)]


def theme_words(site, shown):
    """The words that are in neither the page's source nor the labels that it asks for."""
    sources = [text for name, text in site.files.items() if name.endswith((".rs", ".java", "nb"))]
    known = words(" ".join([site.dialect.source(), site.labels, *sources]).replace("\\n", " "))
    return sorted(set(words(" ".join(shown.itertext()))) - set(known))


def faults(site, html):
    markdown = extract(html, "page.html").markdown
    shown = render(markdown)
    return {
        "code": wrong_code(site.dialect, shown),
        "tabs": unlabelled_tabs(site.dialect, shown),
        "table rows": misplaced_rows(shown),
        "theme words": theme_words(site, shown),
        "formulas": wrong_formulas(site.dialect, markdown),
        "other": lost_features(site.dialect, markdown, shown),
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("generators", nargs="*", default=list(SITES))
    args = parser.parse_args()
    right = 0
    for name in args.generators:
        site, folder = SITES[name], args.folder / name
        if not (folder / site.page).exists():
            build(site, folder)
        found = {k: v for k, v in faults(site, (folder / site.page).read_bytes()).items() if v}
        print(f"{name:17}", found or "right")
        right += not found
    print(f"{right} of {len(args.generators)} right")
    sys.exit(right < len(args.generators))


if __name__ == "__main__":
    main()

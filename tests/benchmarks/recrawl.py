"""Recrawls the race's manuals: unchanged, then with a few edits and a new footer on every page."""

import shutil
import time
from unittest.mock import patch

from tests.benchmarks import crawl_race
from tests.benchmarks.harness import arguments, scratch_install


def main():
    options = arguments(__doc__)
    with scratch_install(options.postgresql) as install:
        copies = {name: install.folder.parent / name for name in crawl_race.SITES}
        for name, copy in copies.items():
            shutil.copytree(crawl_race.site_folder(name), copy, ignore_dangling_symlinks=True)
        with (
            patch.object(crawl_race, "site_folder", copies.get),
            crawl_race.serve(list(copies)) as urls,
        ):
            crawl(install, urls, "first crawl")
            crawl(install, urls, "unchanged")
            cursor = install.json("changes")[-1]["cursor"]
            expected = sorted(
                row for pair in zip(copies.values(), urls, strict=True) for row in edit(*pair)
            )
            crawl(install, urls, "edited")
            feed = sorted((c["kind"], c["url"]) for c in install.json("changes", "--after", cursor))
    assert feed == expected, set(feed) ^ set(expected)
    print(f"the feed holds exactly the {len(feed)} edits")


def crawl(install, urls, label):
    started = time.monotonic()
    options = ["--delay", 0, "--concurrency", 16, "--include", r"\.html$"]
    [job] = install.json("crawl", *urls, *options)
    counts = {
        key: job["progress"][key] for key in ("downloaded_bytes", "added", "changed", "removed")
    }
    print(f"{label}: {time.monotonic() - started:.1f} s, {counts}")


def edit(folder, start_url):
    """Edits one page, adds one and deletes one. Returns the changes that should follow."""
    for path in folder.rglob("*.html"):
        path.write_bytes(
            path.read_bytes().replace(b"</body>", b"<footer>Rebuilt today</footer></body>")
        )
    pages = sorted(folder.rglob("*.html"))
    edited, deleted = [path for path in pages if "tutorial" in str(path)][1:3]
    link = b'</p><p>See also <a href="/new.html">the new page</a>, which was added today.</p>'
    before, heading, after = edited.read_bytes().partition(b"</h2>")
    edited.write_bytes(before + heading + after.replace(b"</p>", link, 1))
    (folder / "new.html").write_text(f"<title>New</title><p>A new page of {folder.name}.</p>")
    deleted.unlink()
    paths = {"changed": edited, "added": folder / "new.html", "removed": deleted}
    root = start_url.removesuffix("index.html")
    return [(kind, f"{root}{path.relative_to(folder)}") for kind, path in paths.items()]


if __name__ == "__main__":
    main()

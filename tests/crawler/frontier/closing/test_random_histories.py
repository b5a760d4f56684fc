"""Whatever befalls a site, its copy is never spoilt, and catches up once the site is well."""

import json
import random

import pytest

from crawler.documents import feed
from crawler.documents.export import Export
from crawler.models import Document
from crawler.search.filters import Filters
from tests.support.crawls import path_of
from tests.support.sites import Reply, page, prose, redirect, with_etags

WALL_WORD = "zzwall"
TROUBLES = ["edits", "edits", "outage", "wall", "challenge"]


class ChangingSite:
    def __init__(self, chance):
        self.chance, self.serial = chance, 0
        self.texts = {self.new_path(): self.new_text() for _ in range(12)}
        self.redirects, self.routes = {}, {}

    def new_path(self):
        self.serial += 1
        return f"/p{self.serial}"

    def new_text(self):
        self.serial += 1
        return f"Title{self.serial}", prose(self.chance.random(), self.chance.randint(50, 90))

    def edit(self):
        edited, rewritten, moved, deleted = self.chance.sample(sorted(self.texts), 4)
        title, text = self.texts[edited]
        self.texts[edited] = title, f"{text} {prose(self.chance.random(), 3)}"
        self.texts[rewritten] = self.new_text()
        self.texts[target := self.new_path()] = self.texts.pop(moved)
        answers = [redirect(target, 301), redirect(target), Reply("", 404)]
        self.redirects[moved] = self.chance.choice(answers)
        del self.texts[deleted]
        self.redirects[deleted] = self.chance.choice([Reply("", 410), page("Page not found")])
        self.texts[self.new_path()] = self.new_text()

    def wall(self):
        head = self.chance.choice(["", '<meta name="robots" content="noindex">'])
        words = prose(self.chance.random(), self.chance.choice([3, 200]))
        return lambda seen: page("Hold on", text=f"{WALL_WORD} {words} {id(seen)}", head=head)

    def publish(self, trouble, known):
        self.routes.clear()
        self.routes |= self.redirects | {"/robots.txt": "", "/sitemap.xml": Reply("", 404)}
        self.routes |= {path: page(title, text=text) for path, (title, text) in self.texts.items()}
        self.routes["/"] = page("Home", *self.texts, text=prose("home"))
        if trouble == "challenge":  # Of which a crawl can know only from pages that it has read.
            paths = self.chance.sample(sorted(known & self.texts.keys()), 3)
            self.routes |= dict.fromkeys([*paths, max(self.texts)], self.wall())
        elif trouble in ("outage", "wall"):
            answer = self.wall() if trouble == "wall" else Reply("", 500)
            paths = ["/", *self.texts, *self.redirects][self.chance.randrange(2) :]
            self.routes |= dict.fromkeys(paths, answer)


def essence(row):
    return [row[key] for key in ("url", "title", "content_markdown", "tags", "gone")]


@pytest.mark.parametrize("seed", [0, 2])
@pytest.mark.sweep
def test_ten_troubled_runs_and_three_healthy_ones(engine, site, seed):
    chance = random.Random(seed)
    pages, keep, tags = ChangingSite(chance), seed == 2, ["public"]
    server, follower, cursor, copy = site(with_etags(pages.routes)), {}, "", {}
    for trouble in ["", *(chance.choice(TROUBLES) for _ in range(10)), "", "", ""]:
        if trouble:
            pages.edit()
            tags = chance.choice([tags, tags, ["public"], ["restricted"]])
        pages.publish(trouble, copy.keys())
        engine.crawl(server.url, retry_attempts=0, tags=tags, keep_removed=keep, concurrency=16)

        entries, cursor = feed.read(cursor)
        for change in entries:
            follower[change.document_id] = essence(
                Document.objects.get(pk=change.document_id).as_json()
            )
            if change.kind == "removed":
                del follower[change.document_id]
        exported = [json.loads(line) for line in Export(Filters())]
        assert follower == {row["id"]: essence(row) for row in exported}
        assert not [row["url"] for row in exported if WALL_WORD in row["content_markdown"]]
        copy = {path_of(row["url"]): row for row in exported}

    trusted = {path: row for path, row in copy.items() if not row["held"] and not row["gone"]}
    held = {path for path, row in copy.items() if row["held"]}
    assert trusted.keys() == {"/", *pages.texts} - held
    for path in trusted.keys() - {"/"}:
        title, text = pages.texts[path]
        assert essence(trusted[path])[1:3] == [title, f"# {title}\n\n{text}"]

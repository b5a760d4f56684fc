"""Whatever the order of fetches, a crawl keeps what a plain breadth-first walk would."""

import random
import time

import pytest

from tests.support.crawls import stored
from tests.support.sites import Reply, page, redirect


def random_site(chance):
    paths = [f"/{chance.choice(['', 'x'])}{number}" for number in range(chance.randint(10, 70))]
    graph = {"/": ("page", chance.sample(paths, 4))}
    for path in paths:
        kind = chance.choices(["page", "redirect", "error"], [7, 2, 1])[0]
        graph[path] = kind, chance.sample([*paths, "/"], chance.randint(1, 4))
    return graph


def walk(graph, max_depth):
    seen, kept, level, depth = set(), set(), ["/"], 1
    while level and depth != max_depth + 1:
        deeper = []
        for path in level:
            if path in seen or path.startswith("/x1"):
                continue
            seen.add(path)
            kind, links = graph[path]
            if kind == "redirect":
                level.append(links[0])
            elif kind == "page":
                kept.add(path)
                deeper += links
        level, depth = deeper, depth + 1
    return kept


@pytest.mark.parametrize("seed", range(24))
def test_the_stored_set_is_that_of_a_breadth_first_walk(engine, site, seed):
    chance = random.Random(seed)
    graph = random_site(chance)
    max_depth, max_pages = chance.choice([-1, 2, 3, 4]), chance.choice([0, 0, 3, 10])

    def answer(seen):
        time.sleep(chance.random() * 0.01)  # Shuffles the order of replies.
        kind, links = graph[seen.path]
        return {
            "page": page(f"Page {seen.path}", *links),
            "redirect": redirect(links[0], chance.choice([301, 302])),
            "error": Reply("", chance.choice([404, 500])),
        }[kind]

    server = site({"/robots.txt": "", "*": answer})
    limits = {"max_depth": max_depth, "max_pages": max_pages, "retry_attempts": 1}
    engine.crawl(server.url, exclude_patterns=["/x1"], concurrency=chance.randint(1, 8), **limits)

    expected = walk(graph, max_depth)
    assert stored() <= expected
    assert len(stored()) == min(len(expected), max_pages or len(expected))

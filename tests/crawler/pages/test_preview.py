import random

import pytest

from crawler.pages import preview
from jobs.definitions.parsing import parse_data
from tests.support.crawls import path_of, rows
from tests.support.sites import Reply, page, prose, redirect

pytestmark = pytest.mark.usefixtures("engine")


def preview_of(*urls, **options):
    keys = {"id": "test", "start_urls": list(urls), "rate_limit": 0} | options
    return preview.preview(parse_data(keys), trusted=True)


def outcomes(found):
    return {path_of(row["url"]): (row["outcome"], row["code"]) for row in found.rows}


def random_site(chance, server):
    paths = [f"/{chance.choice(['docs', 'docs', 'docs', 'blog'])}/p{n}" for n in range(12)]

    def ordinary(path, head=""):
        return page(path, *chance.sample(paths, 3), "a.zip", text=prose(path), head=head)

    for path in paths:
        server.routes[path] = chance.choice(
            [ordinary(path)] * 6
            + [Reply("", 404), Reply("", 403), Reply("x", content_type="video/mp4")]
            + [redirect(chance.choice(paths), chance.choice([301, 302]))] * 2
            + [ordinary(path, '<meta name="robots" content="noindex">'), page("Twin")] * 2
        )
    home = ordinary("/docs/")
    gate = redirect("/docs/", **{"Set-Cookie": "ok=1"})
    gated = [lambda seen: home if seen.headers["Cookie"] else gate]
    server.routes["/docs/"] = chance.choice([home, home, Reply("", 403), *gated * 2])
    server.routes["/robots.txt"] = f"User-agent: *\nDisallow: {chance.choice(paths)}$"
    listed = "".join(f"<url><loc>{server.url}{p}</loc></url>" for p in chance.sample(paths, 2))
    server.routes["/sitemap.xml"] = f"<urlset>{listed}</urlset>"
    return chance.choice([{}, {"max_depth": 2}, {"scope": "host"}, {"exclude_patterns": ["p1"]}])


@pytest.mark.parametrize("seed", range(12))
def test_a_preview_and_a_crawl_agree(engine, site, monkeypatch, seed):
    monkeypatch.setattr(preview, "MOST_PAGES", 100)
    server = site()
    options = random_site(random.Random(seed), server)
    found = preview_of(f"{server.url}/docs/", **options)
    job = engine.crawl(f"{server.url}/docs/", **options)

    assert outcomes(found) == {path: (row.outcome, row.code) for path, row in rows(job).items()}
    assert found.error == job.error


@pytest.mark.parametrize(("limit", "stored", "pending"), [(2, 2, 0), (7, 5, 2)])
def test_it_promises_no_more_pages_than_fit(site, limit, stored, pending):
    server = site({"*": lambda seen: page(seen.path, *(f"/{n}" for n in range(250)))})
    found = preview_of(server.url, max_pages=limit)
    kinds = [outcome for outcome, _ in outcomes(found).values()]

    assert (kinds.count("stored"), kinds.count("pending")) == (stored, pending)
    assert "first 200 of the 251 URLs" in found.summary


def test_it_says_that_a_site_hung(site, monkeypatch):
    monkeypatch.setattr(preview, "SECONDS", 0.3)
    server = site({"/": lambda seen: server.closed.wait() and None})
    found = preview_of(server.url)

    assert "0 URLs answered" in found.summary and "No start page could be read" in found.error

import pytest

from crawler.documents import removals
from crawler.frontier import upkeep
from crawler.models import Crawl, Document
from jobs import lifecycle, timeouts
from jobs.models import JobDefinition
from tests.support.crawls import changes, check_counters, codes, document, rows, stored
from tests.support.sites import Reply, page, redirect, with_etags

PATHS = [f"/{name}" for name in "abcde"]


@pytest.fixture
def pages():
    return {"/": page("Home", *PATHS), **{path: page(f"Topic {path}") for path in PATHS}}


@pytest.fixture
def server(site, pages):
    return site(with_etags(pages))


@pytest.fixture
def recrawl(engine, server):
    engine.crawl(server.url)
    server.requests.clear()
    return lambda **options: engine.crawl(server.url, **options)


def test_an_unchanged_site_downloads_one_page_in_turn(recrawl):
    whole = []
    for _ in range(3):
        job = recrawl()
        assert (job.progress["unchanged"], changes(job)) == (6, [])
        whole += [path for path, row in rows(job).items() if row.status_code == 200]

    assert len(whole) == len(set(whole)) == 3


def test_the_feed_holds_exactly_what_changed(recrawl, pages):
    pages |= {"/a": page("Topic /a", "/new", text="Rewritten."), "/new": page("New")}
    pages["/c"] = page("Topic /c", text="This page is about Topic /c. Too.")
    del pages["/b"]
    for path in pages:
        pages[path] = pages[path].replace("</body>", "<footer>New footer</footer></body>")
    job = recrawl()

    expected = [("added", "/new"), ("changed", "/a"), ("changed", "/c"), ("removed", "/b")]
    assert changes(job) == expected
    assert [job.progress[key] for key in ("added", "changed", "unchanged", "removed")] == [
        1,
        2,
        3,
        1,
    ]
    assert "about Topic /a" in document("/a").versions.get().markdown


def test_new_selectors_extract_again_despite_a_304(recrawl):
    recrawl(content_selector="p")

    assert document("/a").content_markdown == "This page is about Topic /a."


@pytest.mark.parametrize(
    ("answer", "removed"),
    [
        (Reply("", 410), True),
        (page("A", head='<meta name="robots" content="noindex">'), True),
        (redirect("/b", 301), True),
        (redirect("/b", 302), False),
        ('<link rel=canonical href=b><meta http-equiv=refresh content="0;url=b">', True),
        ('<meta http-equiv=refresh content="0;url=b">', False),
        (redirect("/missing", 301), True),
        (Reply("", 500), False),
        (Reply("", 403), False),
        (page("503 Service unavailable", text="Try later."), False),
        (page("Wait", text="One moment.", head='<meta name="robots" content="noindex">'), False),
        (page("Page not found", text="Sorry."), False),
        ("", False),
    ],
)
def test_what_removes_a_document(recrawl, pages, answer, removed):
    pages["/a"] = answer
    job = recrawl()

    assert changes(job) == ([("removed", "/a")] if removed else [])


@pytest.mark.parametrize("old_answer", [redirect("/moved-here", 301), Reply("", 404)])
@pytest.mark.parametrize("links", [["/a", "/moved-here"], ["/moved-here"]])
def test_a_page_that_moves_is_not_lost_as_its_own_duplicate(recrawl, pages, old_answer, links):
    pages |= {"/": page("Home", *links, *PATHS[1:]), "/moved-here": pages["/a"], "/a": old_answer}

    assert changes(recrawl()) == [("added", "/moved-here"), ("removed", "/a")]


def test_leaving_the_scope_removes_and_a_limit_does_not(recrawl):
    assert changes(recrawl(max_pages=1)) == changes(recrawl(max_depth=1)) == []
    assert changes(recrawl(exclude_patterns=["/a$"])) == [("removed", "/a")]
    assert changes(recrawl()) == [("added", "/a")]


def test_a_start_page_that_is_diverted_for_now_shrinks_no_scope(engine, site):
    pages = {"/docs/": page("Docs", "a"), "/docs/a": page("A"), "/status/": page("Status")}
    server = site(with_etags(pages))
    engine.crawl(f"{server.url}/docs/")
    pages["/docs/"] = redirect("/status/")
    job = engine.crawl(f"{server.url}/docs/")

    assert (job.progress["removed"], job.progress["held"]) == (0, 0)


def test_unlinked_pages_are_asked_for_at_growing_intervals(recrawl, pages, server):
    pages["/"] = page("Home", *PATHS[1:])
    asked = []
    for run in range(6):
        server.requests.clear()
        recrawl()
        asked += [run] * (server.paths[-1] == "/a")

    assert asked == [0, 1, 4]


def test_an_unlinked_page_that_is_gone_is_removed(recrawl, pages):
    pages["/"] = page("Home", *PATHS[1:])
    del pages["/a"]

    assert changes(recrawl()) == [("removed", "/a")]


def test_an_outage_removes_nothing(recrawl, pages):
    pages.clear()
    job = recrawl()

    assert (job.status, changes(job)) == ("failed", [])


@pytest.mark.parametrize("affected", [PATHS[:3], ["/", *PATHS]])
def test_one_text_at_many_urls_replaces_nothing(recrawl, pages, affected):
    for number, path in enumerate(affected):
        pages[path] = page("Members only", text=f"Subscribe to read on. Ray 7f3a9c0{number}b2")
    job = recrawl()

    assert changes(job) == []
    assert codes(job) == dict.fromkeys(affected, "notice")


def test_pages_that_differ_only_in_an_id_still_change(engine, site):
    server = site({"/": page("Home", *PATHS)})
    for day in (1, 2):
        for number, path in enumerate(PATHS):
            server.routes[path] = f"<title>{path}</title><p>Build 2026010{day}{number}"
        job = engine.crawl(server.url)

    assert changes(job) == [("changed", path) for path in PATHS]


def test_removing_over_half_waits_for_confirmation(recrawl, pages):
    for path in PATHS[:4]:
        del pages[path]
    job = recrawl()
    assert (len(stored()), job.progress["held"], changes(job)) == (6, 4, [])

    removals.confirm(removals.held("test"))
    assert stored() == {"/", "/e"}


def test_a_held_document_that_returns_is_no_longer_held(recrawl, pages):
    whole = dict(pages)
    pages |= dict.fromkeys(PATHS, Reply("", 404))
    recrawl()
    pages |= whole
    recrawl()

    assert not removals.held().exists()


def test_keep_removed_marks_instead(recrawl, pages):
    del pages["/a"]
    recrawl(keep_removed=True)

    assert ("/a" in stored(), document("/a").gone) == (True, True)


@pytest.mark.parametrize("options", [{}, {"max_depth": 20}])
def test_a_budget_goes_to_new_pages_then_the_longest_unchecked(engine, site, options):
    chain = {f"/{n}": page(f"Page {n}", f"/{min(n + 1, 6)}") for n in range(7)}
    server = site(with_etags(chain))
    runs = []
    for _ in range(4):
        server.requests.clear()
        engine.crawl(f"{server.url}/0", max_pages=3, **options)
        runs.append(server.paths)

    assert runs == [["/0", "/1", "/2"], ["/0", "/3", "/4"], ["/0", "/5", "/6"], ["/0", "/1", "/2"]]


@pytest.mark.sweep
def test_a_news_sites_runs_do_not_grow_with_its_archive(engine, site):
    pages, requests = {}, []
    server = site(with_etags(pages))
    for day in range(20):
        pages[f"/story/{day}"] = page(f"Story {day}")
        pages["/"] = page("Front", *(f"/story/{n}" for n in range(max(day - 2, 0), day + 1)))
        requests.append(engine.crawl(server.url).progress["requests"])

    assert Document.objects.count() == 21
    assert max(requests[16:]) == requests[16] == 10


def test_only_the_last_three_jobs_keep_their_urls(recrawl):
    jobs = [recrawl() for _ in range(4)]
    while upkeep.prune():
        pass

    assert [crawl.step.parent for crawl in Crawl.objects.order_by("pk")] == jobs[1:]
    assert len(stored()) == 6


@pytest.mark.parametrize("timed_out", [True, False])
def test_only_a_timeout_writes_the_rewrites_of_a_crawl_cut_short(recrawl, engine, pages, timed_out):
    pages["/a"] = page("Anew", text="Nothing like before.")
    job = lifecycle.start(JobDefinition.objects.get())
    engine.deliver_one()
    engine.deliver_one()  # The fetch task, which leaves only the closing to do.
    if timed_out:
        job.change(seconds_left=0)
        timeouts.count_running_time()
    else:
        lifecycle.cancel(job)
    while upkeep.settle_ended():
        pass

    job.refresh_from_db()
    check_counters(job)
    assert document("/a").title == ("Anew" if timed_out else "Topic /a")


def test_an_error_page_does_not_replace_an_article_on_errors(engine, server, pages):
    pages["/a"] = page("Error handling", text="Catch exceptions where they are raised.")
    engine.crawl(server.url)
    pages["/a"] = page("503 Service unavailable", text="Please wait.")

    assert changes(engine.crawl(server.url)) == []


@pytest.mark.parametrize("start", ["/rss/all.xml", "/old/"])
def test_the_outage_of_one_start_url_removes_nothing(engine, site, server, start):
    other = site({"/old/": redirect("/posts/", 301), "/posts/": page("Posts")})
    item = f"<item><link>{other.url}/posts/</link></item>"
    other.routes["/rss/all.xml"] = Reply(
        f"<rss><channel>{item}</channel></rss>", 200, {}, "text/xml"
    )
    assert engine.crawl(server.url, other.url + start).progress["added"] == 7
    other.routes[start] = Reply("", 503)

    assert changes(engine.crawl(server.url, other.url + start)) == []


def test_a_document_that_slips_past_max_depth_is_still_checked(recrawl, pages):
    pages |= {"/": page("Home", *PATHS[1:]), "/b": page("Topic /b", "/a")}
    del pages["/a"]

    assert changes(recrawl(max_depth=2)) == [("removed", "/a")]


@pytest.mark.parametrize("text", ["This page is about Topic /a. Too.", "Wholly other words"])
@pytest.mark.parametrize("alias_is_new", [False, True])
def test_an_edit_does_not_double_a_page_with_two_urls(recrawl, pages, text, alias_is_new):
    pages |= {"/": page("Home", "/a.html", *PATHS), "/a.html": pages["/a"]}
    if not alias_is_new:
        recrawl()
    pages["/a"] = pages["/a.html"] = page("Topic /a", text=text)
    job = recrawl()

    assert (stored(), codes(job)) == ({"/", *PATHS}, {"/a.html": "duplicate"})
    assert alias_is_new or changes(job) == [("changed", "/a")]


@pytest.mark.parametrize(("old", "new"), [("This page", "No page"), ("<title>", "<title>Own ")])
def test_a_duplicate_that_goes_its_own_way_is_stored(recrawl, pages, old, new):
    pages |= {"/": page("Home", "/a.html", *PATHS), "/a.html": pages["/a"]}
    recrawl()
    pages["/a.html"] = pages["/a"].replace(old, new)

    assert changes(recrawl()) == [("added", "/a.html")]

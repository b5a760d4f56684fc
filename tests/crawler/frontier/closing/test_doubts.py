"""A page is judged by what it was, and doubt about it ends."""

from itertools import count

import pytest

from crawler.documents import diffs, removals
from crawler.models import Crawl
from jobs import lifecycle
from jobs.models import JobDefinition
from tests.support.crawls import changes, codes, document, rows, stored
from tests.support.sites import Reply, page, prose, redirect

P0 = "/docs/p0"
CHALLENGE = page("Einen Moment", head='<meta name="robots" content="noindex,nofollow">')


def test_a_challenge_with_noindex_removes_nothing(manual):
    manual.pages |= dict.fromkeys(manual.paths[:3], CHALLENGE)
    job = manual.crawl()

    assert (job.status, manual.texts()) == ("completed", manual.first_texts)
    assert "3 documents keep their old text" in job.progress["notes"][0]


def test_a_new_page_that_shows_the_challenge_is_not_stored(manual):
    manual.pages["/docs/"] = page("Topic /docs/", *manual.paths, "new", text=prose(("/docs/", 1)))
    manual.pages[P0] = manual.pages["/docs/new"] = page("Hetkinen", text="Tarkistetaan selainta")

    assert codes(manual.crawl()) == {P0: "error_page", "/docs/new": "notice"}


@pytest.mark.parametrize("target", ["/docs/missing", "/blog/post", "http://elsewhere.test/"])
def test_a_permanent_redirect_to_nowhere_removes(manual, target):
    manual.pages[P0] = redirect(target, 301)

    assert changes(manual.crawl()) == [("removed", P0)]


def test_a_lasting_temporary_redirect_leaves_one_document_at_the_new_address(manual):
    manual.pages |= {"/docs/new": manual.pages[P0], P0: redirect("/docs/new")}
    runs = [changes(manual.crawl()) for _ in range(3)]

    assert runs == [[], [], [("added", "/docs/new"), ("removed", P0)]]


def test_pages_that_redirect_to_copies_of_one_notice_have_not_moved(manual):
    for path in manual.paths[:2]:
        manual.pages[path] = redirect(notice := f"/docs/consent?next={path}")
        manual.pages[notice] = page("Consent", text=prose("consent", 500))
    for _ in range(3):
        manual.crawl()

    assert set(manual.held()) == set(manual.paths[:2])


@pytest.mark.parametrize(
    ("title", "words"), [("Page not found", 1), ("404 – Seite nicht gefunden", 300)]
)
def test_a_lasting_soft_404_removes_and_a_failed_run_does_not_count(manual, title, words):
    manual.healthy[P0] = page(title, text=prose("suggestions", words))
    for trouble in (None, Reply("", 503), page("Wartung"), None):
        manual.replace_all(trouble) if trouble else manual.heal()
        assert changes(manual.crawl()) == []
        Crawl.objects.all().delete()  # The count does not rest on URL rows.

    assert changes(manual.crawl()) == [("removed", P0)]


@pytest.mark.parametrize(
    ("answer", "reason"), [(Reply("", 403), "403"), (Reply("", 500), "500"), ("", "no text")]
)
def test_a_page_that_stays_unreadable_is_held_until_it_returns(manual, answer, reason):
    manual.pages[P0] = answer
    held = [manual.crawl().progress["held"] for _ in range(3)]
    assert held == [0, 0, 1] and reason in manual.held()[P0]

    manual.heal()
    assert (changes(manual.crawl()), manual.held()) == ([], {})


def test_a_withdrawal_is_held_for_a_person_to_accept_or_dismiss(manual):
    for path in manual.paths[:3]:
        manual.pages[path] = manual.page(path, text="This feature was withdrawn. It is unsafe")
    job = [manual.crawl() for _ in range(3)][-1]
    assert manual.texts() == manual.first_texts and "It is unsafe" in manual.held()[P0]

    removals.confirm(removals.held().filter(pk=document(P0).pk))
    assert removals.dismiss(removals.held()) == 2
    assert (changes(job), manual.held()) == ([("changed", P0)], {})
    assert "withdrawn" in manual.texts()[P0]


def test_a_start_url_that_stays_redirected_to_a_new_version_drops_the_old(engine, site):
    server = site({"/docs/": redirect("/docs/v1/")})
    for version in ("/docs/v1/", "/docs/v2/"):
        server.routes[version] = page(version, "a", text=prose(version))
        server.routes[f"{version}a"] = page(f"{version}a", text=prose(f"{version}a"))
    engine.crawl(f"{server.url}/docs/")
    server.routes["/docs/"] = redirect("/docs/v2/")
    removed = [engine.crawl(f"{server.url}/docs/").progress["removed"] for _ in range(3)]

    assert (removed, stored()) == ([0, 0, 2], {"/docs/v2/", "/docs/v2/a"})


@pytest.mark.parametrize("year", ["1971", "1970"], ids=["same date", "rolled back"])
def test_a_spot_check_finds_false_validators_and_they_are_never_believed_again(engine, site, year):
    texts = {path: prose(path) for path in ("/", "/a", "/b")}
    stamp = {"Last-Modified": "Fri, 01 Jan 1971 00:00:01 GMT"}

    def answer(seen):
        if seen.headers["If-Modified-Since"]:
            return Reply("", 304, stamp)
        return Reply(page(seen.path, *texts, text=texts[seen.path]), 200, stamp)

    server = site(dict.fromkeys(texts, answer))
    engine.crawl(server.url)
    stamp["Last-Modified"] = stamp["Last-Modified"].replace("1971", year)
    texts |= {path: f"{text} More." for path, text in texts.items()}
    job = engine.crawl(server.url)
    assert job.progress["changed"] == 3 and "fetched whole" in job.progress["notes"][0]

    texts["/b"] += " Again."
    assert changes(engine.crawl(server.url)) == [("changed", "/b")]


def test_tags_and_the_gone_mark_reach_the_feed(manual):
    assert [kind for kind, _ in changes(manual.crawl(tags=["restricted"]))] == ["changed"] * 9
    options = {"tags": ["restricted"], "keep_removed": True}
    del manual.pages[P0]
    assert (changes(manual.crawl(**options)), document(P0).gone) == ([("changed", P0)], True)
    manual.heal()
    assert (changes(manual.crawl(**options)), document(P0).gone) == ([("changed", P0)], False)


@pytest.mark.parametrize("target", ["/mail#{}", "/file?expires={}&id=1", "/signed/{}/file.zip"])
def test_a_link_that_differs_in_each_response_is_no_change(engine, site, target):
    keys, fixed = count(1000), ["/old"]

    def answer(seen):
        links = f'<a href="{target.format(next(keys))}">one</a> <a href="{fixed[0]}">two</a>'
        return page("Home", text=f"{prose(1)} {links}")

    server = site({"/": answer})
    runs = [changes(engine.crawl(server.url, follow_links=False)) for _ in range(3)]
    assert (runs, len(server.paths)) == ([[("added", "/")], [], []], 4)

    fixed[0] = "/new"
    assert changes(engine.crawl(server.url, follow_links=False)) == [("changed", "/")]


def test_a_diff_shows_a_new_title(manual):
    manual.pages[P0] = manual.pages[P0].replace("<title>Topic", "<title>Subject")
    manual.crawl()
    [revision] = diffs.of_document(document(P0))

    assert f"-Title: Topic {P0}\n+Title: Subject {P0}" in revision.diff.as_text()


def test_other_selectors_may_keep_a_small_part_of_every_page(manual):
    job = manual.crawl(content_selector="h1")

    assert (job.status, job.progress["changed"]) == ("completed", 9)


def test_a_full_run_believes_no_validator(manual, engine):
    job = lifecycle.start(JobDefinition.objects.get(), full=True)
    engine.drain()

    assert {row.status_code for row in rows(job).values()} == {200}


@pytest.mark.parametrize("manual", [3], indirect=True)
def test_a_page_that_was_gone_may_come_back_shorter(manual):
    del manual.pages[P0]
    manual.crawl(keep_removed=True)
    manual.pages[P0] = manual.page(P0, text="Back, and brief.")
    manual.crawl(keep_removed=True)

    assert ("brief" in manual.texts()[P0], document(P0).gone) == (True, False)

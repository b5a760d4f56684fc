"""A run is judged as a whole."""

from itertools import count

import pytest

from crawler.documents import removals
from crawler.frontier.closing import rechecks
from tests.support.crawls import changes, stored
from tests.support.sites import Reply, page, prose, redirect

NOINDEX = '<meta name="robots" content="noindex,nofollow">'
PASSWORD = '<form><input type="password"></form>'
serial = count()


def parked(seen):
    words = prose(next(serial), 90).split()
    links = " ".join(f'<a href="/docs/{word}">{word}</a>' for word in words[:3])
    return page("example.test", text=f"{links} {' '.join(words[3:])}")


WALLS = {
    "sign-in": lambda seen: page(f"Topic {seen.path}", text=f"Bitte anmelden {PASSWORD}"),
    "noindex sign-in": lambda seen: page("Connexion", text=PASSWORD, head=NOINDEX),
    "queue": lambda seen: page(f"Topic {seen.path}", text=f"あなたの順番: {next(serial)}"),
    "long notice": lambda seen: page(f"Topic {seen.path}", text=prose("terms", 300)),
    "varying": lambda seen: page(seen.path, text=f"{prose(seen.path, 4)} {prose('terms', 300)}"),
    "parked": parked,
}


@pytest.mark.parametrize("wall", WALLS)
def test_a_wall_fails_the_job_and_changes_nothing(manual, wall):
    manual.replace_all(WALLS[wall])
    job = manual.crawl()

    assert (job.status, changes(job), manual.texts()) == ("failed", [], manual.first_texts)
    assert "9 of the 9 stored pages" in job.error and "documents confirm" in job.error

    manual.heal()
    assert (manual.crawl().status, manual.held()) == ("completed", {})


@pytest.mark.parametrize("manual", [2], indirect=True)
@pytest.mark.parametrize(
    ("text", "options"),
    [(prose("terms", 300), {"max_pages": 2}), (PASSWORD, {"headers": {"Accept-Language": "fr"}})],
    ids=["two pages asked", "extracted anew"],
)
def test_a_wall_is_known_under_other_options(manual, text, options):
    manual.replace_all(lambda seen: page(f"Topic {seen.path}", text=text))

    assert (manual.crawl(**options).status, manual.texts()) == ("failed", manual.first_texts)


def test_a_wall_in_place_of_the_feed_that_a_crawl_starts_from_is_not_stored(engine, site):
    server = site({path: page(path, text=prose(path)) for path in ("/a", "/b")})
    items = "".join(f"<item><link>{server.url}{path}</link></item>" for path in server.routes)
    feed = Reply(f"<rss><channel>{items}</channel></rss>", content_type="application/rss+xml")
    server.routes["/feed/"] = feed
    engine.crawl(f"{server.url}/feed/")
    server.routes |= dict.fromkeys(server.routes, page("Un instant"))

    assert (engine.crawl(f"{server.url}/feed/").status, stored()) == ("failed", {"/a", "/b"})


def test_a_person_can_accept_a_wall(manual):
    manual.replace_all(lambda seen: page(f"Topic {seen.path}", text="This manual has closed."))
    assert "This manual has closed." in manual.crawl().error

    assert removals.confirm(removals.held()) == {"replaced": 9}
    assert all("has closed" in text for text in manual.texts().values())
    assert manual.crawl().status == "completed"


@pytest.mark.parametrize("manual", [0], indirect=True)
def test_a_site_of_one_page_is_judged_too(manual):
    manual.replace_all(page("Un instant", text="Vérification…"))

    assert (manual.crawl().status, manual.texts()) == ("failed", manual.first_texts)


@pytest.mark.parametrize("refusal", [Reply("", 403), Reply("", 503), redirect("/wait")])
def test_a_site_that_mostly_refuses_loses_and_gains_nothing(manual, refusal):
    manual.pages |= dict.fromkeys(manual.paths[:6], refusal) | {"/wait": page("Warteraum")}
    manual.pages[manual.paths[7]] = manual.page(manual.paths[7], edition=2)
    del manual.pages[manual.paths[6]]

    assert manual.crawl(scope="host").status == "failed"
    assert manual.texts() == manual.first_texts


def test_a_real_rewrite_of_every_page_goes_straight_through(manual):
    manual.pages |= {path: manual.page(path, edition=2) for path in manual.pages}
    job = manual.crawl()

    assert (job.status, job.progress["changed"], manual.held()) == ("completed", 9, {})


@pytest.mark.parametrize("manual", [3], indirect=True)
def test_a_new_template_for_pages_made_from_one_goes_straight_through(manual):
    for template in ("old", "new"):
        for path in manual.paths:
            filler = prose(template, 70 if template == "old" else 300)
            own = prose(path, 30 if template == "old" else 4)
            manual.pages[path] = manual.page(path, text=f"{own} {filler}")
        assert manual.crawl().progress["changed"] == 3


@pytest.mark.parametrize("relinked", [False, True])
@pytest.mark.parametrize("manual", [3], indirect=True)
def test_a_site_that_moves_every_page_is_not_held(manual, relinked):
    moved = [f"{path}/" for path in manual.paths]
    for old, new in zip(manual.paths, moved, strict=True):
        manual.pages |= {new: manual.pages[old], old: redirect(new, 301)}
    if relinked:
        manual.paths = moved
        manual.pages["/docs/"] = manual.page("/docs/")
    job = manual.crawl()

    assert (stored(), manual.held(), job.progress.get("notes")) == ({"/docs/", *moved}, {}, None)


@pytest.mark.parametrize("words", [5, 400])
@pytest.mark.parametrize("manual", [20], indirect=True)
def test_a_welcome_page_in_place_of_a_large_manual_removes_nothing(manual, monkeypatch, words):
    monkeypatch.setattr(rechecks, "MOST_RECHECKS", 4)
    manual.pages.clear()
    manual.pages["/docs/"] = page("Welcome", text=prose("welcome", words))
    for _ in range(3):
        job = manual.crawl()
        assert (manual.texts(), len(manual.held())) == (manual.first_texts, 21)
        assert "none was removed or overwritten" in job.progress["notes"][0]

    assert removals.confirm(removals.held()) == {"removed": 20, "replaced": 1}


def test_a_series_of_runs_removes_no_more_than_one_could(manual):
    for first in (0, 2, 4, 6):
        for path in manual.paths[first : first + 2]:
            del manual.pages[path]
        manual.crawl()

    assert (len(stored()), set(manual.held())) == (5, set(manual.paths[4:]))


def test_a_site_that_replaces_its_pages_as_it_goes_is_never_held(manual):
    for run in range(4):
        for _ in range(3):
            del manual.pages[manual.paths.pop(0)]
            manual.paths.append(path := f"/docs/new{run}-{len(manual.pages)}-{next(serial)}")
            manual.pages[path] = manual.page(path)
        manual.pages["/docs/"] = manual.page("/docs/")
        manual.crawl()

    assert (stored(), manual.held()) == (set(manual.pages), {})


@pytest.mark.parametrize("login", ["/login", "/anmelden"])
def test_a_redirect_to_a_sign_in_page_stores_no_strays(manual, login):
    posts = [f"/blog/{n}" for n in range(4)]
    manual.replace_all(redirect(login))
    manual.pages[login] = page("Anmelden", *posts, text=PASSWORD)
    manual.pages |= {post: page(post, text=prose(post, 300)) for post in posts}
    job = manual.crawl()

    assert (job.status, manual.texts()) == ("failed", manual.first_texts)
    assert "wants a sign-in" in job.error


def test_a_redirect_to_a_waiting_room_stores_no_strays(manual):
    manual.replace_all(redirect("/room"))
    manual.pages["/room"] = page("Room", "/post", text=prose("room", 300))
    manual.pages["/sitemap.xml"] = Reply(f"{manual.server.url}/listed", content_type="text/plain")
    manual.pages |= {post: page(post, text=prose(post, 500)) for post in ("/post", "/listed")}

    assert (manual.crawl().status, manual.texts()) == ("failed", manual.first_texts)

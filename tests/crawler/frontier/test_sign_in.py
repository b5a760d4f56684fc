import pytest

from jobs import logs
from jobs.errors import Refused
from jobs.outbound import secrets
from tests.support.crawls import codes, document, stored
from tests.support.sites import Reply, page, redirect

FORM = '<title>Log in</title><h1>Log in</h1><form><input type="password"></form>'


@pytest.mark.parametrize(
    ("options", "header", "value"),
    [
        ({"auth": {"bearer": "{key}"}}, "Authorization", "Bearer s=3cret"),
        (
            {"auth": {"username": "me", "password": "{key}"}},
            "Authorization",
            "Basic bWU6cz0zY3JldA==",
        ),
        ({"auth": {"headers": {"X-Key": "{key}"}}}, "X-Key", "s=3cret"),
        ({"auth_id": "key"}, "Cookie", "s=3cret"),
    ],
)
def test_credentials_go_to_their_origin_alone(engine, site, options, header, value):
    other = site({"/x": page("X")})
    server = site(
        {"/": page("Home", "/out", "/logout", "/?do=sign_out"), "/out": redirect(f"{other.url}/x")}
    )
    secrets.save("key", "s=3cret", server.url)
    job = engine.crawl(server.url, allowed_hosts=[other.url], **options)

    assert server.paths == ["/", "/out"]
    assert {request.headers[header] for request in server.requests} == {value}
    assert {request.headers[header] for request in other.requests} == {None}
    assert "3cret" not in str([job.snapshot, job.toml, list(logs.of_tree(job).values())])


@pytest.mark.parametrize("lapse", [Reply("", 401), redirect("/login?next=/a"), FORM])
def test_a_lapsed_sign_in_fails_the_job_and_changes_nothing(engine, site, lapse):
    server = site({"/": page("Home", "/a", "/b"), "/a": page("A"), "/b": page("B"), "/login": FORM})
    secrets.save("key", "s=1", server.url)
    engine.crawl(server.url, auth_id="key")
    server.routes |= {"/a": lapse, "/b": Reply("", 404)}
    job = engine.crawl(server.url, auth_id="key")

    assert (job.status, job.progress["changed"], stored()) == ("failed", 0, {"/", "/a", "/b"})
    assert "sign-in has lapsed" in job.error


def test_a_link_to_the_sign_in_page_is_no_lapse(engine, site):
    server = site({"/": page("Home", "/login", "/admin"), "/login": FORM, "/admin": Reply("", 403)})
    secrets.save("key", "s=1", server.url)
    job = engine.crawl(server.url, auth_id="key")

    assert (job.status, codes(job)) == ("completed", {"/login": "sign_in_page", "/admin": "http"})


@pytest.mark.parametrize(("name", "said"), [("missing", "is not set"), ("key", "may not go to")])
def test_a_secret_that_cannot_be_used_fails_before_any_request(engine, site, name, said):
    server = site()
    secrets.save("key", "s=1", "https://elsewhere.test")
    job = engine.run({"start_urls": server.url, "auth_id": name})

    assert (said in job.error, server.requests) == (True, [])


@pytest.mark.parametrize("cookie", ["sid=deleted; Path=/legacy; Max-Age=0", "sid=x; Path=/legacy"])
def test_a_cookie_for_another_path_leaves_the_users_own_alone(engine, site, cookie):
    def signed_in(seen):
        return page(seen.path, "/old") if seen.headers["Cookie"] == "sid=1" else Reply("", 401)

    server = site({"/old": redirect("/new", **{"Set-Cookie": cookie}), "*": signed_in})
    secrets.save("key", "sid=1", server.url)

    assert (engine.crawl(server.url, auth_id="key").status, stored()) == (
        "completed",
        {"/", "/new"},
    )


def test_plain_headers_are_sent_and_secret_ones_refused(engine, site):
    server = site({"/": lambda seen: page(seen.headers["Accept-Language"])})
    engine.crawl(server.url, headers={"Accept-Language": "fr"})
    assert document("/").title == "fr"

    for name in ("Authorization", "Cookie", "X-Api-Key", "Host"):
        with pytest.raises(Refused, match=name):
            engine.crawl(server.url, headers={name: "3cret"})

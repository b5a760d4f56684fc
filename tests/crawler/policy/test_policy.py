import tracemalloc

import pytest

from crawler.policy import link_rules, listings, robots, traps
from crawler.policy.health import Health
from crawler.policy.identity import identity
from crawler.policy.scope import Scope


@pytest.mark.parametrize(
    ("written", "same_as"),
    [
        ("/a?utm_source=x&id=1&fbclid=y", "/a?id=1"),
        ("/a;jsessionid=AB12?x=1", "/a?x=1"),
        ("/a?sid=0123456789abcdef0123", "/a"),
        ("/a?session=keynote&sid=12", "/a?session=keynote&sid=12"),
        ("/%7e%41%2f%c3%a9", "/~A%2F%C3%A9"),
    ],
)
def test_identity(written, same_as):
    assert identity(f"http://a.test{written}") == f"http://a.test{same_as}"


@pytest.mark.parametrize(
    ("url", "inside"),
    [
        ("https://www.a.test/docs/x", True),
        ("http://a.test/docs", True),
        ("http://a.test/docs2/x", False),
        ("http://a.test:81/docs/x", False),
        ("http://sub.a.test/docs/x", False),
        ("http://a.test.evil.test/docs/x", False),
        ("http://cdn.test:8443/anything", True),
    ],
)
def test_scope(url, inside):
    scope = Scope(["http://a.test/docs/"], allowed_hosts=["cdn.test"])
    scope.folders = ("a.test/docs/",)

    assert (scope.judge(url) is None) == inside


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("User-agent: *\nDisallow: /\nUser-agent: QUAERO\nDisallow:", True),
        ("User-agent: Quaero/1.0\nDisallow: /a", False),
        ("User-agent: quaerobot\nUser-agent: qua\nDisallow: /", True),
        ("User-agent: quaero\nDisallow: /x\n\nUser-agent: quaero\nDisallow: /a", False),
        ("User-agent: *\nDisallow: /a/b\nAllow: /a/b", True),
        ("User-agent: *\nAllow: /a\nDisallow: /*?q=", False),
        ("User-agent: *\nDisallow: /A", True),
        ("User-agent: *\r\nDisallow: /%61 # an escaped a\r\n", False),
    ],
)
def test_robots_txt(text, allowed):
    assert robots.Robots(text).allows("http://a.test/a/b?q=1") == allowed


@pytest.mark.parametrize(
    ("value", "noindex"),
    [
        ("NoIndex, follow", True),
        ("none", True),
        ("quaero: noindex", True),
        ("googlebot: nofollow, noindex", False),
        ("max-image-preview:none", False),
        ("unavailable_after: Fri, 25 Jun 2010 15:00:00 PST, noindex", True),
    ],
)
def test_directives(value, noindex):
    assert ("noindex" in robots.directives([value])) == noindex


@pytest.mark.parametrize(
    ("path", "refused"),
    [
        ("/logout.action", True),
        ("/users/sign_out", True),
        ("/index.php?title=Special:UserLogout", True),
        ("/account/sign-off", True),
        ("/blog-outline", False),
        ("/wiki/Release-sign-off-checklist", False),
        ("/wiki/File:Map.png", False),
        ("/guide.pdf", False),
    ],
)
def test_link_rules_when_signed_in(path, refused):
    assert bool(link_rules.refusal(f"http://a.test{path}", "web", signed_in=True)) == refused


def test_only_an_absurd_url_is_a_trap_by_itself():
    assert traps.in_url("http://a.test" + "/a/b" * 7)
    assert not traps.in_url("http://a.test/a/b/a/b/1/1/1/1/1/1/1/1?" + "tag=x&" * 10)


def test_a_host_is_slowed_while_it_struggles_and_recovers_with_it():
    health, penalties = Health(), []
    for now, status in enumerate([503, 503, 429, 429] + [200] * 12):
        health.answered(f"/{now}", status, now, now + 0.1, delay=0)
        penalties.append(health.penalty)

    assert penalties[:4] == [0, 0.25, 0.5, 1]
    assert penalties[-1] == 0


def test_requests_that_fail_together_count_once():
    health = Health()
    for number in range(64):
        health.answered(f"/{number}", None, started=1, now=30 + number, delay=0)

    assert (health.failures, health.is_dead) == (1, False)


@pytest.mark.parametrize(
    ("path", "is_sign_in"),
    [("/sso", True), ("/SSO/start", True), ("/a/SAML?r=1", True), ("/display/IT/SSO", False)],
)
def test_sign_in_urls(path, is_sign_in):
    assert link_rules.is_sign_in_url(f"http://a.test{path}") == is_sign_in


def test_a_host_allowed_on_any_port_is_no_user_name():
    assert not Scope(["http://a.test/"], allowed_hosts=["b.test"]).is_on_site(
        "http://b.test:x@c.test/"
    )


def test_many_agents_in_one_group_take_little_memory():
    lines = [f"{key}{n}" for key in ("User-agent: bot", "Disallow: /") for n in range(1000)]
    tracemalloc.start()
    rules = robots.Robots("\n".join(["User-agent: *", *lines]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert (rules.allows("http://a.test/7"), peak < 10_000_000) == (False, True)


def test_a_line_that_the_size_limit_cuts_is_dropped():
    body = b"User-agent: *\n".ljust(robots.MAX_SIZE - 12, b"#") + b"\nDisallow: /"

    assert robots.Robots(robots.decode(body)).allows("http://a.test/")


def test_one_bare_ampersand_spoils_no_sitemap_entry():
    written = ["/?a=1&b=2", "/?c=1&amp;d=2", "<![CDATA[/?e=1&f=2]]>"]
    body = f"<urlset>{''.join(f'<url><loc>{loc}</loc></url>' for loc in written)}</urlset>"
    pages = listings.read(body.encode(), "http://a.test/").pages

    assert [url.partition("?")[2] for url in pages] == ["a=1&b=2", "c=1&d=2", "e=1&f=2"]


def test_a_feed_may_start_with_any_number_of_blank_lines():
    feed = b"<rss><channel><item><link>http://a.test/1</link></item></channel></rss>"
    body = b'<?xml version="1.0"?>' + b"\n" * 500_000 + feed

    assert listings.read(body, "http://a.test/").pages == ["http://a.test/1"]

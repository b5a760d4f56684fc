import pytest

from crawler.policy import link_rules, robots, traps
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
        ("/blog-outline", False),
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

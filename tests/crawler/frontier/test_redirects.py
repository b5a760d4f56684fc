import ssl

import pytest
import trustme

from crawler.models import Document
from jobs.outbound import connections
from tests.support.crawls import codes, rows, stored
from tests.support.sites import Reply, page, redirect


def test_a_redirect_off_the_site_is_not_followed(engine, site):
    other = site({"/": page("Other", "/more")})
    job = engine.crawl(site({"/": page("Home", "/out"), "/out": redirect(other.url)}).url)

    assert not other.requests
    assert other.url in rows(job)["/out"].reason


def test_a_start_url_that_leaves_its_site_fails_naming_the_target(engine, site):
    other = site()
    job = engine.crawl(site({"/": redirect(f"{other.url}/new")}).url)

    assert (job.status, other.requests) == ("failed", [])
    assert f"start from {other.url}/new" in job.error


def test_the_https_and_www_twin_is_the_same_site(engine, site, configure, monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("www.a.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    configure(ca_bundle=str(tmp_path / "ca.pem"))
    plain = site({"*": lambda seen: redirect(f"https://www.a.test{seen.path}", 301)})
    secure = site({"/": page("Home", "/one"), "/one": page("One")}, tls=tls)
    # The default ports of both names lead to our two servers.
    ports = {80: int(plain.url.split(":")[2]), 443: int(secure.url.split(":")[2])}
    dial = connections.create_connection
    monkeypatch.setattr(connections, "vetted_addresses", lambda *args, **kwargs: ["127.0.0.1"])
    monkeypatch.setattr(
        connections, "create_connection", lambda to, *a, **k: dial((to[0], ports[to[1]]), *a, **k)
    )
    engine.crawl("http://a.test/")

    urls = set(Document.objects.values_list("url", flat=True))
    assert urls == {"https://www.a.test/", "https://www.a.test/one"}


def test_each_hop_obeys_robots_and_patterns(engine, site):
    server = site({"/": page("Home", "/a", "/b"), "/a": redirect("/no"), "/b": redirect("/skip")})
    server.routes["/robots.txt"] = "User-agent: *\nDisallow: /no"
    job = engine.crawl(server.url, exclude_patterns=["skip"])

    assert sorted(server.paths) == ["/", "/a", "/b"]
    assert (codes(job)["/no"], codes(job)["/skip"]) == ("robots", "excluded")


def test_loops_and_endless_chains_fail(engine, site):
    routes = {
        "/": page("Home", "/self", "/a", "/n/0", "/bad", "/none"),
        "/self": redirect("/self"),
        "/a": redirect("/b"),
        "/b": redirect("/a"),
        "/bad": redirect("http://[x/"),
        "/none": Reply("", 302),
        "/robots.txt": Reply("", 404),
        "*": lambda seen: redirect(f"/n/{int(seen.path[3:]) + 1}"),
    }
    found = codes(engine.crawl(site(routes).url))

    assert {found[path] for path in ("/self", "/b", "/n/10")} == {"redirect_loop"}
    assert {found[path] for path in ("/bad", "/none")} == {"bad_redirect"}


def test_a_loop_that_sets_new_cookies_for_ever_still_ends(engine, site):
    def bounce(seen):
        cookie = f"c{len(server.requests)}=1"
        return redirect("/b" if seen.path == "/a" else "/a", **{"Set-Cookie": cookie})

    server = site({"/": page("Home", "/a"), "/a": bounce, "/b": bounce})

    assert "redirect_loop" in codes(engine.crawl(server.url)).values()


def behind_cookie(title, *links, gate):
    def answer(seen):
        return page(title, *links) if "ok=1" in seen.headers.get("Cookie", "") else gate(seen)

    return answer


def test_a_cookie_set_by_a_redirect_to_the_same_url(engine, site):
    def gate(seen):
        return redirect(seen.path, **{"Set-Cookie": "ok=1; Path=/"})

    routes = {"/": behind_cookie("Home", "/a", gate=gate), "/a": behind_cookie("A", gate=gate)}
    engine.crawl(site(routes).url)

    assert stored() == {"/", "/a"}


def test_every_page_gets_through_a_shared_cookie_gate(engine, site):
    paths = [f"/{n}" for n in range(12)]
    routes = {path: behind_cookie(path, gate=lambda seen: redirect("/gate")) for path in paths}
    routes |= {"/": page("Home", *paths), "/gate": redirect("/", **{"Set-Cookie": "ok=1"})}
    engine.crawl(site(routes).url)

    assert stored() == {"/", *paths}


def test_a_start_page_behind_a_cookie_gate(engine, site):
    routes = {
        "/docs/": behind_cookie("Docs", "a", gate=lambda seen: redirect("/gate")),
        "/gate": redirect("/docs/", **{"Set-Cookie": "ok=1"}),
        "/docs/a": page("A"),
    }
    engine.crawl(site(routes).url + "/docs/")

    assert stored() == {"/docs/", "/docs/a"}


def test_a_redirect_that_adds_a_session_is_the_same_page(engine, site):
    engine.crawl(site({"/": redirect("/?PHPSESSID=1"), "/?PHPSESSID=1": page("Home")}).url)

    assert stored() == {"/"}


def test_meta_refresh_and_frames_are_followed(engine, site):
    routes = {
        "/": '<meta http-equiv="refresh" content="0; url=/frames"><p>Moved</p>',
        "/frames": '<frameset><frame src="/left"><frame src="/right"></frameset>',
        "/left": page("Left"),
        "/right": page("Right"),
    }

    assert engine.crawl(site(routes).url).status == "completed"
    assert stored() == {"/left", "/right"}


def test_a_redirect_keeps_its_depth(engine, site):
    routes = {
        "/": page("Home", "/a", "/r"),
        "/a": page("A", "/target"),
        "/r": redirect("/r2"),
        "/r2": redirect("/target"),
        "/target": page("Target", "/deep"),
    }
    job = engine.crawl(site(routes).url, max_depth=2)

    assert stored() == {"/", "/a", "/target"}
    assert codes(job)["/deep"] == "depth"


@pytest.mark.parametrize("gate", ["", "/gate?to="])
def test_a_gate_cookie_that_is_renewed_in_mid_crawl(engine, site, gate):
    served = []

    def answer(seen):
        cookie = f"pass={int(len(served) > 4)}"
        if seen.path.startswith("/gate"):
            return redirect(seen.path.partition("=")[2], **{"Set-Cookie": cookie})
        if seen.headers["Cookie"] != cookie:
            return redirect(gate + seen.path, **({} if gate else {"Set-Cookie": cookie}))
        served.append(seen.path)
        return page(seen.path, *(f"/{n}" for n in range(20)))

    engine.crawl(site({"/robots.txt": "", "*": answer}).url)

    assert len(stored()) == 21


@pytest.mark.parametrize("rotates", [False, True])
def test_a_bounce_through_ever_new_urls_ends(engine, site, rotates):
    def check(seen):
        return redirect("/account", **{"Set-Cookie": f"s={len(server.paths) * rotates}"})

    server = site({"/": page("Home", "/account"), "/check": check})
    server.routes["/account"] = lambda seen: redirect(f"/check?state={len(server.paths)}")
    engine.crawl(server.url, max_pages=5)

    assert len(server.paths) < 20


def test_a_gate_that_renews_its_cookie_through_one_url(engine, site):
    served = []

    def answer(seen):
        cookie = f"pass={len(served) // 6}"
        if seen.path == "/gate":
            return redirect("/", **{"Set-Cookie": cookie})
        if seen.headers["Cookie"] != cookie:
            return redirect("/gate")
        served.append(seen.path)
        return page(seen.path, *(f"/{n}" for n in range(20)))

    engine.crawl(site({"/robots.txt": "", "/sitemap.xml": "", "*": answer}).url)

    assert len(stored()) == 21

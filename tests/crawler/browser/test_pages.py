"""Single pages: slow ones, bad ones, and those that try to reach what they should not."""

import select
import socket
import threading
from itertools import pairwise

import pytest

from crawler.browser import loading, tabs
from crawler.pages import resources
from crawler.pages.scrape import NotScraped, scrape, visitor_for
from jobs.outbound import secrets
from tests.support.apps import app, script
from tests.support.sites import Reply, json_reply, page, redirect
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("engine")


def reader(server, **options):
    """A function from a path to its Markdown, or to the reason that it has none."""
    visitor = visitor_for([server.url], {"rate_limit": 0} | options, trusted=True)

    def read(path):
        try:
            return scrape(server.url + path, visitor).page.markdown
        except NotScraped as error:
            return f"{error.code}: {error}"

    return read


def test_text_is_found_however_it_arrives(site):
    scripts = {
        "timers": "setTimeout(() => setTimeout(() => show('Here'), 100), 100)",
        "long-timer": "setTimeout(() => show('Here'), 1100)",
        "frame": "requestAnimationFrame(() => requestIdleCallback(() => show('Here')))",
        "post": "show((await get('/echo', {method: 'POST', body: 'Here'})).body)",
        "worker": "new Worker('/worker.js').onmessage = (event) => show(event.data)",
        "dialogs": "alert(1); confirm(2); prompt(3); show('Here')",
        "scrolling": """root.style.marginTop = '5000px';
            new IntersectionObserver(([e]) => e.isIntersecting && show('Here')).observe(root)""",
        "slots": """root.innerHTML = 'Here';
            root.attachShadow({mode: 'closed'}).innerHTML = '<h1>App</h1><p><slot>No</slot>'""",
        "reload": """if (document.cookie) show('Here');
            else { document.cookie = 'a=1'; location.reload() }""",
        "forwarding": "location.replace('/timers')",
        "router": "history.replaceState(null, '', '/post'); show('Not yet')",
    }
    server = site({f"/{name}": app(code) for name, code in scripts.items()})
    server.routes["/echo"] = lambda seen: json_reply({"body": seen.body.decode()})
    server.routes["/worker.js"] = script("postMessage('Here')")
    read = reader(server)

    assert {name: read(f"/{name}") for name in scripts} == dict.fromkeys(scripts, "# App\n\nHere")


def test_a_page_that_never_settles_is_read_as_it_stands(site, monkeypatch):
    monkeypatch.setattr(loading, "PATIENCE", 0.5)
    ticker = "await get('/data'); show('Here'); setInterval(() => show('Here'), 30)"
    server = site({"/": app(ticker), "/data": json_reply({})})

    assert reader(server)("/") == "# App\n\nHere"


def test_time_in_which_a_page_cannot_run_does_not_count_against_it(site, monkeypatch):
    monkeypatch.setattr(loading, "PATIENCE", 0.3)
    stall = "for (const end = Date.now() + 400; Date.now() < end; );"
    server = site({"/": app(f"{stall} setTimeout(() => show('Here'), 100)")})

    assert reader(server)("/") == "# App\n\nHere"


def test_a_bad_page_fails_alone(site, monkeypatch):
    monkeypatch.setattr(loading, "GRACE", 0.5)
    monkeypatch.setattr(resources, "MOST_REQUESTS", 3)
    scripts = {
        "/loop": "while (true);",
        "/hog": "const kept = []; while (true) kept.push(new Uint8Array(2e8));",
        "/greedy": "for (let n = 0; n < 9; n++) await fetch('/data?' + n); show('All');",
        "/good": "show('Here')",
    }
    server = site({path: app(code) for path, code in scripts.items()} | {"/data": ""})
    read = reader(server)

    assert "scripts were still busy after 0.5 s" in reader(server, request_timeout="500ms")("/loop")
    assert read("/hog").startswith(("javascript", "render"))
    assert "at most 3 requests" in read("/greedy") and "/data?3" not in server.paths
    assert read("/good") == "# App\n\nHere"


@pytest.mark.parametrize("victim", ["tab", "browser"])
def test_a_crash_fails_only_the_page_in_hand(site, victim):
    def crash(seen):
        chromium = tabs.pool.chromium
        if victim == "browser":
            chromium.stop()
        for session in list(chromium.inboxes):
            chromium.send("Page.crash", {}, session)
        server.closed.wait()

    server = site({"/": app("await get('/crash')"), "/crash": crash, "/good": app("show('Here')")})
    read = reader(server)

    assert read("/").startswith("render: Rendering failed.")
    assert read("/good") == "# App\n\nHere"


def test_a_page_stops_when_its_owner_does(site):
    asked = threading.Event()
    server = site({"/": app("await get('/wait')")})
    server.routes["/wait"] = lambda seen: asked.set() or (server.closed.wait() and None)
    visitor = visitor_for([server.url], {"rate_limit": 0}, trusted=True)
    visitor.client.owner.stopping = asked.is_set

    with pytest.raises(loading.Interrupted):
        scrape(f"{server.url}/", visitor)


def test_nothing_gets_past_the_guard(site, tmp_path):
    (secret := tmp_path / "secret.js").write_text("document.title = 'leaked'")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        host, stun = (f"127.0.0.1:{sock.getsockname()[1]}" for sock in (tcp, udp))
        other = f"http://{host}/"
        tags = f"""<img src="{other}"><iframe src="{other}"></iframe><video src="{other}"></video>
            <link rel="preconnect" href="{other}"><link rel="prefetch" href="{other}">
            <link rel="stylesheet" href="{other}"><script src="{other}"></script>
            <script src="file://{secret}"></script><a id="out" href="{other}" target="_blank"></a>
            <script type="speculationrules">
            {{"prefetch": [{{"urls": ["{other}"]}}], "prerender": [{{"urls": ["{other}"]}}]}}
            </script>"""
        tries = f"""
            const ended = (thing) => new Promise((end) => (thing.onerror = thing.onmessage = end));
            open("{other}"); out.click(); navigator.sendBeacon("{other}");
            const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:{stun}"}},
                {{urls: "turn:{host}?transport=tcp", username: "a", credential: "b"}}]}});
            peer.createDataChannel(""); await peer.setLocalDescription();
            const results = await Promise.allSettled([
                fetch("{other}"), fetch("/bounce"), ended(new WebSocket("ws://{host}/")),
                ended(new EventSource("{other}")), ended(new Worker("/worker.js")),
                new WebTransport("https://{stun}/").ready,
            ]);
            setTimeout(() => show(`Tried ${{results.length}}`, document.title || "App"), 300);"""
        worker = f"fetch('{other}').catch(() => postMessage(new WebSocket('ws://{host}/').url))"
        routes = {"/": app(tries, tags), "/bounce": redirect(other), "/worker.js": script(worker)}
        read = reader(site(routes | {"/leave": app(f"location = '{other}'")}), render="always")

        assert "# App\n\nTried 6" in read("/")
        assert read("/leave").startswith("private_address")
        assert select.select([tcp, udp], [], [], 0)[0] == []


def test_credentials_go_to_their_own_origin_alone(site, configure, monkeypatch):
    configure(private_networks=["127.0.0.0/8"])
    other = site({"*": json_reply({}, headers={"Access-Control-Allow-Origin": "*"})})
    code = f"""await get('/data'); await get('{other.url}/a'); await get('/bounce');
        await fetch('/data', {{method: 'DELETE'}}).catch(() => {{}}); show('Here')"""
    routes = {"/": app(code, '<img src="/picture">'), "/data": json_reply({})}
    server = site(routes | {"/bounce": redirect(f"{other.url}/b")})
    secrets.save("token", "sesame", server.url)

    assert reader(server, auth={"bearer": "{token}"})("/").endswith("Here")
    assert server.paths == ["/", "/data", "/bounce"]
    assert {seen.headers["Authorization"] for seen in server.requests} == {"Bearer sesame"}
    assert [seen.headers["Authorization"] for seen in other.requests] == [None, None]
    assert all(seen.headers["User-Agent"].startswith("Quaero") for seen in other.requests)


def test_robots_txt_covers_what_a_page_asks_of_its_site(site):
    routes = {"/": app("show((await get('/api/a')).text)"), "/api/a": page("Never")}
    server = site(routes | {"/robots.txt": "User-agent: *\nDisallow: /api/"})

    assert reader(server)("/").endswith("/api/a: Disallowed by robots.txt")
    assert server.paths == ["/"]


def test_what_a_page_loads_is_capped_and_keeps_to_the_crawls_concurrency(site, monkeypatch):
    monkeypatch.setattr(resources, "MOST_BYTES", 3500)
    code = "await Promise.all([...'12345678'].map((n) => fetch('/data?' + n))); show('All')"
    server = site({"/": app(code), "/data": "x" * 1000})

    assert reader(server, concurrency=1)("/").startswith("javascript")
    asked = [seen for seen in server.requests if seen.path.startswith("/data")]
    assert 4 <= len(asked) <= 5
    assert all(one.ended <= other.started for one, other in pairwise(asked))


def test_an_app_that_says_not_found_is_a_soft_404(site):
    server = site({"/": app("document.title = 'Manual'; root.innerHTML = '<h1>404 - Not found'")})

    assert reader(server)("/").startswith("soft_404")


def test_swagger_ui_gives_its_spec_in_place_of_its_folded_page(site):
    viewer = """root.innerHTML = '<div class="swagger-ui"><h1>Pets</h1></div>';
        const paths = {'/pets': {get: {summary: 'Lists the pets', responses: {}}}};
        const toJS = () => ({openapi: '3.0.3', info: {title: 'Pets', version: '1'}, paths});
        window.ui = {getConfigs: () => ({}), specSelectors: {specJson: () => ({toJS})}};"""

    assert "Lists the pets" in reader(site({"/": app(viewer)}))("/")


def test_crawls_share_no_cookies_or_storage(site):
    code = "show(`Had ${localStorage.a} ${await get('/cookie')}`); localStorage.a = 1"

    def cookie(seen):
        return json_reply(seen.headers["Cookie"], headers={"Set-Cookie": "b=2"})

    server = site({"/": app(code), "/cookie": cookie})
    first, second = reader(server), reader(server)

    said = [read("/").partition("Had ")[2] for read in (first, first, second)]
    assert said == ["undefined null", "1 b=2", "undefined null"]


def test_a_browser_that_cannot_start_says_why(site, configure, tmp_path, monkeypatch):
    monkeypatch.setattr(tabs, "pool", tabs.Pool())
    server = site({"/": Reply(app("show('Here')"))})
    configure(browser=str(program := tmp_path / "browser"))
    assert f"names {program}, which is no program" in reader(server)("/")

    program.write_text("#!/bin/sh\necho 'No usable sandbox!' >&2")
    program.chmod(0o755)
    assert reader(server)("/").endswith("Chromium ended: No usable sandbox!")


def test_chromium_ends_when_idle(site, monkeypatch):
    monkeypatch.setattr(tabs, "IDLE_SECONDS", 0.1)
    started = []
    server = site({"/": app("await get('/data')")})
    server.routes["/data"] = lambda seen: started.append(tabs.pool.chromium) or json_reply({})
    reader(server)("/")

    wait_until(lambda: started[0].process.returncode is not None)

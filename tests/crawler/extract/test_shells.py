import pytest

from tests.support.rendering import read

SCRIPT = '<script src="app.js"></script>'
REFRESH = '<meta http-equiv="refresh" content="0;url=/nojs.html">'


@pytest.mark.parametrize("wrapper", ["noscript", "p"])
@pytest.mark.parametrize(
    "text",
    [
        "You need to enable JavaScript to run this app.",
        "This site requires JavaScript",
        "We're sorry but shop doesn't work properly without JavaScript enabled.",
        "This page does not work without JavaScript.",
        'Please <a href="/how">turn on</a> <b>JavaScript</b>.',
        "JavaScript is required.",
        "JavaScript must be enabled.",
        "JavaScript seems to be disabled in your browser.",
        "Bitte aktivieren Sie JavaScript.",
        "Sie müssen JavaScript in Ihrem Browser aktivieren.",
        "Diese Seite benötigt JavaScript.",
        "Diese Seite funktioniert ohne JavaScript nicht.",
        "Vous devez activer JavaScript pour utiliser cette application.",
        "Veuillez activer le JavaScript.",
        "Ce site nécessite JavaScript.",
        "Ce site ne fonctionne pas sans JavaScript.",
        "JavaScript doit être activé.",
        "Please enable cookies and JavaScript to continue.",
        "This site requires a JavaScript-enabled browser.",
        "JavaScript is not supported by your browser. Please enable it.",
        "Du måste aktivera JavaScript för att använda appen.",
        "Loading...",
        "Please wait…",
    ],
)
def test_a_page_that_only_asks_for_scripts_is_a_shell(text, wrapper):
    assert read(f'<div id="app"></div><{wrapper}>{text}</{wrapper}>{SCRIPT}').needs_javascript


@pytest.mark.parametrize(
    "text",
    [
        "The SDK requires Node 18 and works with JavaScript or TypeScript.",
        "Tip: you need to use let in JavaScript.",
        "Use await in JavaScript to wait for a promise.",
        "Lazy loading in JavaScript, without a library.",
        "Interactive JavaScript lessons.",
        "The JavaScript client is small. A key is required.",
        "Das SDK benötigt Node 18 und ist in JavaScript geschrieben.",
    ],
)
def test_a_short_page_about_javascript_is_no_shell(text):
    assert not read(f"<p>{text}</p>{SCRIPT}").needs_javascript


@pytest.mark.parametrize(
    ("body", "url"),
    [
        ("<h1>Tides</h1><p>The harbour fills within the hour.</p>", ""),
        ('<div id="app"></div>', "http://a.test/nojs.html"),
        ("<p>Redirecting...</p>", "http://a.test/nojs.html"),
        ("<p>Loading...</p>", "http://a.test/nojs.html"),
        ("<noscript>Taking you to the plain site.</noscript>", "http://a.test/nojs.html"),
    ],
)
def test_a_noscript_refresh_counts_only_on_a_page_without_text(body, url):
    assert read(f"<head><noscript>{REFRESH}</noscript></head><body>{body}").refresh_url == url
    assert read(f"<body><noscript>{REFRESH}</noscript>{body}").refresh_url == url


def test_a_refresh_for_every_reader_counts_whatever_the_page_says():
    moved = REFRESH.replace("nojs", "new")
    page = read(f"<noscript>{REFRESH}</noscript>{moved}<p>This page has moved.")
    assert page.refresh_url == "http://a.test/new.html"


LINKS = "".join(f'<a href="/part-{n}">Another part of the site</a>' for n in range(30))
AROUND = f"<header>{LINKS}</header>{{}}<footer><p>{'All rights reserved. ' * 30}</footer>{SCRIPT}"


@pytest.mark.parametrize(
    "body",
    [
        '<nav><a href="#/setup">Setup</a><a href="#/usage">Usage</a></nav><div id="app"></div>',
        '<div id="__next"><div class="spinner"></div></div>',
        '<main><h1>Docs</h1><div id="root"></div></main>',
        "<main></main>",
        "<main><h1>Docs</h1><p>Loading…</p></main>",
        "<app-root></app-root><noscript>This is better with scripts.</noscript>",
        '<div class="top"><a href="/">Acme</a> Tools for all</div><div id="docs-root"></div>',
    ],
)
def test_a_shell_may_have_its_header_and_footer(body):
    assert read(AROUND.format(body)).needs_javascript
    assert read(body + SCRIPT).needs_javascript


@pytest.mark.parametrize(
    "body",
    [
        '<div id="app"><h1>Contact</h1><p>Write to the office.</p></div>',
        '<main><h1>Contact</h1><p>Write to the office.</p></main><div id="modal-root"></div>',
        '<main><h1>Contact</h1><p>Write to the office.</p></main><div id="app"></div>',
        '<main><img src="chart.png"></main>',
        "<main><h1>Loading</h1><p>Loading data is easy.</p></main>",
        f'<div id="root"></div><p>{"The harbour fills within the hour. " * 5}',
    ],
)
def test_a_short_page_with_text_of_its_own_is_no_shell(body):
    assert not read(AROUND.format(body)).needs_javascript

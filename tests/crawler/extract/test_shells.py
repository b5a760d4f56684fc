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

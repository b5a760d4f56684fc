"""Folded sections, tabs, icons and other markup that shows text in a roundabout way."""

import pytest

from tests.crawler.extract.test_content import BUSY, TEXT, site_page
from tests.support.rendering import markdown_of

ANSWER = "<p>Customs duty is paid by the receiver.</p>"
BUTTON = "<button aria-expanded=false aria-controls=a1>Ship to Norway?</button>"


@pytest.fixture(params=["rules", "model", "selector"])
def in_article(request):
    """Gives the Markdown of an article with some markup in it, by each way to find content."""

    def convert(html):
        content = f"<main><h1>Entering the harbour</h1>{TEXT}{html}{TEXT}</main>"
        page = site_page(content, BUSY if request.param == "model" else "")
        return markdown_of(page, content_selector="main" if request.param == "selector" else "")

    return convert


FOLDED = {
    "under a heading": f"<h3>{BUTTON}</h3><div id=a1 hidden>{ANSWER}</div>",
    "after a button": f"<button aria-expanded=false>Norway?</button><div hidden>{ANSWER}</div>",
    "apart from its button": f"<div><h3>{BUTTON}</h3></div><div id=a1 hidden>{ANSWER}</div>",
    **{
        f"{name} {hiding}": f"<h3>Norway?</h3><div class={name} {hiding}>{ANSWER}</div>"
        for name in ("accordion-content", "faq-answer", "mw-collapsible-content", "tab-pane")
        for hiding in ("hidden", "style=display:none")
    },
}


@pytest.mark.parametrize("html", FOLDED.values(), ids=FOLDED)
def test_a_folded_answer_is_kept_with_its_question(in_article, html):
    assert "Norway?\n\nCustoms duty is paid by the receiver." in in_article(html)


@pytest.mark.parametrize(
    "html",
    [
        f"{BUTTON}<div id=a1 role=dialog hidden>{ANSWER}</div>",
        f"{BUTTON}<dialog id=a1>{ANSWER}</dialog>",
        f"{BUTTON}<div id=a1 class=dropdown-menu hidden>{ANSWER}</div>",
        f"{BUTTON}<ul id=a1 hidden><li><a href=/c>Customs</a></ul>",
        "<button aria-haspopup=true aria-controls=a1>More</button><p id=a1 hidden>Customs</p>",
        f"<div class='navbar-collapse' hidden>{ANSWER}</div>",
        f"<div class='faq-modal' style='display:none'>{ANSWER}</div>",
        "<div hidden><textarea readonly>Customs</textarea></div>",
    ],
)
@pytest.mark.parametrize("selector", ["", "main"])
def test_hidden_menus_and_dialogs_go(html, selector):
    assert "Customs" not in markdown_of(f"<main>{TEXT}{html}</main>", content_selector=selector)


CELLS = {
    "<svg role=img aria-label=No><title>No</title></svg>": "No",
    "<span><svg><title>Yes</title><path/></svg></span>": "Yes",
    "<i class=tick title='A|B'></i>": "A\\|B",
    "<span role=img aria-label=Yes><svg aria-hidden=true></svg></span>": "Yes",
    "<svg aria-hidden=true><title>tick</title></svg>": "",
    "<svg aria-label=Star></svg> Five": "Five",
    "<input type=checkbox checked disabled>": "[x]",
    "<input type=checkbox disabled>": "[ ]",
}


@pytest.mark.parametrize(("html", "text"), CELLS.items())
def test_an_icon_alone_in_a_cell_is_its_answer(in_article, html, text):
    table = f"<table><tr><th>Feature<th>Pro<tr><td>SSO<td>{html}</table>"
    assert f"| SSO | {text} |" in in_article(table)


TABS = "<button role=tab>npm</button><button role=tab>yarn</button>"
PANEL = "<p>Install the package, and then start the server in the same folder.</p>"


@pytest.mark.parametrize(
    "bar",
    [
        f"<div role=tablist>{TABS}</div>",
        f"<nav><div class='nav nav-tabs' role=tablist>{TABS}</div></nav>",
        "<div class=tabbed-labels><label>npm</label><label>yarn</label></div>",
    ],
)
def test_tabs_keep_their_labels(in_article, bar):
    panels = f"<div role=tabpanel>{PANEL}</div><div role=tabpanel hidden>{PANEL}</div>"
    assert "npm yarn\n\nInstall" in in_article(bar + panels)


def test_a_read_only_text_area_is_code(in_article):
    html = "<p>Copy this into the file:</p><textarea readonly>a {\n  b &lt; 1;\n}</textarea>"
    assert "```\na {\n  b < 1;\n}\n```" in in_article(html)


CASES = {
    "sale price": (
        '<del aria-hidden="true">$129.00</del> <span class="screen-reader-text">Original price '
        'was: $129.00.</span><ins aria-hidden="true"><span>$</span>99.00</ins>'
        '<span class="screen-reader-text">Current price is: $99.00.</span>',
        "Original price was: $129.00. Current price is: $99.00.",
    ),
    "rating": ('<span aria-hidden="true">4</span><span class="sr-only">4 of 5</span>', "4 of 5"),
    "copy for the clipboard": ('<p>One<textarea readonly aria-hidden="true">One</textarea>', "One"),
    "teaser": ('<p>Whole text</p><div class="review-collapsed" hidden>Whole…</div>', "Whole text"),
    "spoken text that adds something": ('4<span class="sr-only">stars</span>of 5', "4 stars of 5"),
    "icon outside a table": ("<p><svg aria-label=Star><title>Star</title></svg>Five", "Five"),
    "checkbox outside a table": ("<p><input type=checkbox>Agree", "Agree"),
    "slide numbers": ("<p>One</p><button role=tab>1</button><button role=tab>2</button>", "One"),
    "text area to type in": ("<p>One <textarea>Your comment</textarea> two", "One two"),
}


@pytest.mark.parametrize(("html", "markdown"), CASES.values(), ids=CASES)
def test_controls_and_icons_add_no_noise(html, markdown):
    assert markdown_of(html) == markdown


def test_control_characters_do_not_stop_the_page():
    html = "<table><tr><th>A<tr><td><svg aria-label='\x01'></svg><span class=sr-only>b\x01</table>"
    assert "| b" in markdown_of(html)

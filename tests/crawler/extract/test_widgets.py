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


ONE, TWO = "<p>Install it with the first tool.</p>", "<p>Not supported.</p>"
PANELS = f"<div role=tabpanel id=p1>{ONE}</div><div role=tabpanel id=p2 hidden>{TWO}</div>"
BUTTONS = "<button role=tab>npm</button><button role=tab>yarn</button>"
RADIOS = "<input type=radio id=t1>", "<input type=radio id=t2>"
LABELS = "<label for=t1>npm</label>", "<label for=t2>yarn</label>"
TABS = {
    "in order": f"<div role=tablist>{BUTTONS}</div>{PANELS}",
    "in wrappers": f"<nav><div class=nav role=tablist>{BUTTONS}</div></nav><div>{PANELS}</div>",
    "by id": "<ul role=tablist><li><a role=tab href=#p2>yarn</a><li><a role=tab href=#p1>npm</a>"
    f"</ul>{PANELS}",
    "labels, then panels": f"<div class=tabbed-set>{''.join(RADIOS)}<div>{''.join(LABELS)}</div>"
    f"<div><div>{ONE}</div><div>{TWO}</div></div></div>",
    "labels among their buttons": f"<div><div class=tabs>{RADIOS[0]}{LABELS[0]}{RADIOS[1]}"
    f"{LABELS[1]}</div><div><div>{ONE}</div><div>{TWO}</div></div></div>",
    "each label before its panel": f"<div class=tab-set>{RADIOS[0]}{LABELS[0]}<div>{ONE}</div>"
    f"{RADIOS[1]}{LABELS[1]}<div>{TWO}</div></div>",
}


@pytest.mark.parametrize("html", TABS.values(), ids=TABS)
def test_each_tab_has_its_label_above_it(in_article, html):
    expected = "buoy.\n\n**npm**\n\nInstall it with the first tool.\n\n**yarn**\n\nNot supported."
    assert expected in in_article(html)


def test_tabs_in_tabs_keep_their_own_labels():
    outer = "<div role=tablist><button role=tab>Linux</button><button role=tab>BSD</button></div>"
    html = f"{outer}<div role=tabpanel>{TABS['in order']}</div><div role=tabpanel>None.</div>"
    labels = [line for line in markdown_of(html).split("\n\n") if line.startswith("**")]
    assert labels == ["**Linux**", "**npm**", "**yarn**", "**BSD**"]


def test_a_tab_whose_panel_is_not_in_the_page_labels_nothing():
    bar = "<button role=tab>npm</button><button role=tab aria-selected=true>yarn</button>"
    html = f"<div role=tablist>{bar}</div><div role=tabpanel>Run yarn.</div>"
    assert markdown_of(html) == "**yarn**\n\nRun yarn."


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


def test_formulas_titles_and_footnotes_stay_in_the_text(in_article):
    markdown = in_article(
        '<div class="math">\\[a_b\\]</div><figure><figcaption>a.yml</figcaption><pre>a: 1</pre>'
        '</figure><section class="footnotes"><ol><li><p>Paid yearly.</ol></section>'
    )
    assert "$$a_b$$\n\na.yml\n\n```\na: 1\n```\n\n1. Paid yearly." in markdown

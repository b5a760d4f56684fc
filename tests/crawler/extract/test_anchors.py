import pytest

from crawler.extract import extract


def anchored_lines(html):
    page = extract(f"<p>Intro</p><pre>a\nb</pre>{html}<p>End</p>".encode(), "", "text/html")
    lines = page.markdown.split("\n")
    return [(lines[line], name) for line, name in page.anchors]


@pytest.mark.parametrize(
    ("html", "ids"),
    [
        ('<h2 id="own">Title</h2>', ["own"]),
        ('<h2><a name="inner"></a>Title</h2>', ["inner"]),
        ('<a name="before"></a>\n<h2>Title</h2>', ["before"]),
        ('<div id="sect"><div><div><div><h2>Title</h2></div></div></div></div>', ["sect"]),
        ('<section id="s"><span id="label"></span><h2>Title</h2></section>', ["s", "label"]),
        ('<div id="s"><span id="t"></span><h2>Title<a href="#t">¶</a></h2></div>', ["t", "s"]),
        ('<div id="earlier"><p>Text</p><h2>Title</h2></div>', []),
        ('<h2>Title<a href="#nowhere">¶</a></h2>', []),
    ],
)
def test_a_heading_keeps_the_ids_that_lead_to_it(html, ids):
    assert anchored_lines(html) == [("## Title", name) for name in ids]


def test_terms_keep_their_ids_and_an_id_counts_once():
    html = '<ul><li><dl><dt id="a">A</dt><dt id="b">B</dt><dd>x</dd><dt id="a">C</dt></dl></ul>'
    assert anchored_lines(html) == [("- **A**", "a"), ("  **B**", "b")]


def test_an_anchor_can_be_on_the_first_line_but_not_past_the_last():
    page = extract(b'<h1 id="top">Top</h1><p>Text</p><h2 id="empty"></h2>', "", "text/html")
    assert page.anchors == [(0, "top")]

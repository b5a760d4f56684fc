"""Generated HTML keeps its visible text, and its code, through Markdown and back."""

from html import escape

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.rendering import code_blocks, markdown_of, render

PIECES = [*"ab1 *_`~[]()<>&#|\\!-+.=:$é字", "  ", "\n", "&amp;", "1. ", "```", "<b>", "http://x"]
texts = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


def element(tag, children, attributes=""):
    """Each node is its HTML, its text and its code blocks."""
    html, text, code = zip(("", "", ()), *children, strict=True)
    return f"<{tag}{attributes}>{''.join(html)}</{tag}>", "".join(text), sum(code, ())


def elements(tags, children, attributes=""):
    return st.builds(
        element, st.sampled_from(tags.split()), st.lists(children, max_size=3), st.just(attributes)
    )


words = texts.map(lambda text: (escape(text), text, ()))
inline = st.recursive(
    words | st.just(("<br>", "", ())) | elements("code", words),
    lambda inner: (
        elements("b em s span strong i", inner)
        | elements("span", inner, ' class="n"')
        | elements("a", inner, ' href="/x"')
    ),
    max_leaves=6,
)
listings = texts.map(lambda text: f"x{text}x").map(lambda t: (f"<pre>{escape(t)}</pre>", t, (t,)))
blocks = st.recursive(
    elements("p h2", inline) | listings,
    lambda inner: (
        elements("div blockquote", inner | inline)
        | elements("ul ol", elements("li", inner | inline))
        | elements("dl", elements("dt", inline) | elements("dd", inner))
        | elements("table", elements("tr", elements("td th", inner | inline)))
    ),
    max_leaves=8,
)


@settings(max_examples=300)
@given(elements("main", blocks))
def test_visible_text_survives(page):
    html, text, code = page
    rendered = render(markdown_of(html))
    assert "".join(rendered.text_content().split()) == "".join(text.split())
    assert tuple(code_blocks(rendered)) == code

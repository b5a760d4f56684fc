import pytest

from tests.support.rendering import code_blocks, markdown_of, render, rows

CASES = {
    "heading": ('<h2>Use <code>x</code><a href="#use">¶</a></h2>', "## Use `x`"),
    "heading that ends in a hash": ("<h1>C#</h1>", "# C\\#"),
    "emphasis": ("<p>a <b>bold </b>and <em>so</em> <s>no</s>", "a **bold** and *so* ~~no~~"),
    "line break": ("<p>one<br>two", "one  \ntwo"),
    "nested list": ("<ul><li>a<ul><li>b</ul><li>c</ul>", "- a\n  - b\n- c"),
    "numbered list": ('<ol start="9"><li>a<li>b</ol>', "9. a\n10. b"),
    "two lists": ("<ul><li>a</ul><ul><li>b</ul>", "- a\n\n* b"),
    "definition list": ("<dl><dt>Term<dd>Meaning</dl>", "**Term**\n\nMeaning"),
    "quote": ("<blockquote><p>a<p>b</blockquote>", "> a\n>\n> b"),
    "admonition": ('<div class="admonition note"><p>Note<p>Mind</div>', "> Note\n>\n> Mind"),
    "link": ('<a href="../x (1)#y">t</a>', "[t](http://a.test/a/x%20\\(1\\)#y)"),
    "script link": ('<a href="javascript:go()">t</a>', "t"),
    "image": ('<p>A <img src="/i.png" alt="a [b]">', "A ![a \\[b\\]](http://a.test/i.png)"),
    "lazy image": ('A <img src="data:," data-src="/i.png">', "A ![](http://a.test/i.png)"),
    "backticks": ("<code>a`b</code>", "`` a`b ``"),
    "exponent": ("10<sup>3</sup>", "10<sup>3</sup>"),
    "MathML": ('<p>So <math alttext="x_1^2"><mi>x</mi></math>', "So $x_1^2$"),
    "KaTeX": (
        '<span class="katex"><math><annotation encoding="application/x-tex">\\pi</annotation>'
        '</math><span class="katex-html">π</span></span>',
        "$\\pi$",
    ),
    "MathJax": ('<div class="math">\\[a_b\\]</div>', "$$a_b$$"),
    "layout table": ("<table><tr><td><h2>A</h2><td><p>b</table>", "## A\n\nb"),
    "list in a cell": (
        "<table><tr><th>A<tr><td>Or:<ul><li>a<li><p>b<p>c</ul></table>",
        "| A |\n| --- |\n| Or:<ul><li>a</li><li>b<br>c</li></ul> |",
    ),
    "unclosed tags": ("<p>one<p>two <b>three", "one\n\ntwo **three**"),
    "text after the end": ("<html><body>one</body></html><p>two", "one\n\ntwo"),
    "hidden": ('<p>one<p hidden>no<p style="display: none">no<script>no</script>', "one"),
}


@pytest.mark.parametrize(("html", "markdown"), CASES.values(), ids=CASES)
def test_markup_becomes_markdown(html, markdown):
    assert markdown_of(html) == markdown


@pytest.mark.parametrize(
    "text",
    ["# no", "1. no", "- no", "> no", "*a* _b_ `c`", "[a](b)", "<b>no</b>", "&amp;", "---", "a\\*"],
)
def test_text_that_looks_like_markup_stays_text(text):
    escaped = text.replace("&", "&amp;").replace("<", "&lt;")
    [paragraph] = render(markdown_of(f"<p>{escaped}</p>"))
    assert (paragraph.tag, paragraph.text, len(paragraph)) == ("p", text, 0)


CODE = {
    "spans": "<pre><span>let</span><span> </span><span>n</span>\n<span>  </span><span>go()</span>",
    "tokens": '<pre><span class="k">let</span> n\n<span class="w">  </span>go()\n</pre>',
    "first newline": "<pre>\nlet n\n  go()</pre>",
    "breaks": "<pre>let n<br>  go()</pre>",
    "lines as blocks": "<pre><div>let n</div><div>  go()</div></pre>",
    "lines as spans": '<pre><span class="line">let n</span><span class="line">  go()</span></pre>',
    "numbers": '<pre><span class="ln">1</span>let n\n<span class="ln">2</span>  go()</pre>',
    "numbers in a table": "<table><tr><td><pre>1\n2</pre><td><pre>let n\n  go()</pre></table>",
    "named like boilerplate": '<pre>let n\n<div id="set_cookie">  go()</div></pre>',
    "Doxygen": '<div class="fragment"><div class="line"><span class="lineno">1</span>let n</div>\n'
    '<div class="line"><span class="lineno">2</span>  go()</div>\n<div class="ttc">Tip</div></div>',
    "lines, not all on their own": "<pre><div>let n</div><div>  go()</div>\n</pre>",
    "named tokens": '<pre><span class="line"><span class="keyword">let</span> n</span>'
    '<span class="line"><span class="token function">  go()</span></span></pre>',
    "copy button": "<pre><button>Copy</button>let n\n  go()</pre>",
    "in a list in a quote": "<blockquote><ol><li><pre>let n\n  go()</pre></ol></blockquote>",
    "in a cell": "<table><tr><th>A<tr><td><pre>let n\n  go()</pre></table>",
    "windows newlines": "<pre>let n\r\n  go()</pre>",
}


@pytest.mark.parametrize("html", CODE.values(), ids=CODE)
def test_code_comes_back_exactly(html):
    assert code_blocks(render(markdown_of(html))) == ["let n\n  go()"]


def test_code_keeps_fences_tabs_and_blank_lines():
    code = "```\n\n\n\ta  \n````"
    assert code_blocks(render(markdown_of(f"<ul><li><pre>{code}</pre></ul>"))) == [code]


def test_minified_tokens_do_not_join_into_markup():
    html = '<pre><span class="o">&</span><span class="n">copy</span> <<span class="n">b</span>>'
    assert code_blocks(render(markdown_of(html))) == ["&copy <b>"]


@pytest.mark.parametrize(
    "html",
    [
        '<pre><code class="language-rust">x</code></pre>',
        '<div class="highlight-rust"><div class="highlight"><pre>x</pre></div></div>',
        '<pre data-lang="Rust">x</pre>',
    ],
)
def test_code_keeps_its_language(html):
    assert markdown_of(html) == "```rust\nx\n```"


TABLES = {
    "rowspan": (
        "<tr><th>OS</th><th>CPU</th></tr><tr><td rowspan=2>Linux</td><td>x86</td></tr>"
        "<tr><td>arm</td></tr>",
        [["OS", "CPU"], ["Linux", "x86"], ["", "arm"]],
    ),
    "colspan": (
        "<tr><th colspan=2>A<th>B<tr><td>1<td>2<td>3",
        [["A", "", "B"], ["1", "2", "3"]],
    ),
    "no header": ("<tr><td>1<td>2<tr><td>3<td>4", [["", ""], ["1", "2"], ["3", "4"]]),
    "pipes": ("<tr><th>A<th>B<tr><td>a|b<td><code>c|d</code>", [["A", "B"], ["a|b", "c|d"]]),
    "blocks": ("<tr><th>A<th>B<tr><td><p>a </p><p>b<td>c", [["A", "B"], ["ab", "c"]]),
    "footer first": (
        "<thead><tr><td>A<td>B<tfoot><tr><td>3<td>4<tbody><tr><td>1<td>2",
        [["A", "B"], ["1", "2"], ["3", "4"]],
    ),
}


@pytest.mark.parametrize(("html", "expected"), TABLES.values(), ids=TABLES)
def test_cells_keep_their_columns(html, expected):
    [table] = render(markdown_of(f"<table>{html}</table>"))
    assert rows(table) == expected

"""Cut-down markup of documentation generators, frameworks, wikis and CDNs."""

import pytest

from tests.support.rendering import markdown_of, read


def made_by(generator, html):
    return f'<meta name="generator" content="{generator}"><main>{html}</main>'


DIFF = "```diff\n go {\n-  a\n+  b\n }\n```"
CASES = {
    "titled and numbered code": (
        "<table><tr><th colspan=2 class=filename>a.yml<tr><td class=linenos><pre>1\n2</pre>"
        "<td class=code><pre>a: 1\nb: 2\n</pre></table>",
        "a.yml\n\n```\na: 1\nb: 2\n```",
    ),
    "a language and numbers beside the code": (
        "<div class=language-js><span class=lang>js</span><pre>a\nb</pre>"
        "<div class=line-numbers-wrapper><span>1</span><br><span>2</span></div></div>",
        "```js\na\nb\n```",
    ),
    "Shiki's diff": (
        '<pre><code><span class=line>go {</span>\n<span class="line diff remove">  a</span>\n'
        '<span class="line diff add">  b</span>\n<span class=line>}</span></code></pre>',
        DIFF,
    ),
    "Expressive Code's numbered diff": (
        "<div class=expressive-code><figure><figcaption><span class=sr-only>Terminal window</span>"
        "</figcaption><pre><code>"
        + "".join(
            f'<div class="ec-line {kind}"><div class=gutter><div class=ln>7</div></div>'
            f"<div class=code>{code}</div></div>"
            for kind, code in (("", "go {"), ("del", "  a"), ("ins", "  b"), ("", "}"))
        ),
        DIFF,
    ),
    "a blank line that holds a space": (
        "<pre><code><span data-line>a</span>\n<span data-line> </span>\n<span data-line>b</span>",
        "```\na\n\nb\n```",
    ),
    "a popup in code": (
        "<pre class=twoslash><code>const <span class=twoslash-hover><span class=twoslash-popup-"
        "container><code>const total: number</code></span>total</span> = 1</code></pre>",
        "```\nconst total = 1\n```",
    ),
    "code without pre": ('<code style="white-space: pre">a\n b\nc</code>', "```\na\n b\nc\n```"),
    "a diagram": ("<pre class=mermaid><code>graph LR</code></pre>", "```mermaid\ngraph LR\n```"),
    "a diagram in a div": ("<div class=mermaid>graph LR</div>", "```mermaid\ngraph LR\n```"),
    "tasks": (
        "<ul><li><label><input type=checkbox checked></label> Done<li><input type=checkbox>Open",
        "- [x] Done\n- [ ] Open",
    ),
    "a heading in two phrases": (
        '<h1><span class="name">Acme UI</span><span class="text">Components</span></h1>',
        "# Acme UI Components",
    ),
    "a heading in two colours": (
        '<h1><span class="a">Git</span><span class="b">Hub</span></h1>',
        "# GitHub",
    ),
    "a permalink beside a heading": (
        "<div><h2 id=a>Title</h2><a href=#a><span>Section titled Title</span></a></div>",
        "## Title",
    ),
    "an icon as a permalink": ("<h2>Title<a href=#a>\uf0c1</a></h2>", "## Title"),
    "data-as": ('<span data-as="p">One</span><span data-as="p">Two</span>', "One\n\nTwo"),
    "blocks by style": ('One<span style="display: block">Two</span>', "One\n\nTwo"),
    "roles": (
        "<div role=heading aria-level=3>Title</div>"
        "<div role=list><span role=listitem>a</span></div>"
        "<div role=table><div role=row><div role=columnheader>A</div></div>"
        "<div role=row><div role=cell>1</div></div></div>",
        "### Title\n\n- a\n\n| A |\n| --- |\n| 1 |",
    ),
    "a shadow root": (
        "<x-card><template shadowrootmode=open><h2><slot name=t>None</slot></h2><p>Kept</template>"
        "<span slot=t>Title</span></x-card><template><p>Unused</template>",
        "## Title\n\nKept",
    ),
    "edit links": (
        "<h2>One<span class=mw-editsection>[<a href=/e>edit</a>]</span></h2>"
        "<div><h2>Two</h2><span class=mw-editsection>[<a href=/e>edit</a>]</span></div>",
        "## One\n\n## Two",
    ),
    "readings": ("<ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp>字<rt>ji</rt></ruby>", "漢字"),
    "a slogan": ('<div class="tagline">Small. Fast.</div><h1>Title</h1>', "# Title"),
    "what a theme puts around the article": (
        made_by("Sphinx", "<div>Download</div><article><h1>Title</h1></article><p>By the team"),
        "# Title",
    ),
    "text after the article": (
        made_by("Sphinx", "<article><h1>Title</h1></article><pre>go</pre>"),
        "# Title\n\n```\ngo\n```",
    ),
    "mdBook's hidden lines": (
        '<script src="../book.js"></script><pre><code><span class="boring">fn main() {\n</span>'
        'go();\n<span class="boring">}</span></code></pre>',
        "```\ngo();\n```",
    ),
    "a notebook's prompts": (
        "<body class=jp-Notebook><div class=jp-InputPrompt>In [1]:</div><pre>go()</pre>",
        "```\ngo()\n```",
    ),
    "Javadoc's summary": (
        made_by(
            "javadoc/ClassWriterImpl",
            "<ul><li><section><h2>Methods</h2><div class=summary-table>"
            "<div class=table-header>Type</div><div class=table-header>Method</div>"
            "<div>int</div><div>count()</div><div></div><div>open()</div></div></section></ul>",
        ),
        "## Methods\n\n| Type | Method |\n| --- | --- |\n| int | count() |\n|  | open() |",
    ),
}


@pytest.mark.parametrize(("html", "markdown"), CASES.values(), ids=CASES)
def test_markup_reads_as_its_source(html, markdown):
    assert markdown_of(html) == markdown


def test_rustdoc_keeps_the_items_own_documentation_and_anchors():
    html = """<h1>Struct Quay <button id=copy-path>Copy item path</button></h1>
        <section id=method.open><a class=src href=/s>Source</a>
        <a class=anchor href=#method.open>§</a>
        <h4>fn open()</h4></section><h2 id=blanket-implementations>Blanket Implementations</h2>
        <div id=blanket-implementations-list><h3>impl Any for T</h3></div>"""
    page = read(made_by("rustdoc", html))
    assert page.markdown == "# Struct Quay\n\n#### fn open()"
    assert page.anchors == [(2, "method.open")]


MATHJAX = '<script src="/mathjax/tex-chtml.js"></script>'
FORMULAS = {
    rf"{MATHJAX}<p>a_ \(w_{{i}}\) and $$\bar{{x}}$$": r"a\_ $w_{i}$ and $$\bar{x}$$",
    rf"{MATHJAX}<p>$5 or *$10*": r"$5 or \*$10\*",
    rf"{MATHJAX}<p>\[ a_1 % first" + "\n" + r"+ b \]": "$$a_1 + b$$",
    rf"{MATHJAX}<p>\begin{{align}}a&amp;=b\end{{align}}": r"$$\begin{align}a&=b\end{align}$$",
    rf"{MATHJAX}<table><tr><th>\(a_1*b\)</table>": "| $a_1*b$ |\n| --- |",
    made_by("nbconvert", r"<p>Fit $y = \beta_0$."): r"Fit $y = \beta_0$.",
    r"<p>No script reads \(w_{i}\)": r"No script reads \\(w\_{i}\\)",
    r'<math alttext="5\$"></math>': r"$5\$$",
    "2<sup><i>n</i>+1</sup>": "2<sup>*n*+1</sup>",
    "<math><mfrac><mn>1</mn><msup><mi>π</mi><mn>2</mn></msup></mfrac>": r"$\frac{1}{\pi^{2}}$",
    "<math><msup><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mn>2</mn>": "${a + b}^{2}$",
    "<math><mroot><mi>x</mi><mn>3</mn></mroot></math>": r"$\sqrt[3]{x}$",
    "<math>" + "<mrow>" * 1500 + "<mi>x</mi>": "$x$",
}


@pytest.mark.parametrize(("html", "markdown"), FORMULAS.items(), ids=range(len(FORMULAS)))
def test_a_formula_keeps_its_value(html, markdown):
    assert markdown_of(html) == markdown


PARTS = """<div hidden id="S:0"><h1>Tides</h1><template id="P:1"></template></div>
    <div hidden id="S:1"><p>Twice<!-- --> a day.</p></div><script>$RC("B:0","S:0")</script>"""


@pytest.mark.parametrize(
    "waiting",
    [
        '<!--$?--><template id="B:0"></template>Wait<!--$--><p>A</p><!--/$--><p>B</p><!--/$-->',
        '<template id="B:0"></template><p>Loading…</p>',
        '<template id="B:0"></template>Loading…',
    ],
)
def test_streamed_parts_take_the_place_of_their_fallback(waiting):
    page = read(f"<main><p>Before</p>{waiting}<p>After</p></main>{PARTS}")
    assert page.markdown == "Before\n\n# Tides\n\nTwice a day.\n\nAfter"
    assert not page.needs_javascript


@pytest.mark.parametrize("key", [0x17, 0xC4])
def test_protected_email_addresses_read_the_same_with_any_key(key):
    digits = bytes([key, *(byte ^ key for byte in b"desk@a.test")]).hex()
    path = "/cdn-cgi/l/email-protection"
    shown = f'class="__cf_email__" data-cfemail="{digits}">[email&#160;protected]'
    page = read(
        f'<p><a href="{path}#{digits}"><span {shown}</span></a> <a href="{path}#zz">Write</a>'
        f'<pre>ssh <a href="{path}" {shown}</a></pre>'
    )
    assert page.markdown == "[desk@a.test](mailto:desk@a.test) Write\n\n```\nssh desk@a.test\n```"
    assert page.links == []


def test_a_link_need_not_be_an_anchor():
    page = read(
        """<link rel=next href=/2><link rel=stylesheet href=/s.css><select>
        <option value=/v1/><option value=v2/index.html><option value=Europe/Paris><option value=3>
        </select><object data=/a.pdf></object><div data-href=/card>Card</div>
        <button onclick="location.href='/go'">Go</button><p onclick="location='/x'+id">Text"""
    )
    paths = ["/v1/", "/a/b/v2/index.html", "/a.pdf", "/2", "/card", "/go"]
    assert page.links == [f"http://a.test{path}" for path in paths]

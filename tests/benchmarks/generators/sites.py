"""Each generator's packages, files and build command, and the page that comes out."""

import json
from dataclasses import dataclass

from markdown_it import MarkdownIt

from tests.benchmarks.generators.guide import (
    DIFF,
    DISPLAY_TEX,
    INLINE_TEX,
    MARKED,
    NOTE,
    NUMBERED,
    PLAIN,
    TITLED,
    Dialect,
    commented_diff,
    fence,
    nested,
)

OTHER_PAGE = "# Leaving\n\nCast off at dawn.\n"
FOLDED = "<details>\n<summary>Night arrivals</summary>\n\nShow two white lamps.\n\n</details>"


@dataclass
class Site:
    dialect: Dialect
    files: dict[str, str]
    build: str
    page: str
    npm: str = ""
    # Words that the generator writes for the source's own constructs, such as "Footnotes".
    labels: str = ""


def each_tab(template, opening="", closing=""):
    def write(tabs):
        panels = [template(label, body) for label, body in tabs.items()]
        return "\n\n".join(filter(None, [opening, *panels, closing]))

    return write


def mdx_tabs(attributes):
    def tab(label, body):
        return f"<TabItem {attributes.format(label)}>\n\n{body}\n\n</TabItem>"

    return each_tab(tab, "<Tabs>", "</Tabs>")


def mkdocs():
    dialect = Dialect(
        titled=fence(TITLED, 'yaml title="harbour.yml" linenums="1"'),
        numbered=fence(NUMBERED, 'js linenums="1"'),
        marked=fence(MARKED, 'js hl_lines="2"'),
        note=nested('!!! warning "Warning"', NOTE),
        tabs=each_tab(lambda label, body: nested(f'=== "{label}"', body)),
        extra=nested('??? tip "Night arrivals"', "Show two white lamps.")
        + "\n\nBerth\n:   A place to moor, booked with ++ctrl+b++.",
    )
    config = """site_name: Quayside
repo_url: https://example.com/quayside
edit_uri: edit/main/docs/
theme:
  name: material
  font: false
  features: [content.code.copy, content.action.edit, navigation.footer, navigation.top]
markdown_extensions:
  - admonition
  - def_list
  - footnotes
  - toc: {permalink: true}
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.details
  - pymdownx.highlight: {anchor_linenums: true, line_spans: __span, pygments_lang_class: true}
  - pymdownx.keys
  - pymdownx.superfences:
      custom_fences:
        - name: mermaid
          class: mermaid
          format: !!python/name:pymdownx.superfences.fence_code_format
  - pymdownx.tabbed: {alternate_style: true}
  - pymdownx.tasklist: {custom_checkbox: true}
  - pymdownx.tilde
"""
    files = {"mkdocs.yml": config, "docs/guide.md": dialect.source(), "docs/index.md": OTHER_PAGE}
    return Site(dialect, files, "mkdocs build -q", "site/guide/index.html")


def docusaurus():
    dialect = Dialect(
        head="import Tabs from '@theme/Tabs';\nimport TabItem from '@theme/TabItem';\n\n"
        + Dialect.head,
        titled=fence(TITLED, 'yaml title="harbour.yml"'),
        numbered=fence(NUMBERED, "js showLineNumbers"),
        marked=fence(MARKED, "js {2}"),
        note=f":::warning\n\n{NOTE}\n\n:::",
        tabs=mdx_tabs('value="{0}" label="{0}"'),
        extra=FOLDED,
    )
    config = """import math from 'remark-math';
import katex from 'rehype-katex';
export default {
  title: 'Quayside', url: 'https://example.com', baseUrl: '/', onBrokenLinks: 'ignore',
  themeConfig: {navbar: {title: 'Quayside'}, footer: {copyright: 'Copyright Quayside'}},
  presets: [['classic', {blog: false, docs: {
    routeBasePath: '/', editUrl: 'https://example.com/edit',
    remarkPlugins: [math], rehypePlugins: [katex],
  }}]],
};
"""
    files = {
        "docusaurus.config.mjs": config,
        "docs/guide.mdx": dialect.source(),
        "docs/index.md": OTHER_PAGE,
    }
    npm = "@docusaurus/core@3 @docusaurus/preset-classic@3 react react-dom remark-math rehype-katex"
    build = "npx docusaurus build --no-minify"
    return Site(dialect, files, build, "build/guide/index.html", npm, "Footnotes")


def vitepress():
    dialect = Dialect(
        numbered=fence(NUMBERED, "js:line-numbers"),
        marked=fence(MARKED, "js{2}"),
        diff=fence(commented_diff("// [!code --]", "// [!code ++]"), "js"),
        note=f"::: warning\n{NOTE}\n:::",
        code_tabs=each_tab(
            lambda label, body: body.replace("```sh", f"```sh [{label}]"), "::: code-group", ":::"
        ),
        extra="::: details Night arrivals\nShow two white lamps.\n:::",
        tasks="",
        footnote="",
    )
    config = """export default {
  title: 'Quayside', markdown: {math: true},
  themeConfig: {
    editLink: {pattern: 'https://example.com/:path'}, search: {provider: 'local'},
    sidebar: [{text: 'Guide', link: '/guide'}, {text: 'Leaving', link: '/'}],
  },
}
"""
    files = {".vitepress/config.mjs": config, "guide.md": dialect.source(), "index.md": OTHER_PAGE}
    npm = "vitepress@1 markdown-it-mathjax3@4"
    return Site(dialect, files, "npx vitepress build", ".vitepress/dist/guide.html", npm)


def starlight():
    dialect = Dialect(
        head="---\ntitle: Entering the harbour\n---\n\n"
        "import { Tabs, TabItem } from '@astrojs/starlight/components';",
        titled=fence(TITLED, 'yaml title="harbour.yml"'),
        numbered=fence(NUMBERED, "js showLineNumbers"),
        marked=fence(MARKED, "js {2}"),
        diff=fence(DIFF, 'diff lang="js"'),
        note=f":::caution\n{NOTE}\n:::",
        tabs=mdx_tabs('label="{0}"'),
        extra=FOLDED,
    )
    config = """import starlight from '@astrojs/starlight';
import {pluginLineNumbers} from '@expressive-code/plugin-line-numbers';
import math from 'remark-math';
import katex from 'rehype-katex';
export default {
  markdown: {remarkPlugins: [math], rehypePlugins: [katex]},
  integrations: [starlight({
    title: 'Quayside', pagefind: false, editLink: {baseUrl: 'https://example.com/edit/'},
    expressiveCode: {plugins: [pluginLineNumbers()], defaultProps: {showLineNumbers: false}},
  })],
};
"""
    collections = """import {defineCollection} from 'astro:content';
import {docsLoader} from '@astrojs/starlight/loaders';
import {docsSchema} from '@astrojs/starlight/schema';
export const collections = {docs: defineCollection({loader: docsLoader(), schema: docsSchema()})};
"""
    files = {
        "astro.config.mjs": config,
        "src/content.config.ts": collections,
        "src/content/docs/guide.mdx": dialect.source(),
        "src/content/docs/index.md": "---\ntitle: Leaving\n---\n\nCast off at dawn.\n",
    }
    npm = (
        "astro @astrojs/starlight @astrojs/markdown-remark @expressive-code/plugin-line-numbers"
        " remark-math rehype-katex"
    )
    return Site(dialect, files, "npx astro build", "dist/guide/index.html", npm, "Footnotes")


def next_js():
    """The text waits behind a Suspense boundary, so React streams it after the layout."""
    dialect = Dialect(
        titled=fence(TITLED, 'yaml title="harbour.yml"'),
        numbered=fence(NUMBERED, "js showLineNumbers"),
        marked=fence(MARKED, "js {2}"),
    )
    layout = """export default function Layout({children}) {
  return <html lang="en"><body>
    <header><nav><a href="/">Quayside</a><a href="/pricing">Pricing</a></nav></header>
    <main>{children}</main><footer>Copyright Quayside</footer>
  </body></html>;
}
"""
    page = """import {readFile} from 'node:fs/promises';
import {Suspense} from 'react';
import {MarkdownAsync} from 'react-markdown';
import gfm from 'remark-gfm';
import math from 'remark-math';
import katex from 'rehype-katex';
import prettyCode from 'rehype-pretty-code';
export const dynamic = 'force-dynamic';
async function Guide() {
  await new Promise(done => setTimeout(done, 200));
  const text = await readFile('guide.md', 'utf8');
  return <article><MarkdownAsync remarkPlugins={[gfm, math]} rehypePlugins={[katex, prettyCode]}>
    {text}</MarkdownAsync></article>;
}
export default function Page() {
  return <Suspense fallback={<p>Loading…</p>}><Guide /></Suspense>;
}
"""
    save = """import {writeFileSync} from 'node:fs';
import {createServer} from 'node:http';
import next from 'next';
const app = next({});
await app.prepare();
const server = createServer(app.getRequestHandler()).listen(0, '127.0.0.1', async () => {
  const reply = await fetch(`http://127.0.0.1:${server.address().port}/`);
  writeFileSync('guide.html', await reply.text());
  process.exit();
});
"""
    files = {
        "app/layout.js": layout,
        "app/page.js": page,
        "guide.md": dialect.source(),
        "save.mjs": save,
    }
    npm = (
        "next react react-dom react-markdown remark-gfm remark-math rehype-katex"
        " rehype-pretty-code shiki"
    )
    return Site(dialect, files, "npx next build && node save.mjs", "guide.html", npm, "Footnotes")


def directive(name, argument, body, colons=3):
    return f"{':' * colons}{{{name}}} {argument}\n{body}\n{':' * colons}"


# Sphinx has three extensions for tabs.
SPHINX_TABS = {
    "sphinx_design": each_tab(lambda *tab: directive("tab-item", *tab), "::::{tab-set}", "::::"),
    "sphinx_tabs.tabs": each_tab(lambda *tab: directive("tab", *tab), "::::{tabs}", "::::"),
    "sphinx_inline_tabs": each_tab(lambda *tab: directive("tab", *tab)),
}


def sphinx(theme, tabs):
    dialect = Dialect(
        titled=directive("code-block", "yaml", f":caption: harbour.yml\n\n{TITLED}"),
        numbered=directive("code-block", "js", f":linenos:\n\n{NUMBERED}"),
        marked=directive("code-block", "js", f":emphasize-lines: 2\n\n{MARKED}"),
        note=directive("warning", "", NOTE),
        tabs=SPHINX_TABS[tabs],
        diagram="",
        extra=directive("py:function", "moor(boat, berth=None)", "Ties the boat up."),
    )
    config = f"""project = "Quayside"
html_theme = "{theme}"
extensions = ["myst_parser", "sphinx_copybutton", "{tabs}"]
myst_enable_extensions = ["colon_fence", "dollarmath", "strikethrough", "tasklist"]
"""
    index = OTHER_PAGE + "\n" + directive("toctree", "", "guide")
    files = {"docs/conf.py": config, "docs/guide.md": dialect.source(), "docs/index.md": index}
    return Site(dialect, files, "sphinx-build -q docs site", "site/guide.html")


def mdbook():
    inline, display = (
        tex.replace("_", r"\_").replace("*", r"\*") for tex in (INLINE_TEX, DISPLAY_TEX)
    )
    dialect = Dialect(
        note=f"> [!WARNING]\n> {NOTE}",
        formulas=f"The height is \\\\( {inline} \\\\) at noon.\n\n\\\\[ {display} \\\\]",
        extra=FOLDED,
    )
    files = {
        "book.toml": '[book]\ntitle = "Quayside"\n[output.html]\nmathjax-support = true\n',
        "src/SUMMARY.md": "- [Leaving](index.md)\n- [Guide](guide.md)\n",
        "src/guide.md": dialect.source(),
        "src/index.md": OTHER_PAGE,
    }
    return Site(dialect, files, "mdbook build", "book/guide.html")


def rustdoc():
    dialect = Dialect(formulas="", note=f'<div class="warning">\n\n{NOTE}\n\n</div>')
    library = """#[doc = include_str!("guide.md")]
#[derive(Clone)]
pub struct Harbour {
    /// How many boats fit.
    pub berths: u32,
}

impl Harbour {
    /// Opens the gate.
    pub fn open(&self, gate: &str) -> bool { gate.is_empty() }
}
"""
    files = {"harbour.rs": library, "guide.md": dialect.source()}
    labels = "Fields Implementations Trait for Self source clone_from Returns a duplicate copy"
    labels += " of the value Performs assignment from mut Read more"
    return Site(dialect, files, "rustdoc harbour.rs", "doc/harbour/struct.Harbour.html", "", labels)


def javadoc():
    dialect = Dialect(head="", formulas="", tasks="", footnote="")
    comment = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(dialect.source())
    source = f"""package quay;
/**
{comment}*/
public class Harbour {{
    /** Builds one. */
    public Harbour() {{}}
    /** Opens the gate.
     * @param gate which one
     * @return whether it moved */
    public boolean open(String gate) {{ return true; }}
    /** Counts the boats. */
    public static int count() {{ return 0; }}
}}
"""
    labels = "java lang Object extends Constructor Constructors Method Methods Summary Details"
    labels += " Modifier and Type Description Parameters Returns inherited from clone equals"
    labels += " finalize getClass hashCode notify notifyAll toString wait"
    build = "javadoc -quiet -Xdoclint:none -d site Harbour.java"
    return Site(dialect, {"Harbour.java": source}, build, "site/quay/Harbour.html", "", labels)


def nbconvert():
    dialect = Dialect(footnote="")
    before, after = dialect.source().split(fence(PLAIN, "python"))
    output = {"output_type": "stream", "name": "stdout", "text": "moored at 7\n"}
    cells = [
        {"cell_type": "markdown", "source": before},
        {"cell_type": "code", "source": PLAIN, "execution_count": 1, "outputs": [output]},
        {"cell_type": "markdown", "source": after},
    ]
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "metadata": {"language_info": {"name": "python"}},
        "cells": [cell | {"metadata": {}} for cell in cells],
    }
    files = {"guide.ipynb": json.dumps(notebook)}
    return Site(dialect, files, "jupyter nbconvert --to html guide.ipynb", "guide.html")


SITES = {
    "mkdocs-material": mkdocs(),
    "docusaurus": docusaurus(),
    "vitepress": vitepress(),
    "starlight": starlight(),
    "next": next_js(),
    "sphinx-alabaster": sphinx("alabaster", "sphinx_design"),
    "sphinx-book": sphinx("sphinx_book_theme", "sphinx_design"),
    "sphinx-furo": sphinx("furo", "sphinx_inline_tabs"),
    "sphinx-pydata": sphinx("pydata_sphinx_theme", "sphinx_design"),
    "sphinx-rtd": sphinx("sphinx_rtd_theme", "sphinx_tabs.tabs"),
    "mdbook": mdbook(),
    "rustdoc": rustdoc(),
    "javadoc": javadoc(),
    "nbconvert": nbconvert(),
}

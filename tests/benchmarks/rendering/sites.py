"""Builds real Docsify, React Router and Swagger UI sites from their npm packages."""

import json
import mimetypes
import subprocess
from typing import NamedTuple

from tests.support.sites import Reply, page, prose

PACKAGES = ["docsify@4.13.1", "react@19.3.1", "react-dom@19.3.1", "react-router@7.18.8"]
PACKAGES += ["swagger-ui-dist@5.36.0", "esbuild@0.28.2"]

REACT_APP = """
import { createRoot } from "react-dom/client";
import { createBrowserRouter, Link, Outlet, RouterProvider, useLoaderData } from "react-router";

const get = (name) => fetch(`/api/${name}.json`).then((reply) => reply.json());
function Layout() {
  const item = (n) => <li key={n}><Link to={`/help/${n}`}>Topic {n}</Link></li>;
  const links = useLoaderData().map(item);
  return <><nav><ul>{links}</ul></nav><Outlet /></>;
}
function Article() {
  const { title, sections } = useLoaderData();
  const parts = sections.map(([h, p]) => <section key={h}><h2>{h}</h2><p>{p}</p></section>);
  return <article><title>{title}</title><h1>{title}</h1>{parts}</article>;
}
const children = [
  { index: true, Component: Article, loader: () => get(0) },
  { path: "help/:id", Component: Article, loader: ({ params }) => get(params.id) },
];
const root = { Component: Layout, loader: () => get("menu"), children };
const router = createBrowserRouter([{ ...root, hydrateFallbackElement: <p>Loading…</p> }]);
createRoot(document.getElementById("root")).render(<RouterProvider router={router} />);
"""
# Its header and footer come from the server.
REACT_SHELL = """<!doctype html><meta charset="utf-8"><script defer src="/app.js"></script>
<header><a href="/">Help centre</a></header><div id="root"></div>
<footer>Everything here is made up, for a benchmark.</footer>"""
DOCSIFY_SHELL = """<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="vue.css">
<div id="app"></div><script>window.$docsify = {name: "Manual", loadSidebar: true, subMaxLevel: 2}
</script><script src="docsify.min.js"></script>"""


class Built(NamedTuple):
    routes: dict
    endings: dict  # By each page's path, the last words of its text.
    selector: str  # What shows that a page has loaded.


def install_packages(folder):
    if not (folder / "node_modules").exists():
        command = ["npm", "install", "--ignore-scripts", "--prefix", folder, *PACKAGES]
        subprocess.run(command, check=True)
    return folder / "node_modules"


def _file(name, body):
    return Reply(body, content_type=mimetypes.guess_type(name)[0] or "text/plain")


def _sections(number):
    sections = [(f"Part {part}", prose((number, part))) for part in range(6)]
    return [*sections, ("End", _ending(number))]


def _ending(number):
    return prose(f"end {number}", 5)


def docsify(modules, size):
    library = modules / "docsify/lib"
    files = {"/vue.css": library / "themes/vue.css", "/docsify.min.js": library / "docsify.min.js"}
    routes = {path: _file(path, file.read_bytes()) for path, file in files.items()}
    routes["/"] = DOCSIFY_SHELL
    # Its theme imports a font from the internet, which the other crawlers would ask for.
    theme = routes["/vue.css"]
    theme.body = theme.body[theme.body.index(b"*{") :]
    menu = "".join(f"- [Topic {n}](topic-{n}.md)\n" for n in range(1, min(size, 60)))
    routes["/_sidebar.md"] = _file("menu.md", menu)
    for n in range(size):
        text = "".join(f"## {heading}\n\n{words}\n\n" for heading, words in _sections(n))
        further = [f"[More](topic-{k}.md#part-1) " for k in (2 * n, 2 * n + 1) if 0 < k < size]
        path = f"/topic-{n}.md" if n else "/README.md"
        routes[path] = _file(path, f"# Topic {n}\n\n{''.join(further)}\n\n{text}")
    endings = {f"/#/topic-{n}" if n else "/": _ending(n) for n in range(size)}
    return Built(routes, endings, "#main h2")


def react(modules, size):
    bundler = [modules / ".bin/esbuild", "--bundle", "--minify", "--loader=jsx", "--jsx=automatic"]
    script = subprocess.check_output(bundler, input=REACT_APP.encode(), cwd=modules.parent)
    routes = {"/app.js": _file("app.js", script)}
    data = {n: {"title": f"Topic {n}", "sections": _sections(n)} for n in range(size)}
    for name, value in (data | {"menu": list(range(1, size))}).items():
        routes[f"/api/{name}.json"] = _file("data.json", json.dumps(value))
    endings = {f"/help/{n}" if n else "/": _ending(n) for n in range(size)}
    return Built(routes | dict.fromkeys(endings, REACT_SHELL), endings, "article h2")


def swagger(modules, size):
    """A portal of APIs. Half name their spec's URL, and half have it within a script."""
    package, size = modules / "swagger-ui-dist", max(size // 6, 2)
    routes = {"/": page("APIs", *(f"/api-{n}/" for n in range(size)))}
    for file in [*package.glob("*.js"), *package.glob("*.css")]:
        routes[f"/{file.name}"] = _file(file.name, file.read_bytes())
    shell = (package / "index.html").read_text().replace('"./', '"/').replace('"index.', '"/index.')
    start = (package / "swagger-initializer.js").read_text()
    example = 'url: "https://petstore.swagger.io/v2/swagger.json"'
    assert example in start
    for n in range(size):
        summaries = [*(prose((n, k), 5) for k in range(15)), _ending(n)]
        replies = {"200": {"description": "Done"}}
        paths = {
            f"/things{k}": {"get": {"summary": summary, "responses": replies}}
            for k, summary in enumerate(summaries)
        }
        info = {"title": f"API {n}", "version": "1", "description": prose(n)}
        spec = json.dumps({"openapi": "3.0.3", "info": info, "paths": paths})
        name, source = ("init.js", f"spec: {spec}")
        if n % 2:
            name, source = "swagger-initializer.js", 'url: "openapi.json"'
            routes[f"/api-{n}/openapi.json"] = _file("openapi.json", spec)
        routes[f"/api-{n}/"] = shell.replace("/swagger-initializer.js", name)
        script = start.replace(example, f"validatorUrl: null, {source}")
        routes[f"/api-{n}/{name}"] = _file(name, script)
    return Built(routes, {f"/api-{n}/": _ending(n) for n in range(size)}, ".opblock")

"""Small pages that need JavaScript."""

from tests.support.sites import Reply, json_reply, prose

_HELPERS = """
const root = document.getElementById("root");
const show = (text, title = "App") => {
  document.title = title;
  root.innerHTML = `<h1>${title}</h1><p>${text}</p>`;
};
const get = async (url, options) => (await fetch(url, options)).json();
"""
# Shows the article that its path or hash route names.
_ROUTER = """
const name = (location.hash || location.pathname).replace(/^[#!/]+|[?].*/g, "") || "home";
const article = await get(`/data/${name}`);
show(article.text + article.links.map((link) => ` <a href="${link}">more</a>`).join(""), name);
"""


def app(script, around=""):
    """A shell whose script may use `root`, `show(text, title)` and `get(url)`."""
    module = f'<script type="module">{_HELPERS}{script}</script>'
    return f'<!doctype html><body>{around}<div id="root"></div>{module}'


def script(code):
    return Reply(code, content_type="text/javascript")


def article(name, *links):
    return json_reply({"text": prose(name), "links": links})


def routed_app(**links):
    """Routes of an app with a page for each keyword. Its header and footer come from the server."""
    shell = (
        '<!doctype html><header><a href="/">Help centre</a></header><div id="root"></div>'
        '<footer>All rights reserved.</footer><script type="module" src="/app.js"></script>'
    )
    data = {f"/data/{name}": article(name, *targets) for name, targets in links.items()}
    missing = dict.fromkeys(["/robots.txt", "/sitemap.xml"], Reply("", 404))
    return {"*": shell, "/app.js": script(_HELPERS + _ROUTER), **data, **missing}

"""Finds the spec behind a Swagger UI or Redoc page, without running its scripts."""

import re

from crawler.extract.html.links import Resolver
from crawler.extract.html.tree import parse
from crawler.extract.page import Page
from crawler.extract.readers.file import File

# Characters. A viewer's page says little itself, and longer ones are not worth the search.
MAX_VIEWER_TEXT = 3000

_ELEMENT_SOURCES = (
    "//redoc/@spec-url | //swagger-ui/@src"
    " | //script[contains(@src, 'swagger-initializer.js')]/@src"
)
_REDOC_CALL = re.compile(r"""Redoc\.init\(\s*["'`]([^"'`]+)""")
_SWAGGER_CONFIG = re.compile(r"""\bconfigUrl["']?\s*:\s*["'`]([^"'`]+)""")
_SWAGGER_SPEC = re.compile(r"""\burl["']?\s*[:=]\s*["'`]([^"'`\s]+)["'`]""")


def add_specs(page: Page, html: bytes, url: str) -> None:
    """A page that is only a viewer of one spec forwards to it. Any other links to its specs."""
    if len(page.markdown) > MAX_VIEWER_TEXT:
        return
    if not any(name in html for name in (b"SwaggerUI", b"swagger-", b"<redoc", b"Redoc.init")):
        return
    root = parse(html)
    hrefs = [str(href) for href in root.xpath(_ELEMENT_SOURCES)]
    for script in root.iter("script"):
        code = script.text or ""
        hrefs += _REDOC_CALL.findall(code)
        if "SwaggerUI" in code:
            hrefs += _SWAGGER_CONFIG.findall(code) or _SWAGGER_SPEC.findall(code)
    _lead_to(page, hrefs, Resolver(url, root.xpath("string(//base/@href)")), page.needs_javascript)


def read_settings(file: File) -> Page:
    """Swagger UI's start-up script, or the JSON that its `configUrl` names."""
    page, resolver = Page(), Resolver(file.url)
    configs = [h for h in _SWAGGER_CONFIG.findall(file.text) if resolver.web_url(h) != file.url]
    _lead_to(page, configs or _SWAGGER_SPEC.findall(file.text), resolver, is_shell=True)
    return page


def _lead_to(page: Page, hrefs: list[str], resolver: Resolver, is_shell: bool) -> None:
    urls = (resolver.web_url(href.replace("\\/", "/")) for href in hrefs if "${" not in href)
    specs = [url for url in dict.fromkeys(urls) if url and url != resolver.page_url]
    page.links += [url for url in specs if url not in page.links]
    if is_shell and len(specs) == 1:
        page.refresh_url = page.refresh_url or specs[0]

"""Reading URLs as browsers do. Past `clean_url`, a URL is in ada's normal form."""

import re

from ada_url import URL

MAX_LENGTH = 2000
_ROUTE = re.compile(r"#!?/[^#]+")


def clean_url(text: str) -> str:
    """Normalises a URL that someone typed, or raises ValueError. A bare host gets https."""
    text = text.strip()
    bare = re.match(r"[\w-]+(\.[\w-]+)+(:\d+)?([/?#]|$)", text)
    shown = text.rpartition("@")[2][:200]  # Never a password.
    try:
        url = URL(f"https://{text}" if bare else text)
    except ValueError:
        raise ValueError(f"{shown!r} is not a URL; write it like https://example.com/") from None
    if url.username or url.password:
        raise ValueError(f"the URL of {url.host} holds a sign-in; name a secret for that instead")
    if url.protocol not in ("http:", "https:"):
        raise ValueError(f"{shown!r} is not an http or https URL")
    if len(url.href) > MAX_LENGTH or len(url.hostname) > 253:
        raise ValueError(f"a URL may have at most {MAX_LENGTH} characters, and its host 253")
    return without_anchor(url.href)


def without_fragment(url: str) -> str:
    """What a server is asked for."""
    return url.partition("#")[0]


def route_of(url: str) -> str:
    """`#/setup` or `#!/setup`, by which an app names one of its pages. "" for its home page."""
    found = _ROUTE.match(url, len(without_fragment(url)))
    return found[0] if found else ""


def without_anchor(url: str) -> str:
    """The URL of a page: it keeps a hash route, and no other fragment."""
    return without_fragment(url) + route_of(url)


def origin_of(url: str) -> str:
    """`https://example.com:8443`"""
    return url[: url.index("/", 8)]


def host_of(url: str) -> str:
    """`example.com:8443`, without a default port. Politeness belongs to this name."""
    return url.split("/", 3)[2]


def address_of(url: str) -> str:
    """`example.com:443`. Trust belongs to this name."""
    host = host_of(url)
    if re.search(r":\d+$", host):
        return host
    return f"{host}:{443 if url.startswith('https') else 80}"

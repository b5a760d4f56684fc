"""Which URLs are the same page."""

import re
from urllib.parse import unquote

from crawler.hashing import short_hash

_NOISE = re.compile(
    r"""(?ix) (?: utm_\w+ | gclid | gbraid | wbraid | dclid | fbclid | msclkid | yclid | twclid
                | igshid | mc_cid | mc_eid | _ga | _gl | _hsenc | _hsmi | mkt_tok | srsltid
                | phpsessid | jsessionid | aspsessionid\w* | sessid | cfid | cftoken | oscsid
              ) (?: =.* )?
            # These also name stories and conference talks, so the value must look random.
            | (?: sid | session | session_?id ) = [a-z\d]{16,}
    """
)
_PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid|sid)=[^/?;]*", re.IGNORECASE)
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")


def identity(url: str) -> str:
    """The URL without tracking and session parameters or needless escapes. Documents bear it."""
    if "#" in url:
        page, _, route = url.partition("#")
        return f"{identity(page)}#{identity(route)}"
    if "%" in url:
        url = _ESCAPE.sub(_plain_escape, url)
    if ";" in url:
        url = _PATH_SESSION.sub("", url)
    if "?" not in url:
        return url
    path, _, query = url.partition("?")
    kept = "&".join(pair for pair in query.split("&") if pair and not _NOISE.fullmatch(pair))
    return f"{path}?{kept}" if kept else path


def key_of(url: str) -> int:
    """Equal to the `key_hash` of the page's document."""
    return short_hash(identity(url))


def _plain_escape(match: re.Match[str]) -> str:
    character = unquote(match[0])
    plain = character.isascii() and (character.isalnum() or character in "-._~")
    return character if plain else match[0].upper()

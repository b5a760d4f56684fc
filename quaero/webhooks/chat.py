"""A notice's `text`: one line that Slack and Mattermost show, in which crawled text stays text."""

import re
import unicodedata
from html import escape
from urllib.parse import quote

LENGTH, LEAD = 200, 80
_ZERO_WIDTH_SPACE = "\u200b"
# The places inside a mention, a channel's name, a link, an emoji's name and a host name.
_JOINTS = re.compile(r"(?<=[@#~\]:])(?=\S)|(?<=[^\s.]\.)(?=[^\W\d_])")
_MATTERMOST = re.compile(r".*/hooks/[a-z0-9]{26}")


def is_mattermost(url: str) -> bool:
    return bool(_MATTERMOST.fullmatch(url))


def inert(text: str) -> str:
    """The two services share no way to escape, so what they would act on is parted invisibly."""
    line = " ".join(text.split())
    line = "".join(c for c in line if unicodedata.category(c) not in ("Cc", "Cf"))
    line = line if len(line) <= LENGTH else f"{line[:LENGTH]}…"
    return escape(_JOINTS.sub(_ZERO_WIDTH_SPACE, line), quote=False)


def link(url: str) -> str:
    """Bare, so that it shows where it leads, and with nothing in it that could end it early."""
    return quote(url, safe=":/?#&=%+,") if url.startswith(("http://", "https://")) else ""


def edit_line(page: str, kind: str, heading: str, before: list[str], after: list[str]) -> str:
    old, new = " ".join(before), " ".join(after)
    # Long lines are shown from a little before their first difference.
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    start = next(differing, min(len(old), len(new))) - LEAD
    if start > 0 and max(len(old), len(new)) > LENGTH:
        old, new = f"…{old[start:]}", f"…{new[start:]}"
    old, new = (f"“{inert(text)}”" if text else "" for text in (old, new))
    place = f"{inert(page)}, under {inert(heading)}" if heading not in ("", page) else inert(page)
    if kind != "changed":
        return f"Page {kind}: {place}: {old or new}"
    if old and new:
        return f"Page changed: {place}: {old} became {new}"
    return f"Page changed: {place}: {old or new} was {'added' if new else 'removed'}"

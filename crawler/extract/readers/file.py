"""What every reader is given, and the refusals that it may raise."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from w3lib.encoding import html_to_unicode

from crawler.extract.page import Unreadable


class NotADocument(Unreadable):
    """The file is of no format that has a reader. A crawl skips it, and does not fail it."""


class NoText(Unreadable):
    """The file is sound but has no text, as a scan has none. A crawl skips it."""


class OverLimit(Unreadable):
    """Reading the file took too much memory or time."""


@dataclass
class File:
    body: bytes
    url: str
    name: str
    content_type: str
    # The rest are for HTML.
    content_selector: str = ""
    exclude_selectors: Sequence[str] = ()
    with_links: bool = True

    @cached_property
    def decoded(self) -> tuple[str, str]:
        """The body's encoding and its text."""
        return html_to_unicode(self.content_type, self.body)

    @property
    def text(self) -> str:
        return self.decoded[1]

    @cached_property
    def utf8(self) -> bytes:
        """For JSON and YAML, which as text may take four times the memory."""
        is_utf16 = self.body.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
        return self.text.encode() if is_utf16 else self.body.removeprefix(BOM_UTF8)

    @cached_property
    def start(self) -> str:
        """Enough of the text to tell its format by."""
        return html_to_unicode(self.content_type, self.body[:2000])[1]


def file_name(url: str, content_disposition: str = "") -> str:
    """The name that a browser would save a response under."""
    if content_disposition:
        from email.message import Message

        # Headers arrive decoded as Latin-1, and servers write names in them as UTF-8.
        with suppress(UnicodeError):
            content_disposition = content_disposition.encode("latin-1").decode()
        headers = Message()
        headers["Content-Disposition"] = content_disposition
        if name := headers.get_filename():
            return name
    return unquote(re.split("[?#]", url)[0].rpartition("/")[2])

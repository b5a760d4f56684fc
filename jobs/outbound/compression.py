"""Undoes a body's Content-Encoding.

urllib3 would accept a stream that stops short, and pass on one that it cannot decode as it is.
Either would be stored as the page, or obeyed as a robots.txt that forbids nothing.
"""

import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from jobs.outbound.errors import RequestFailed

CHUNK = 65_536
_GZIP = ("gzip", "x-gzip")
# What misconfigured servers put in the header of a body that is not compressed.
_PLAIN = {"", "identity", "none", "binary", "utf-8", "utf8", "aws-chunked"}


def encodings(header: str) -> list[str]:
    """In the order in which they were applied."""
    return [name for part in header.lower().split(",") if (name := part.strip()) not in _PLAIN]


def decode(chunks: Iterable[bytes], applied: list[str], limit: int) -> Iterator[bytes]:
    """The body a chunk at a time, which the caller stops reading once it is past `limit`."""
    if len(applied) > 2 or not {*_GZIP, "deflate"}.issuperset(applied):
        names = ", ".join(applied)[:50]
        message = f"The body is encoded as {names!r}, which was not asked for and cannot be read"
        raise RequestFailed("unreadable", message)
    for name in reversed(applied):
        chunks = _inflate(chunks, name in _GZIP, limit)
    return iter(chunks)


def gunzip(data: bytes, limit: int) -> bytes:
    body = bytearray()
    for chunk in _inflate([data], True, limit):
        body += chunk
        if len(body) > limit:
            raise too_large(limit)
    return bytes(body)


def most_compressed(limit: int) -> int:
    return limit + limit // 100 + 2 * CHUNK  # Compressing can add a little.


def too_large(limit: int) -> RequestFailed:
    return RequestFailed("too_large", f"The body is over the limit of {limit:,} bytes")


def _inflate(chunks: Iterable[bytes], is_gzip: bool, limit: int) -> Iterator[bytes]:
    broken = RequestFailed("bad_reply", "The compressed body is broken", retryable=True)
    stream: Any = None
    size = 0
    for data in chunks:
        if size > most_compressed(limit):
            raise too_large(limit)
        size += len(data)
        while data:
            if stream and stream.eof and not (is_gzip and data[0] == 0x1F):
                return  # Like browsers, ignore stray bytes after a stream that is whole.
            if not stream or stream.eof:
                # Servers send deflate with zlib's header, as the standard says, or without.
                stream = zlib.decompressobj(31 if is_gzip else 15 if data[0] & 15 == 8 else -15)
            try:
                while not stream.eof and (inflated := stream.decompress(data, CHUNK)):
                    yield inflated
                    data = stream.unconsumed_tail
            except zlib.error:
                raise broken from None
            data = stream.unused_data
    if stream and not stream.eof:
        raise broken

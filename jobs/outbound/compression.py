"""Undoes a body's Content-Encoding.

urllib3 would accept a stream that stops short, and pass on one that it cannot decode as it is.
Either would be stored as the page, or obeyed as a robots.txt that forbids nothing.
"""

import gzip
import io
import zlib

from jobs.outbound.errors import RequestFailed

# What misconfigured servers put in the header of a body that is not compressed.
_PLAIN = {"", "identity", "none", "binary", "utf-8", "utf8", "aws-chunked"}


def encodings(header: str) -> list[str]:
    """In the order in which they were applied."""
    return [name for part in header.lower().split(",") if (name := part.strip()) not in _PLAIN]


def decode(body: bytes, applied: list[str], limit: int) -> bytes:
    """Inflates at most one byte more than `limit`."""
    decoders = {"gzip": gunzip, "x-gzip": gunzip, "deflate": _inflate}
    if len(applied) > 2 or not decoders.keys() >= set(applied):
        names = ", ".join(applied)[:50]
        message = f"The body is encoded as {names!r}, which was not asked for and cannot be read"
        raise RequestFailed("unreadable", message)
    for name in reversed(applied):
        body = decoders[name](body, limit)
    return body


def gunzip(data: bytes, limit: int) -> bytes:
    """Inflates at most one byte more than `limit`."""
    file, body = gzip.GzipFile(fileobj=io.BytesIO(data)), bytearray()
    try:
        while chunk := file.read1(min(limit + 1 - len(body), 1 << 20)):
            body += chunk
    except (OSError, EOFError, zlib.error) as error:
        # Like browsers, ignore stray bytes after a stream that is whole.
        if not (body and str(error).startswith("Not a gzipped file")):
            raise _broken() from None
    return bytes(body)


def _inflate(data: bytes, limit: int) -> bytes:
    # Servers send it with zlib's header, as the standard says, or without.
    for window in (zlib.MAX_WBITS, -zlib.MAX_WBITS):
        stream = zlib.decompressobj(window)
        try:
            body = stream.decompress(data, limit + 1)
        except zlib.error:
            continue
        if stream.eof or len(body) > limit:
            return body
    raise _broken()


def _broken() -> RequestFailed:
    return RequestFailed("bad_reply", "The compressed body is broken", retryable=True)

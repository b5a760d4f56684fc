import pytest

from jobs.outbound import transport
from jobs.outbound.errors import RequestFailed


def get(url, trusted=True, **options):
    return transport.send(transport.Request(url, trusted=trusted, **options))


def failure(url, **options):
    with pytest.raises(RequestFailed) as caught:
        get(url, **options)
    return caught.value


def by_hand(start, repeat=b"", pause=0.02):
    """A route that writes these bytes and hangs up, or repeats others until the client does."""

    def answer(seen):
        seen.handler.wfile.write(start)
        while repeat and not seen.handler.server.site.closed.wait(pause):
            seen.handler.wfile.write(repeat)

    return answer

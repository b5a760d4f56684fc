"""Clients that stop halfway, and an export that is too large for their sockets' buffers."""

import socket
from urllib.parse import urlsplit

HALF_A_HEAD = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
HALF_A_BODY = (
    b"POST /signin/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 90000\r\n\r\n" + b"a" * 45000
)
PIPELINED = b"GET /static/ninja/swagger-ui-bundle.js HTTP/1.1\r\nHost: localhost\r\n\r\n" * 20

_FILL = """
from tests.support.documents import write
from quaero import tokens
for number in range({}):
    write(str(number), "# Page\\n\\n" + "-" * {})
print(tokens.create("exports"))
"""


def export_request(install, documents, size):
    """Stores that many documents, and returns the request for them all, and its token."""
    token = install.run("shell", "-v0", "-c", _FILL.format(documents, size)).stdout.split()[-1]
    head = "GET /api/documents/export HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}"
    return f"{head.format(token)}\r\n\r\n".encode(), token


def stall(server, request):
    """Sends these bytes, and reads nothing."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", urlsplit(server.url).port))
    client.sendall(request)
    return client

import json

import pytest

from tests.support.sites import Reply


@pytest.fixture
def receiver(site):
    """Answers with what `replies` holds, and then with 204."""
    server = site({"*": lambda seen: server.replies.pop(0) if server.replies else Reply("", 204)})
    server.replies = []

    def told(event):
        bodies = [json.loads(seen.body) for seen in server.requests]
        return [body["data"] for body in bodies if body["type"] == event]

    server.told = told
    return server

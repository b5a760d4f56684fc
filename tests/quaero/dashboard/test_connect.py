import re

import pytest

from quaero import tokens
from quaero.models import Token
from tests.support.documents import write

pytestmark = pytest.mark.django_db


def test_a_token_is_made_shown_once_and_revoked(admin_client):
    write("fox", "A fox.", definition="manual")
    fields = {"name": "laptop", "access": "read", "definitions": ["manual"]}
    made = admin_client.post("/connect", fields)
    token = re.search(r"quaero_[\w-]{43}", made.text)[0]
    assert tokens.find(token).definitions == ["manual"] and "no-store" in made["Cache-Control"]
    assert f'api_key="{token}", api_url="http://testserver"' in made.text

    again = admin_client.post("/connect", fields).text
    assert "already named" in again and "Reads only manual" in again and token not in again
    wider = admin_client.post("/connect", fields | {"name": "other", "access": "change"})
    assert "can only read" in wider.text
    admin_client.post("/connect/revoke", {"name": "laptop"})
    assert not Token.objects.exists()


def test_a_viewer_sees_the_lines_but_no_tokens(viewer_client):
    tokens.create("payroll-indexer")
    text = viewer_client.get("/connect").text
    assert "YOUR_TOKEN" in text and "payroll-indexer" not in text

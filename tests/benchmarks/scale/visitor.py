"""Makes requests in this process, and keeps their times."""

import re
import time
from collections import defaultdict
from functools import partial

from django.contrib import messages
from django.contrib.auth.models import User
from django.test import Client

from quaero import tokens

_IDS = re.compile(r"(?<=[/-])(?:[0-9a-f-]{36}|\d+)\b")
_MCP_TYPES = "application/json, text/event-stream"


class Visitor:
    def __init__(self):
        host = {"Host": "localhost"}
        staff = {"is_staff": True, "is_superuser": True}
        self.browser = Client(headers=host)
        self.browser.force_login(User.objects.get_or_create(username="scale", defaults=staff)[0])
        self.token = tokens.create(f"scale-{time.time_ns()}")
        self.program = Client(headers=host | {"Authorization": f"Bearer {self.token}"})
        self.times = defaultdict(list)

    def get(self, path):
        self._timed(path, self.browser.get, path)

    def call(self, method, path, body="", kind="application/json"):
        send = getattr(self.program, method.lower())
        response = self._timed(f"{method} {_IDS.sub('ID', path)}", send, path, body, kind)
        return response.json() if response.content else None

    def use_tool(self, name, token="", **arguments):
        """Calls an MCP tool."""
        label = f"MCP {name} {' '.join(arguments)}{', limited token' * bool(token)}"
        call = {"method": "tools/call", "params": {"name": name, "arguments": arguments}}
        headers = {"Authorization": f"Bearer {token or self.token}", "Accept": _MCP_TYPES}
        send = partial(self.program.post, headers=headers)
        body = {"jsonrpc": "2.0", "id": 1} | call
        result = self._timed(label, send, "/mcp", body, "application/json").json()["result"]
        assert not result.get("isError"), result

    def press(self, path, **fields):
        """Submits a form, and returns where it leads."""
        label = f"POST {_IDS.sub('ID', path)} {fields.get('verb') or fields.get('action', '')}"
        response = self._timed(label, self.browser.post, path, fields)
        said = messages.get_messages(response.wsgi_request)
        assert not (errors := [str(m) for m in said if m.level == messages.ERROR]), errors
        self.browser.cookies.pop("messages", None)
        return response.get("Location")

    def _timed(self, label, send, *arguments):
        started = time.perf_counter()
        response = send(*arguments)
        body = response.getvalue()
        self.times[label].append(time.perf_counter() - started)
        assert response.status_code < 400, (label, body[:500])
        return response

    def report(self):
        """Prints each request's 95th percentile, and returns them by name."""
        found = {name: sorted(t)[round(0.95 * len(t)) - 1] for name, t in self.times.items()}
        self.times.clear()
        print(f"{'p95 ms':>8}  request")
        for name, seconds in found.items():
            print(f"{seconds * 1000:8.0f}  {name}")
        quick = sum(seconds <= 0.05 for seconds in found.values())
        print(f"{quick} of {len(found)} are within 50 ms\n", flush=True)
        return found

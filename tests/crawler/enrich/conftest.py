import json

import pytest

from quaero.config import Llm
from tests.support.providers import completion


@pytest.fixture
def model(site, configure, monkeypatch):
    """Starts a model's server. By default it answers with the first line that it was sent."""
    monkeypatch.setattr("crawler.enrich.chat.BACKOFF", 0)

    def echo(seen):
        return completion(f"About {server.texts()[-1].splitlines()[0]}.")

    server = site({"/v1/chat/completions": echo})
    server.echo = echo
    server.bodies = lambda: [json.loads(seen.body) for seen in server.requests]
    server.texts = lambda: [body["messages"][-1]["content"] for body in server.bodies()]
    server.answer_with = lambda route: server.routes.update({"/v1/chat/completions": route})
    configure(llm=Llm(base_url=f"{server.url}/v1", model="small", api_key="sk-private"))
    return server


@pytest.fixture
def run(engine):
    """Runs one step: `run("scan", query="tea")`."""
    return lambda action, **config: engine.run({"steps": [{"action": action, "config": config}]})

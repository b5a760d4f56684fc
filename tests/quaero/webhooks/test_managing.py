import pytest

from quaero.models import Notice, Webhook
from quaero.webhooks import store
from tests.support.api import Api
from tests.support.sites import Reply

JSON = "application/json"


def test_the_commands_and_a_run_with_workers_of_its_own(install, receiver):
    secret = install.run("webhooks", "add", "ops", receiver.url).stdout.strip()
    install.run("webhooks", "edit", "ops", "--event", "job.completed,job.failed")
    receiver.replies = [Reply("", 500)]
    assert "HTTP 500" in install.run("webhooks", "test", "ops", status=1).stdout

    install.run("run", install.define("work", '[[steps]]\naction = "script"'))

    assert [job["definition_id"] for job in receiver.told("job.completed")] == ["work"]
    assert [row["status"] for row in install.json("webhooks", "log", "ops")] == ["delivered"]
    listed = install.run("webhooks", "list").stdout
    assert secret.startswith("whsec_") and secret not in listed
    assert "job.completed,job.failed" in listed


def test_the_api_manages_a_webhook_and_shows_its_secret_once(engine, receiver, configure):
    configure(private_networks=["127.0.0.1/32"])
    api, new = Api(), {"name": "ops", "url": receiver.url, "events": ["job.failed"]}
    created = api.post("/api/webhooks", new)
    secret = created.json()["secret"]
    assert (created.status_code, secret) == (201, store.get("ops").secret)
    assert api.post("/api/webhooks", new).status_code == 409

    assert api.post("/api/webhooks/ops/test").status_code == 202
    engine.drain()
    assert receiver.told("webhook.test") == [{"webhook": "ops"}]
    assert api.get("/api/webhooks/ops/notices").json()["notices"][0]["status"] == "delivered"
    assert api.post("/api/webhooks/ops/retry").json()["queued"] == 0
    for path in ("/api/webhooks", "/api/webhooks/ops"):
        assert receiver.url in api.get(path).text and secret not in api.get(path).text

    changed = api.patch("/api/webhooks/ops", {"enabled": False}, JSON).json()
    assert (changed["enabled"], changed["events"]) == (False, ["job.failed"])
    assert api.post("/api/webhooks/ops/test").status_code == 409
    assert api.post("/api/webhooks/ops/rotate").json()["secret"] != secret
    assert Api("viewer", viewer=True).get("/api/webhooks").status_code == 403
    api.delete("/api/webhooks/ops")
    assert api.get("/api/webhooks/ops").status_code == 404


@pytest.mark.parametrize(
    "bad",
    [
        {"name": "a/b"},
        {"url": "file:///tmp/x"},
        {"url": "https://me:pw@hooks.test/"},
        {"events": ["job.done"]},
        {"definition_id": "x" * 101},
        {"trusted": True},
    ],
)
def test_the_api_refuses_bad_input(db, bad):
    reply = Api().post("/api/webhooks", {"name": "ops", "url": "https://hooks.test/"} | bad)

    assert reply.status_code == 400 and not Webhook.objects.exists()


def test_a_url_given_or_edited_through_the_api_earns_no_trust(engine, receiver):
    api = Api()
    api.post("/api/webhooks", {"name": "given", "url": receiver.url})
    store.edit("given", trusted=True, events=["job.failed"])  # The operator names no URL here.
    store.create("edited", receiver.url, trusted=True)
    api.patch("/api/webhooks/edited", {"url": f"{receiver.url}/other"}, JSON)
    for name in ("given", "edited"):
        api.post(f"/api/webhooks/{name}/test")
    engine.drain()

    assert receiver.requests == []
    assert ["private address" in notice.error for notice in Notice.objects.all()] == [True, True]

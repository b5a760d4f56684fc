from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema, Status

from jobs.errors import Forbidden
from quaero import access
from quaero.api.inputs import Page
from quaero.models import Event, Token, Webhook
from quaero.webhooks import outbox, store

router = Router(tags=["webhooks"])

Json = dict[str, Any]


class NewWebhook(Schema, extra="forbid"):
    name: str
    url: str
    events: list[Event] = Field([], description="If empty, all but `document.changed`")
    definition_id: str = Field("", description="Only this definition's events")
    matching: str = Field("", description="For `document.changed`: words in the changed lines")
    tag: str = Field("", description="For `document.changed`: only documents with this tag")


class WebhookChanges(Schema, extra="forbid"):
    url: str | None = None
    events: list[Event] | None = None
    definition_id: str | None = None
    matching: str | None = None
    tag: str | None = None
    enabled: bool | None = None


def _refuse_viewers(request: HttpRequest) -> None:
    caller = getattr(request, "auth", None)
    if caller.viewer if isinstance(caller, Token) else not access.may_change(request.user):
        raise Forbidden("Viewers cannot see webhooks, as their URLs often hold a key")


@router.get("/webhooks")
def list_webhooks(request: HttpRequest, page: Query[Page]) -> Json:
    _refuse_viewers(request)
    webhooks = Webhook.objects.order_by("name")
    return {"webhooks": [w.as_json() for w in page.of(webhooks)]} | page.envelope(webhooks.count())


@router.post("/webhooks", response={201: Json})
def create_webhook(request: HttpRequest, body: NewWebhook) -> Status[Json]:
    """Only this reply holds the signing `secret`."""
    webhook = store.create(**body.model_dump(), trusted=False)
    return Status(201, webhook.as_json() | {"secret": webhook.secret})


@router.get("/webhooks/{name}")
def get_webhook(request: HttpRequest, name: str) -> Json:
    _refuse_viewers(request)
    return store.get(name).as_json()


@router.patch("/webhooks/{name}")
def edit_webhook(request: HttpRequest, name: str, body: WebhookChanges) -> Json:
    return store.edit(name, trusted=False, **body.model_dump()).as_json()


@router.delete("/webhooks/{name}")
def delete_webhook(request: HttpRequest, name: str) -> Json:
    store.delete(name)
    return {"name": name, "deleted": True}


@router.get("/webhooks/{name}/notices")
def list_notices(request: HttpRequest, name: str, page: Query[Page]) -> Json:
    """What was sent and what waits, newest first."""
    _refuse_viewers(request)
    notices = store.get(name).notices.defer("body").order_by("-pk")
    return {"notices": [n.as_json() for n in page.of(notices)]} | page.envelope(notices.count())


@router.post("/webhooks/{name}/test", response={202: Json})
def test_webhook(request: HttpRequest, name: str) -> Status[Json]:
    """Queues a `webhook.test` event."""
    return Status(202, outbox.add_test(store.get(name)).as_json())


@router.post("/webhooks/{name}/retry")
def retry_notices(request: HttpRequest, name: str) -> Json:
    """Sends now what failed or waits for a later attempt."""
    return {"name": name, "queued": outbox.retry(store.get(name))}


@router.post("/webhooks/{name}/rotate")
def rotate_secret(request: HttpRequest, name: str) -> Json:
    """Gives a new `secret`. The old one also signs for another day."""
    webhook = store.rotate(name)
    return webhook.as_json() | {"secret": webhook.secret}

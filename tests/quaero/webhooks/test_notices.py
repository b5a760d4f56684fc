import hmac
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection, transaction
from django.db.models import F

from crawler.documents import feed
from crawler.documents import store as documents
from crawler.models import Document
from jobs import attention, db, lifecycle, steps
from jobs.models import Host, Message, Status
from jobs.queue.tick import Tick
from quaero.models import Notice, Webhook
from quaero.webhooks import events, outbox, sending, signing, store
from tests.support.sites import Reply, redirect


@pytest.fixture
def webhook(engine, receiver):
    return store.create("ops", f"{receiver.url}/hook", trusted=True)


def script(definition_id="test", **config):
    return {"id": definition_id, "steps": [{"action": "script", "config": config}]}


def write(definition_id, *keys):
    author = documents.Author(definition_id, 1, "crawl", "crawl", "web", ())
    documents.write(author, [documents.Draft(key, key, key, "Text") for key in keys])


def let_pass(engine, seconds):
    """Delivers what would be due by then."""
    earlier = timedelta(seconds=seconds)
    Message.objects.update(ready_at=F("ready_at") - earlier)
    Notice.objects.update(next_attempt_at=F("next_attempt_at") - earlier)
    Host.objects.update(blocked_until=F("blocked_until") - earlier)
    engine.drain()


def is_signed(seen, secret):
    content = f"{seen.headers['webhook-id']}.{seen.headers['webhook-timestamp']}.".encode()
    digest = hmac.digest(b64decode(secret[6:]), content + seen.body, "sha256")
    return f"v1,{b64encode(digest).decode()}" in seen.headers["webhook-signature"].split()


def test_the_signature_is_that_of_the_reference_library():
    secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"
    headers = signing.headers([secret], "msg_1", 1700000000, b'{"a":1}')

    assert headers["webhook-signature"] == "v1,WUgAXU8H0NQ1/7M+TtMwKma2b74a3/TCgekiM3YUdN8="


def test_jobs_that_complete_or_fail_are_announced_and_signed(engine, webhook, receiver):
    good, bad = engine.run(script("good")), engine.run(script("bad", fail=True))
    lifecycle.cancel(lifecycle.start(engine.define(script("cancelled"))))
    engine.drain()

    assert [job["id"] for job in receiver.told("job.completed")] == [good.pk]
    assert [(j["id"], j["error"]) for j in receiver.told("job.failed")] == [(bad.pk, bad.error)]
    assert all(is_signed(seen, webhook.secret) for seen in receiver.requests)
    assert not Message.objects.exists()


def test_an_ending_that_is_rolled_back_is_not_announced(engine, webhook):
    job = lifecycle.start(engine.define(script()))
    with transaction.atomic():
        steps.abort(steps.lock(job), Status.FAILED, "lost")
        assert Notice.objects.exists()
        transaction.set_rollback(True)

    assert not Notice.objects.exists()


def test_a_webhook_hears_only_what_it_asked_for(engine, receiver):
    store.create("ops", receiver.url, ["job.failed"], "mine", trusted=True)
    write("mine", "a")
    for definition in (script("mine"), script("other", fail=True), script("mine", fail=True)):
        engine.run(definition)

    assert len(receiver.requests) == 1
    assert receiver.told("job.failed")[0]["definition_id"] == "mine"


def test_a_concern_is_announced_once_until_it_has_passed(engine, webhook, receiver):
    for fail, announced in [(True, 1), (True, 1), (False, 1), (True, 2)]:
        engine.run(script(fail=fail))
        assert len(receiver.told("definition.needs_attention")) == announced

    assert "told to fail" in receiver.told("definition.needs_attention")[0]["reason"]


def test_document_changes_are_summed_up_with_their_stretch_of_the_feed(engine, receiver):
    write("docs", "before the webhook")
    store.create("ops", receiver.url, trusted=True)
    write("docs", "a", "b")
    write("news", "c")
    documents.remove([Document.objects.get(key="a").pk], "by hand")
    for _ in range(2):
        Tick(schedules=False).once()
        engine.drain()

    docs, news = sorted(receiver.told("documents.changed"), key=lambda data: data["definition_id"])
    assert (docs["added"], docs["changed"], docs["removed"], news["added"]) == (2, 0, 1, 1)
    changes, cursor = feed.read(docs["after"], definition_id="docs")
    assert ([change.url for change in changes], cursor) == (["a", "b", "a"], docs["cursor"])


def test_machines_that_tick_together_announce_a_change_once(engine, receiver, monkeypatch):
    engine.run(script(fail=True))
    store.create("ops", receiver.url, trusted=True)
    write("docs", "a")
    all_have_looked, concerns = Barrier(3), attention.concerns
    monkeypatch.setattr(attention, "concerns", lambda: (concerns(), all_have_looked.wait(30))[0])

    def tick(_):
        events.announce_changes()
        connection.close()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(tick, range(3)))

    assert Notice.objects.count() == 2


def test_a_notice_is_retried_under_one_id_at_growing_intervals(engine, webhook, receiver):
    receiver.replies = [Reply("", 500), redirect("/elsewhere", 307)]
    outbox.add_test(webhook)
    for seconds, requests in [(0, 1), (5, 2), (200, 2), (100, 3), (10**6, 3)]:
        let_pass(engine, seconds)
        assert len(receiver.requests) == requests

    assert len({(s.path, s.headers["webhook-id"], s.body) for s in receiver.requests}) == 1
    assert Notice.objects.get().status == "delivered"
    assert store.get("ops").last_error == ""


def test_a_notice_that_waits_does_not_hold_up_the_next(engine, webhook, receiver):
    receiver.replies = [Reply("", 500, {"Retry-After": "3600"})]
    for _ in range(2):
        outbox.add_test(webhook)
        engine.drain()

    for seconds, requests in [(3000, 2), (600, 3)]:
        let_pass(engine, seconds)
        assert len(receiver.requests) == requests


def test_after_the_last_attempt_only_a_retry_by_hand_sends_it(engine, webhook, receiver):
    receiver.replies = [Reply("", 500)] * 10
    outbox.add_test(webhook)
    for _ in range(12):
        let_pass(engine, 86400)
    assert (len(receiver.requests), Notice.objects.get().status) == (10, "failed")
    assert store.get("ops").last_error == "HTTP 500"

    outbox.retry(webhook)
    engine.drain()
    assert Notice.objects.get().status == "delivered"


def test_410_disables_the_webhook_until_someone_enables_it(engine, webhook, receiver):
    receiver.replies = [Reply("", 410)]
    outbox.add_test(webhook)
    outbox.add_test(webhook)
    engine.run(script())
    assert (len(receiver.requests), store.get("ops").enabled) == (1, False)

    store.edit("ops", trusted=False, enabled=True)
    engine.drain()
    assert len(receiver.told("webhook.test")) == 2


def test_the_tick_replaces_a_lost_message_and_prunes_old_notices(engine, webhook, receiver):
    old, _ = outbox.add_test(webhook), outbox.add_test(webhook)
    Notice.objects.filter(pk=old.pk).update(created_at=db.now() - outbox.KEPT)
    Message.objects.all().delete()
    Tick(schedules=False).once()
    engine.drain()

    assert len(receiver.requests) == Notice.objects.count() == 1


def test_the_old_secret_signs_for_a_day_after_rotation(webhook, receiver):
    new = store.rotate("ops").secret
    sending.post(outbox.compose_test(store.get("ops")))
    Webhook.objects.update(rotated_at=db.now() - sending.OLD_SECRET_SIGNS)
    sending.post(outbox.compose_test(store.get("ops")))

    signed = [[is_signed(seen, key) for key in (new, webhook.secret)] for seen in receiver.requests]
    assert signed == [[True, True], [True, False]]


def test_deleting_a_webhook_drops_what_waited(engine, webhook, receiver):
    outbox.add_test(webhook)
    store.delete("ops")
    engine.drain()

    assert not (receiver.requests or Notice.objects.exists() or Message.objects.exists())

"""Turns what happens into notices."""

from collections import defaultdict
from typing import Any

from django.db import transaction
from django.db.models import Count

from crawler.documents import feed
from crawler.models import Change
from jobs import attention
from jobs.models import Job, Status
from jobs.queue import messages
from quaero.models import Event, Webhook
from quaero.webhooks import outbox, watches

ENDINGS = {Status.COMPLETED.value: Event.JOB_COMPLETED, Status.FAILED.value: Event.JOB_FAILED}


def announce_job(job: Job) -> None:
    """Runs in the transaction that ends the job, so its notices exist exactly if it ended."""
    watches.wake()
    webhooks = list(Webhook.objects.filter(enabled=True).defer("concerns"))
    if not webhooks:
        return
    # Named, so that many jobs that end together have one look taken.
    messages.enqueue("quaero.webhooks.events.announce_changes", name="announce changes")
    if event := ENDINGS.get(job.status):
        asking = [webhook for webhook in webhooks if webhook.wants(event, job.definition_id)]
        outbox.add([outbox.compose(webhook, event, job.as_json()) for webhook in asking])


def announce_changes() -> None:
    """Tells each webhook how documents and concerns differ from what it was last told."""
    # Read first: whoever wins a revision has then looked later than the winner before.
    webhooks = list(Webhook.objects.filter(enabled=True))
    if not webhooks:
        return
    head = feed.head()
    asked = any(Event.NEEDS_ATTENTION in webhook.events for webhook in webhooks)
    concerns = attention.concerns() if asked else []
    for webhook in webhooks:
        own = [c for c in concerns if webhook.wants(Event.NEEDS_ATTENTION, c.definition_id)]
        codes = {concern.definition_id: concern.code for concern in own}
        if (head, codes) == (webhook.cursor, webhook.concerns):
            continue
        news = [(Event.DOCUMENTS_CHANGED, data) for data in _document_changes(webhook, head)]
        news += [
            (Event.NEEDS_ATTENTION, concern.as_json())
            for concern in own
            if webhook.concerns.get(concern.definition_id) != concern.code
        ]
        with transaction.atomic():
            untouched = Webhook.objects.filter(name=webhook.name, revision=webhook.revision)
            if untouched.update(revision=webhook.revision + 1, cursor=head, concerns=codes):
                outbox.add([outbox.compose(webhook, event, data) for event, data in news])


def _document_changes(webhook: Webhook, head: str) -> list[dict[str, Any]]:
    """The counts for each definition, and the stretch of the feed that has the details."""
    if Event.DOCUMENTS_CHANGED not in webhook.events:
        return []
    counts: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(Change.Kind.values, 0))
    groups = feed.between(webhook.cursor, head).values_list("definition_id", "kind")
    for definition_id, kind, count in groups.annotate(Count("pk")):
        counts[definition_id][kind] = count
    return [
        {"definition_id": definition_id, **kinds, "after": webhook.cursor, "cursor": head}
        for definition_id, kinds in counts.items()
        if webhook.wants(Event.DOCUMENTS_CHANGED, definition_id)
    ]

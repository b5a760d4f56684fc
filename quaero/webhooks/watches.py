"""Tells watches, the webhooks with the event `document.changed`, of the edits that they ask for.

A run is announced once it has ended, all at once, so that its notices can be ranked and bounded.
"""

from collections import Counter, defaultdict
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from crawler.documents import comparing
from crawler.documents.changes import Selection
from crawler.models import Change, Edit
from crawler.search.filters import Filters
from jobs.models import Job
from jobs.models.jobs import ACTIVE
from jobs.queue import messages
from quaero.models import Event, Notice, Webhook
from quaero.webhooks import chat, outbox

MOST_NOTICES = 10  # For one watch and one run. One more counts the rest.
SLICE_SECONDS = 1


def wake() -> None:
    """Called when a job ends, and by the tick for changes made by hand or left by a crash."""
    if comparing.waiting().exists() or _unannounced().exists():
        messages.enqueue("quaero.webhooks.watches.announce", name="announce edits")


def announce() -> None:
    """The queue's task. It compares changes even with no watch, as the Changes screen needs it."""
    comparing.catch_up(SLICE_SECONDS)
    runs = _unannounced().values_list("definition_id", "job_id").annotate(Count("pk"), Max("pk"))
    for definition_id, job_id, count, last in runs:
        run = {"definition_id": definition_id, "job_id": job_id}
        changes = Change.objects.filter(**run, to_announce=True, pk__lte=last)
        # Counted again, as another process may have compared the rest of the run meanwhile.
        is_compared = not comparing.waiting().filter(**run).exists()
        if is_compared and _unannounced().filter(**run).count() == count:
            _announce_run(run, changes, count)
    wake()


def _unannounced() -> QuerySet[Change]:
    under_way = Job.objects.filter(pk=OuterRef("job_id"), status__in=ACTIVE)
    return Change.objects.filter(~Exists(under_way), to_announce=True)


def _announce_run(run: dict[str, Any], changes: QuerySet[Change], count: int) -> None:
    notices = []
    for webhook in Webhook.objects.filter(enabled=True).defer("concerns"):
        if webhook.wants(Event.DOCUMENT_CHANGED, run["definition_id"]):
            notices += _notices(webhook, run, changes.filter(created_at__gte=webhook.created_at))
    with transaction.atomic():
        if changes.update(to_announce=None) == count:
            outbox.add(notices)
        else:  # Another worker announced them first.
            transaction.set_rollback(True)


def _notices(webhook: Webhook, run: dict[str, Any], changes: QuerySet[Change]) -> list[Notice]:
    """The rarest edits come first, so that one made on every page cannot crowd them out."""
    selection = Selection(Filters(tag=webhook.tag), webhook.matching)
    matches = selection.edits().filter(change__in=changes).order_by("pk")
    rows = list(matches.values_list("pk", "change", "signature"))
    pages = Counter(signature for _, _, signature in rows)
    by_change, seen = defaultdict(list), set()
    for pk, change_id, signature in sorted(rows, key=lambda row: pages[row[2]]):
        # Of an edit with too many pages to list, one page is enough.
        if change_id in by_change or signature not in seen or pages[signature] <= MOST_NOTICES:
            by_change[change_id].append(pk)
        seen.add(signature)
    chosen = list(by_change.values())[:MOST_NOTICES]
    edits = Edit.objects.select_related("change").in_bulk([pk for ids in chosen for pk in ids])
    notices = [_notice(webhook, selection, [edits[pk] for pk in ids]) for ids in chosen]
    if more := len({change_id for _, change_id, _ in rows}) - len(chosen):
        notices.append(_count_of_the_rest(webhook, run, more))
    return notices


def _notice(webhook: Webhook, selection: Selection, edits: list[Edit]) -> Notice:
    change, kind = edits[0].change, edits[0].kind
    data = selection.describe(change, edits)
    first, page = data["edits"][0], data["title"] or change.url
    text = chat.edit_line(page, kind, first["heading"], first["before"], first["after"])
    if kind == Change.Kind.CHANGED and (others := len(data["edits"]) + data["more_edits"] - 1):
        text += f" (and {others:,} more)"
    data |= first | {"kind": kind, "matching": webhook.matching}
    return _compose(webhook, data, text)


def _count_of_the_rest(webhook: Webhook, run: dict[str, Any], more: int) -> Notice:
    asked = {"matching": webhook.matching, "definition": run["definition_id"], "tag": webhook.tag}
    site = settings.QUAERO.public_url.rstrip("/")
    link = site and f"{site}/changes/?{urlencode(asked)}"
    text = f"{more:,} more page{'s' * (more != 1)} of {chat.inert(run['definition_id'])} changed"
    if webhook.matching:
        text += f" in lines that match “{chat.inert(webhook.matching)}”"
    return _compose(webhook, run | {"more": more, "matching": webhook.matching, "link": link}, text)


def _compose(webhook: Webhook, data: dict[str, Any], text: str) -> Notice:
    line = f"{text} {chat.link(data['link'])}".rstrip()
    return outbox.compose(webhook, Event.DOCUMENT_CHANGED, data, line)

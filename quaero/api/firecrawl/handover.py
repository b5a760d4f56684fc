"""Has a worker answer a scrape or a map, so that no page is read inside the web server."""

import json
import threading
import time
from datetime import timedelta

from django.db import transaction
from django.http import HttpResponse
from ninja.errors import HttpError

from jobs import db
from jobs.models import Message
from jobs.queue import control, messages, presence
from quaero.api.firecrawl.options import Map, Scrape
from quaero.models import PageRequest

MOST_WAITING = 16  # Each holds one of the web server's threads; see `quaero.web.THREADS`.
PRIORITY = 49  # Just below a job's usual one, so that a flood of scrapes holds up no job.
GRACE = timedelta(seconds=2)  # For the worker to say what it had done by the deadline.

_places = threading.BoundedSemaphore(MOST_WAITING)


def ask_worker(kind: str, asked: Scrape | Map) -> HttpResponse:
    if control.is_paused():
        raise HttpError(503, "The queue is paused, so no page can be read")
    if not _places.acquire(blocking=False):
        raise HttpError(429, f"{MOST_WAITING} scrapes and maps are under way, which is the limit")
    try:
        return _hand_over(kind, asked)
    finally:
        _places.release()


def _hand_over(kind: str, asked: Scrape | Map) -> HttpResponse:
    deadline = db.now() + timedelta(milliseconds=asked.timeout)
    with transaction.atomic():
        body = json.dumps(asked.model_dump(by_alias=True))
        pk = PageRequest.objects.create(kind=kind, body=body, deadline=deadline).pk
        label = f"{kind}:{pk}"
        messages.enqueue("quaero.api.firecrawl.worker.answer", pk, name=label, priority=PRIORITY)
    row = PageRequest.objects.filter(pk=pk)
    try:
        while db.now() < deadline + GRACE:
            if answered := row.exclude(status=None).first():
                return HttpResponse(answered.reply, "application/json", answered.status)
            time.sleep(0.05)
    finally:
        Message.objects.filter(label=label).delete()  # This also stops a worker that has it.
        row.delete()
    cause = "" if presence.live() else ": no workers are running"
    raise HttpError(408, f"There was no answer within the timeout of {asked.timeout} ms{cause}")

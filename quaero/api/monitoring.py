"""/healthz for a probe, and /metrics in Prometheus's text format."""

from collections.abc import Mapping

from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from crawler.documents import queries as documents
from crawler.documents import removals
from jobs import attention, db, queries
from jobs.models import State
from jobs.queue import presence
from jobs.queue.stats import queue_stats
from quaero.api import errors


@login_not_required
@require_safe
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    status = _health()
    return JsonResponse({"status": status}, status=200 if status == "ok" else 503)


def _health() -> str:
    if db.is_short_of_disk():
        return "disk full"
    try:
        if presence.live():
            return "ok"
    except DatabaseError:
        return "no database"
    try:  # Workers that cannot write fall silent too.
        State(name="health_check", value=db.now().isoformat()).save()
    except DatabaseError as error:
        return "disk full" if db.is_disk_full(error) else "database not writable"
    return "no workers"


@login_not_required
@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if refusal := errors.refusal(request):
        return refusal
    queue = queue_stats()
    messages = {state: queue[state] for state in ("ready", "delayed", "running", "dead")}
    concerns = {concern.definition_id: 1 for concern in attention.concerns()}
    gauges = [
        _gauge("jobs", "Top-level jobs", queries.status_counts(queries.top_level()), "status"),
        _gauge("queue_messages", "Messages in the queue", messages, "state"),
        _gauge("queue_oldest_wait_seconds", "The longest wait", queue["oldest_wait_seconds"]),
        _gauge("queue_paused", "1 while the queue is paused", int(queue["paused"])),
        _gauge("workers", "Live workers", queue["live_workers"]),
        _gauge("documents", "Current documents", documents.count_by("definition_id"), "definition"),
        _gauge("held_removals", "Removals that wait to be confirmed", removals.held().count()),
        _gauge("definitions_needing_attention", "Definitions that need a look", len(concerns)),
        _gauge("definition_needs_attention", "1 for each of those", concerns, "definition"),
    ]
    return HttpResponse("".join(gauges), "text/plain; version=0.0.4; charset=utf-8")


def _gauge(name: str, meaning: str, value: float | Mapping[str, int], label: str = "") -> str:
    """Label values are statuses and ids, which hold nothing that needs escaping."""
    name = f"quaero_{name}"
    lines = [f"# HELP {name} {meaning}", f"# TYPE {name} gauge"]
    if isinstance(value, Mapping):
        lines += [f'{name}{{{label}="{key}"}} {number}' for key, number in value.items()]
    else:
        lines.append(f"{name} {value}")
    return "\n".join(lines) + "\n"

"""One job: its progress and log, URLs, changes and configuration."""

import json
from collections.abc import Iterator
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from crawler.documents import diffs
from crawler.frontier import record
from crawler.models import Change, Document, Outcome
from crawler.policy.identity import key_of
from jobs import actions, lifecycle, logs, queries, registry
from jobs.db import batches
from jobs.errors import Refused
from jobs.models import Job, JobDefinition, JobLog, Status
from jobs.utils.text import number, printable
from jobs.verbs import VERBS
from quaero import controls
from quaero.dashboard import pace, removals
from quaero.dashboard.pages import PAGE_SIZE, download, go_back, paginate

LOG_LINES = 200
DIFFS_A_PAGE = 10


@require_safe
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    job = queries.get_job(pk)
    if job.parent_id:
        return redirect("job", job.parent_id)
    if job.status == Status.DRAFT:
        return redirect("job-edit", pk)
    steps = list(job.children.order_by("pk").prefetch_related("started"))
    entries = logs.of_tree(job, request.GET.get("level", ""))
    if before := number(request.GET.get("before")):
        entries = entries.filter(pk__lt=before)
    newest = list(entries.reverse()[: LOG_LINES + 1])
    context = {
        "steps": steps,
        "panels": [panel for step in steps if (panel := _panel(request, step))],
        "log": newest[:LOG_LINES][::-1],
        "log_has_more": len(newest) > LOG_LINES,
        "log_counts": logs.counts(job),
        "held": removals.held_counts(job.definition_id) if job.progress.get("held") else [],
    }
    return render(request, "dashboard/job.html", frame(job, "progress") | context)


@require_safe
def urls(request: HttpRequest, pk: int) -> HttpResponse:
    job = queries.get_top_job(pk)
    rows = record.urls_of(job, request.GET.get("outcome", ""), request.GET.get("code", ""))
    groups = sorted(record.groups(job), key=lambda group: Outcome.values.index(group["outcome"]))
    page = paginate(request, rows)
    page.object_list = list(record.explained(job, page))
    context: dict[str, Any] = {"page": page, "groups": groups}
    if typed := request.GET.get("url", "").strip():
        context["answer"] = _explain(job, typed)
    return render(request, "dashboard/job_urls.html", frame(job, "urls") | context)


@require_safe
def changes(request: HttpRequest, pk: int) -> HttpResponse:
    job = queries.get_top_job(pk)
    rows = diffs.changes_of_job(job.pk)
    if kind := request.GET.get("kind"):
        rows = rows.filter(kind=kind)
    page = paginate(request, rows, PAGE_SIZE if kind in ("added", "removed") else DIFFS_A_PAGE)
    context = {"page": page, "entries": diffs.explain(page), "kinds": Change.Kind.values}
    return render(request, "dashboard/job_changes.html", frame(job, "changes") | context)


@require_safe
def configuration(request: HttpRequest, pk: int) -> HttpResponse:
    job = queries.get_top_job(pk)
    context = {"snapshot": json.dumps(job.snapshot, indent=2, ensure_ascii=False)}
    return render(request, "dashboard/job_config.html", frame(job, "config") | context)


@require_safe
def log_file(request: HttpRequest, pk: int) -> HttpResponseBase:
    entries = logs.of_tree(queries.get_job(pk), request.GET.get("level", ""))
    return download(_log_text(entries), f"job-{pk}.log", "text/plain; charset=utf-8")


@require_POST
def control(request: HttpRequest, pk: int) -> HttpResponse:
    verb = controls.choose(VERBS, request.POST.get("verb"))
    if job := verb.apply(queries.get_job(pk)):
        return redirect("job", job.pk)
    messages.success(request, f"Deleted job {pk}. Its documents stay.")
    return redirect("jobs")


@require_POST
def rename(request: HttpRequest, pk: int) -> HttpResponse:
    name, description = request.POST.get("name", ""), request.POST.get("description")
    lifecycle.rename(queries.get_job(pk), name, description)
    messages.success(request, "Renamed the job.")
    return go_back(request, reverse("job", args=[pk]))


def frame(job: Job, tab: str) -> dict[str, Any]:
    """What the head of every tab needs."""
    crawls, changed = bool(pace.crawl_configs(job)), diffs.changes_of_job(job.pk).exists()
    return {
        "job": job,
        "tab": tab,
        "poll": None if not job.is_active else 2 if tab == "progress" else 4,
        "verbs": controls.offered(job),
        "pace": pace.of(job) if job.is_active else None,
        "has_urls": crawls,
        "has_changes": crawls or changed,
        "has_documents": changed or job.progress.get("unchanged"),
        "has_definition": JobDefinition.objects.filter(pk=job.definition_id).exists(),
    }


def _panel(request: HttpRequest, step: Job) -> str:
    # The app that had the action may have been removed since.
    if step.action not in registry.actions or not (action := actions.get(step.action)).panel:
        return ""
    return render_to_string(action.panel, {"step": step} | action.panel_context(step), request)


def _explain(job: Job, typed: str) -> dict[str, Any]:
    try:
        row = record.look_up(job, typed)
    except Refused as error:
        return {"error": str(error)}
    documents = Document.objects.filter(definition_id=job.definition_id)
    return {"row": row, "document": row and documents.filter(key_hash=key_of(row.url)).first()}


def _log_text(entries: QuerySet[JobLog]) -> Iterator[str]:
    for batch in batches.by_id(entries, 2000):
        yield printable("".join(f"{entry.as_line()}\n" for entry in batch))

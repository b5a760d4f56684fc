"""Sources, their form, and the events that could not be applied."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from jobs.errors import Forbidden, NotFound, Refused
from jobs.models import DeadEvent, Source
from jobs.sources import controls, editing, inbox, queries, reports, schedule
from quaero import access
from quaero.controls import choose
from quaero.dashboard.pages import go_back, paginate
from quaero.dashboard.source_form import SourceForm


@require_safe
def source_list(request: HttpRequest) -> HttpResponse:
    sources = queries.matching(request.GET.get("q", ""))
    tab = "failing" if request.GET.get("show") == "failing" else "all"
    page = paginate(request, queries.failing(sources) if tab == "failing" else sources)
    context = {"poll": 5, "page": page, "reports": reports.of_many(page)}
    return render(request, "dashboard/sources.html", context | _tabs(tab))


@require_safe
def source_detail(request: HttpRequest, pk: str) -> HttpResponse:
    source = queries.get(pk)
    context = {
        "poll": 3,
        "source": source,
        "report": reports.of(source),
        "delay": schedule.crawl_delay(source),
        "jobs": queries.executions(source).defer("snapshot", "toml")[:10],
    }
    return render(request, "dashboard/source.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, pk: str = "") -> HttpResponse:
    if not access.may_change(request.user):
        raise Forbidden("Viewers cannot change anything")
    posted = request.POST if request.method == "POST" else None
    try:
        source = queries.get(pk) if pk else None
    except NotFound:
        if posted is None:
            raise
        form = SourceForm(posted)
        form.add_error(None, "It was deleted since this page was opened. You can add it anew.")
        return render(request, "dashboard/source_form.html", {"form": form}, status=409)
    warning = access.trust_warning(request.user, source)
    context = {"source": source, "name": str(source or ""), "warning": warning}
    form = SourceForm(posted, instance=source)
    if form.is_valid():
        return redirect("source", form.apply(request.user).pk)
    status = 400 if form.is_bound else 200
    return render(request, "dashboard/source_form.html", context | {"form": form}, status=status)


@require_POST
def control(request: HttpRequest, pk: str) -> HttpResponse:
    source, verb = queries.get(pk), request.POST.get("verb", "")
    if verb == "delete":
        editing.delete(source)
        messages.success(request, f"Deleted {source}. Its documents stay.")
        return redirect("sources")
    choose(controls.VERBS, verb)(source)
    return go_back(request, "sources")


@require_safe
def dead_events(request: HttpRequest) -> HttpResponse:
    page = paginate(request, DeadEvent.objects.order_by("-pk"))
    return render(request, "dashboard/source_events.html", {"page": page} | _tabs("dead"))


@require_POST
def settle_event(request: HttpRequest, pk: str) -> HttpResponse:
    dead = inbox.get_dead(pk)
    match request.POST.get("verb"):
        case "replay":
            inbox.replay(dead)
            messages.success(request, f"Replayed event {pk}.")
        case "discard":
            dead.delete()
            messages.success(request, f"Discarded event {pk}.")
        case _:
            raise Refused("Choose one of: replay, discard")
    return go_back(request, "source-events")


def _tabs(current: str) -> dict[str, Any]:
    counts = {
        "all": Source.objects.count(),
        "failing": queries.failing(Source.objects.all()).count(),
        "dead": DeadEvent.objects.count(),
    }
    return {"tab": current, "counts": counts}

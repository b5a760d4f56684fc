"""The list of jobs."""

from django.db.models import Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from jobs import queries
from jobs.models import ACTIVE, Job, JobDefinition
from jobs.utils.text import number
from jobs.verbs import VERBS
from quaero import controls
from quaero.dashboard.pages import go_back, paginate, ticked


@require_safe
def job_list(request: HttpRequest) -> HttpResponse:
    counts = queries.status_counts(_matching(request, status=""))
    status = request.GET.get("status", "")
    count = sum(n for name, n in counts.items() if name in status.lower() or not status.strip(", "))
    page = paginate(request, _matching(request, status).values_list("pk", flat=True), count=count)
    page.object_list = queries.in_order(page)
    context = {
        "poll": 3,
        "page": page,
        "counts": counts,
        "total": sum(counts.values()),
        "newest": Job.objects.order_by("pk").values_list("pk", flat=True).last(),
        "definitions": JobDefinition.objects.order_by("name").values("id", "name")[:300],
    }
    return render(request, "dashboard/jobs.html", context)


@require_POST
def bulk(request: HttpRequest) -> HttpResponse:
    """Acts on the ticked jobs, or on all that matched the filters when the page was drawn."""
    name, _, scope = request.POST.get("verb", "").partition(":")
    verb = controls.choose(VERBS, name)
    if scope == "all":
        jobs = _matching(request, request.GET.get("status", ""))
        jobs = jobs.filter(pk__lte=number(request.POST.get("newest")))
        if name == "cancel":
            jobs = jobs.filter(status__in=ACTIVE)
        elif name == "rerun":  # A definition has one active job at most.
            newest = jobs.order_by().values("definition_id").annotate(last=Max("pk"))
            jobs = queries.top_level().filter(pk__in=newest.values("last"))
    else:
        jobs = queries.top_level().filter(pk__in=ticked(request))
    controls.apply_to_each(request, jobs.only("parent_id"), verb.apply, verb.done, "job")
    return go_back(request, "jobs")


def _matching(request: HttpRequest, status: str) -> QuerySet[Job]:
    search = request.GET.get("q", "").strip()[:200]
    return queries.top_level(status, request.GET.get("definition", ""), search)

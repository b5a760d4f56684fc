"""The TOML editor, for a definition or a draft job, with its live check and its preview."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from crawler.documents import diffs
from crawler.pages.preview import preview as preview_crawl
from jobs import lifecycle, queries
from jobs.definitions import store
from jobs.definitions.parsing import Parsed, parse
from jobs.errors import Refused
from jobs.models import Job, JobDefinition, Status
from jobs.utils import cron
from jobs.utils.text import number
from quaero import access, editing
from quaero.dashboard import definitions
from quaero.dashboard import job as job_pages

EXAMPLE = """\
id = "my-site"
name = "My site"
start_urls = ["https://docs.example.com/guide/"]

# schedule = "0 3 * * *"
# max_pages = 500
# exclude_patterns = ["/changelog/"]
# tags = ["docs"]
"""
STALE = "It was changed elsewhere since this page was opened. Save again to replace that change."
DELETED = "It was deleted since this page was opened. Save again to make a definition of this text."
form_page = require_http_methods(["GET", "HEAD", "POST"])


@form_page
def edit_definition(request: HttpRequest, pk: str = "") -> HttpResponse:
    """Without `pk`, a new one."""
    if request.method != "POST":
        definition = store.get(pk) if pk else None
        return show(request, definition.toml if definition else EXAMPLE, definition)
    text, definition = _typed(request), JobDefinition.objects.filter(pk=pk).first()
    if pk and not definition:
        return show(request, text, None, DELETED)
    if definition and editing.is_stale(definition, request.POST.get("shown", ""), text):
        return show(request, text, definition, STALE)
    try:
        definition = editing.save(request.user, text, pk)
    except Refused as error:
        return show(request, text, definition, str(error))
    if request.POST.get("verb") != "run":
        messages.success(request, f"Saved {definition.name}.")
    elif job := _start_saved(request, lambda: lifecycle.start(definition)):
        return redirect("job", job.pk)
    return redirect("definition", definition.pk)


def show(
    request: HttpRequest, text: str, definition: JobDefinition | None, refusal: str = ""
) -> HttpResponse:
    if definition is None:
        context = _editor(text, lambda: editing.check(text), refusal)
        return render(request, "dashboard/definition_new.html", context)
    context = definitions.frame(definition, "edit") | {
        "shown": editing.digest(definition.toml),
        "conflict": refusal == STALE and diffs.compare(definition.toml, text),
        "warning": access.trust_warning(request.user, definition),
    }
    context["handed_over"] = not refusal and text != definition.toml  # By the New crawl form.
    context |= _editor(text, lambda: store.parse_for(definition, text), refusal)
    return render(request, "dashboard/definition.html", context)


@form_page
def edit_draft(request: HttpRequest, pk: int) -> HttpResponse:
    if request.method == "POST" and not Job.objects.filter(pk=number(pk)).exists():
        return show(request, _typed(request), None, DELETED)
    job = queries.get_top_job(pk)
    text, refusal = job.toml, ""
    if request.method == "POST":
        text = _typed(request)
        try:
            lifecycle.edit_draft(job, text, trusted=access.is_trusted(request.user))
        except Refused as error:
            refusal = str(error)
        else:
            if request.POST.get("verb") == "run":
                _start_saved(request, lambda: lifecycle.start_draft(job))
            else:
                messages.success(request, "Saved the draft.")
            return redirect("job", pk)
    elif job.status != Status.DRAFT:
        return redirect("job", pk)
    context = _editor(text, lambda: parse(text, job.definition_id), refusal)
    context["warning"] = access.trust_warning(request.user, job)
    context |= job_pages.frame(job, "edit") | {"poll": None}
    return render(request, "dashboard/job_draft.html", context)


@require_POST
def check(request: HttpRequest) -> HttpResponse:
    context = _verdict(lambda: _parse_typed(request)) | {"draft": request.POST.get("draft")}
    return render(request, "dashboard/_verdict.html", context)


@require_POST
def preview(request: HttpRequest) -> HttpResponse:
    try:
        return show_preview(request, _parse_typed(request), access.is_trusted(request.user))
    except Refused as error:
        return show_preview_error(request, str(error))


def show_preview(request: HttpRequest, parsed: Parsed, trusted: bool) -> HttpResponse:
    return render(request, "dashboard/_preview.html", {"preview": preview_crawl(parsed, trusted)})


def show_preview_error(request: HttpRequest, error: str) -> HttpResponse:
    return render(request, "dashboard/_preview.html", {"error": error})


def _typed(request: HttpRequest) -> str:
    return request.POST.get("toml", "").replace("\r\n", "\n")


def _parse_typed(request: HttpRequest) -> Parsed:
    if draft := request.POST.get("draft"):
        return parse(_typed(request), queries.get_job(draft).definition_id)
    return editing.check(_typed(request), request.POST.get("editing", ""))


def _start_saved(request: HttpRequest, start: Callable[[], Job]) -> Job | None:
    """A start that is refused does not undo the save before it."""
    try:
        return start()
    except Refused as error:
        messages.warning(request, f"Saved, but not started: {error}.")
        return None


def _editor(text: str, read: Callable[[], Parsed], refusal: str) -> dict[str, Any]:
    return {"toml": text, "refusal": refusal} | _verdict(read)


def _verdict(read: Callable[[], Parsed]) -> dict[str, Any]:
    try:
        spec, _, warnings = read()
    except Refused as error:
        return {"problem": error}
    due = spec.schedule and spec.enabled
    next_run = cron.next_slot(spec.schedule, spec.timezone, timezone.now()) if due else None
    return {"spec": spec, "warnings": warnings, "next_run": next_run}

"""The list of definitions, their buttons, their files and their history."""

from collections import defaultdict
from pathlib import PurePath
from typing import Any

import tomli
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db.models import OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from crawler.documents import diffs
from jobs import lifecycle, queries
from jobs.definitions import files, store
from jobs.definitions.parsing import parse
from jobs.errors import NotFound, Refused
from jobs.models import DefinitionVersion, Job, JobDefinition, Status
from jobs.utils.text import number
from quaero import access, controls, editing
from quaero.dashboard.pages import download, go_back, paginate

STRIP = 12


@require_safe
def definition_list(request: HttpRequest) -> HttpResponse:
    rows = JobDefinition.objects.order_by("-enabled", "name", "pk").defer("toml")
    if search := request.GET.get("q", "").strip()[:200]:
        rows = rows.filter(Q(name__icontains=search) | Q(pk__icontains=search))
    page = paginate(request, rows)
    recent = _recent_jobs([definition.pk for definition in page])
    listed = [(definition, recent[definition.pk]) for definition in page]
    return render(request, "dashboard/definitions.html", {"poll": 5, "page": page, "rows": listed})


@require_safe
def history(request: HttpRequest, pk: str) -> HttpResponse:
    definition = store.get(pk)
    versions = list(definition.versions.order_by("-pk"))
    page = paginate(request, list(zip(versions, [definition, *versions], strict=False)), 10)
    edits = [_describe_edit(definition, old, new) for old, new in page]
    context = frame(definition, "history") | {"page": page, "edits": edits}
    return render(request, "dashboard/definition_history.html", context)


@require_safe
def toml_file(request: HttpRequest, pk: str) -> HttpResponseBase:
    return download([store.portable_text(store.get(pk))], f"{pk}.toml", "application/toml")


@require_POST
def upload(request: HttpRequest) -> HttpResponse:
    names: dict[str, str | None] = {}

    def load(file: "UploadedFile") -> JobDefinition:
        try:
            parsed = parse(files.decode(file.read()), PurePath(file.name or "").stem)
            if (pk := parsed.definition.id) in names:
                raise Refused(f"the id {pk!r} is already used by {names[pk]}")
            replaces = JobDefinition.objects.filter(pk=pk).exclude(toml=parsed.toml).exists()
            saved = store.save(parsed, editing.BROWSER, trusted=access.is_trusted(request.user))
        except Refused as error:
            raise Refused(f"{file.name}: {error}") from None
        names[pk] = file.name
        replaced = f"it replaced the definition {pk}, whose History has the earlier text"
        for warning in [replaced] * replaces + parsed.warnings[:5]:
            messages.warning(request, f"{file.name}: {warning}")
        return saved

    if not (chosen := request.FILES.getlist("files")):
        raise Refused("Choose at least one TOML file")
    loaded = controls.apply_to_each(request, chosen, load, "Loaded", "definition")
    return redirect("definition", loaded[0].pk) if len(loaded) == 1 else redirect("definitions")


@require_POST
def control(request: HttpRequest, pk: str) -> HttpResponse:
    definition = store.get(pk)
    match request.POST.get("verb"):
        case "run":
            return redirect("job", lifecycle.start(definition).pk)
        case "duplicate":
            copy = editing.duplicate(request.user, definition)
            note = "" if copy.enabled else " It is disabled until you enable it."
            messages.success(request, f"This is the copy.{note}")
            return redirect("definition", copy.pk)
        case "enable" | "disable" as verb:
            store.set_enabled(pk, verb == "enable")
            messages.success(request, f"{verb.capitalize()}d {definition.name}.")
            return go_back(request, "definitions")
        case "restore":
            version = definition.versions.filter(pk=number(request.POST.get("version"))).first()
            if version is None:
                raise NotFound("That version is no longer kept")
            enabled = editing.restore(request.user, version).enabled
            note = f" It is {'enabled' if enabled else 'disabled'} again."
            note *= enabled != definition.enabled
            messages.success(request, f"Restored the earlier text.{note}")
            return redirect("definition", pk)
        case "delete":
            store.delete(pk, editing.BROWSER)
            note = f" Remove {definition.file_path} too, or it will load again."
            messages.success(request, f"Deleted {pk}.{note if definition.file_path else ''}")
            return redirect("definitions")
    raise Refused("Choose one of: run, duplicate, enable, disable, restore, delete")


def frame(definition: JobDefinition, tab: str) -> dict[str, Any]:
    """What the head of every tab needs."""
    return {
        "definition": definition,
        "tab": tab,
        "locked": editing.why_locked(definition),
        "jobs": queries.top_level(definition_id=definition.pk)[:5],
    }


def _describe_edit(
    definition: JobDefinition, old: DefinitionVersion, new: DefinitionVersion | JobDefinition
) -> dict[str, Any]:
    before, after = tomli.loads(old.toml), tomli.loads(new.toml)
    was_enabled, is_enabled = before.pop("enabled", True), after.pop("enabled", True)
    is_switch = before == after and was_enabled != is_enabled
    return {
        "old": old,
        "verb": "Changed" if not is_switch else "Enabled" if is_enabled else "Disabled",
        "origin": "" if is_switch else new.origin,
        "diff": diffs.compare(old.toml, new.toml),
        "restoring_enables": was_enabled and not definition.enabled,
    }


def _recent_jobs(ids: list[str]) -> dict[str, list[Job]]:
    """Oldest first. Two queries, which read no more of a long history than they return."""
    own = queries.top_level().filter(definition_id=OuterRef("pk")).values("pk")
    oldest = JobDefinition.objects.filter(pk__in=ids).annotate(job=Subquery(own[STRIP - 1 : STRIP]))
    jobs = Job.objects.filter(parent=None).exclude(status=Status.DRAFT)
    jobs = jobs.only("definition_id", "status", "finished_at")
    # A union, as PostgreSQL answers the same conditions joined by OR from every job.
    strips = [
        jobs.filter(definition_id=pk, pk__gte=n or 0) for pk, n in oldest.values_list("pk", "job")
    ]
    recent = defaultdict(list)
    for job in sorted(jobs.none().union(*strips, all=True), key=lambda job: job.pk):
        recent[job.definition_id].append(job)
    return recent

"""The short way to a crawl: paste a URL, and perhaps set a few options."""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from crawler import start
from jobs.errors import Refused
from jobs.models import JobDefinition
from jobs.utils import cron
from jobs.utils.values import split_commas
from quaero import access, editing
from quaero.dashboard import editor
from quaero.dashboard.forms import Lines, add_refusal

SCHEDULES = {
    "": "Only when asked",
    "0 * * * *": "Every hour",
    "0 3 * * *": "Every day at 03:00 UTC",
    "0 3 * * 1": "Every Monday at 03:00 UTC",
}


def _text(label: str, example: str = "", rows: int = 0, **options: Any) -> forms.CharField:
    attrs = {"placeholder": example, "spellcheck": "false", "autocapitalize": "none"}
    widget = forms.Textarea(attrs | {"rows": str(rows)}) if rows else forms.TextInput(attrs)
    return forms.CharField(label=label, widget=widget, **{"required": False} | options)


def _number(label: str, example: str, help_text: str, **limits: Any) -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": example})
    return forms.IntegerField(
        label=label, widget=widget, help_text=help_text, required=False, **limits
    )


class CrawlForm(forms.Form):
    """Shows the options of the URLs' definition, if they have one. Only changed fields count.

    Its fields are the keys of a flat definition, which is what validates them.
    """

    start_urls = _text(
        "Start URLs", "https://docs.example.com/guide/", 2, required=True, help_text="One a line."
    )
    id = _text("Id", "From the URL", help_text="A new id makes a second copy of a known site.")
    scope = forms.ChoiceField(
        label="Stay within",
        choices=[("folder", "The folder of each URL"), ("host", "The whole host")],
        initial="folder",
        required=False,
    )
    schedule = forms.CharField(label="Recrawl", required=False)
    max_pages = _number("Most pages", "10000", "0 is no limit.", min_value=0)
    max_depth = _number("Greatest depth", "No limit", "A start page has depth 1.", min_value=1)
    rate_limit = _text("Delay between requests", "1s", help_text="Such as 500ms or 2s.")
    render = forms.ChoiceField(  # type: ignore[assignment]  # Fields never shadow methods.
        label="Run JavaScript",
        choices=[("auto", "On pages that need it"), ("always", "Always"), ("never", "Never")],
        initial="auto",
        required=False,
    )
    tags = _text("Tags", help_text="Separated by commas. Copied to every document.")
    include_patterns = Lines(label="Only URLs matching", help_text="Regexes, one a line.")
    exclude_patterns = Lines(label="Never URLs matching", help_text="Regexes, one a line.")
    name = _text("Name", "From the URL")

    OPTIONS = ["scope", "schedule", "max_pages", "max_depth", "rate_limit", "render", "tags"]
    OPTIONS += ["include_patterns", "exclude_patterns", "name"]

    def __init__(self, data: Any = None) -> None:
        super().__init__(data)
        self.urls = self.data.get("start_urls", "").split()
        self.existing = None
        with suppress(Refused):
            self.existing = start.find(self.urls, self.data.get("id", "").strip())
        schedules = dict(SCHEDULES)
        if (known := self.existing) and known.schedule:
            schedules[known.schedule] = (
                f"{cron.in_words(known.schedule)} ({known.spec['timezone']})"
            )
        self.fields["schedule"].widget = forms.Select(choices=list(schedules.items()))
        for name in self.OPTIONS:
            self.fields[name].show_hidden_initial = True

    def option_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.OPTIONS]

    def refilled(self) -> "CrawlForm":
        """The same form with the stored options in every field that was not typed in."""
        stored = _field_values(self.existing)
        typed = {name: self.data.get(name, "") for name in self.changed_data}
        shown = {f"initial-{name}": value for name, value in stored.items()}
        return CrawlForm(stored | shown | typed)

    def options(self) -> dict[str, Any]:
        given = {name: self.cleaned_data[name] for name in self.changed_data}
        if "include_patterns" in given:  # Left unsaid, the scope would follow the patterns.
            given["scope"] = self.cleaned_data["scope"] or "folder"
        if "schedule" in given:  # The choices are in UTC.
            given["timezone"] = None
        if "tags" in given:
            given["tags"] = split_commas(given["tags"])
        del given["start_urls"]
        return given


@require_http_methods(["GET", "HEAD", "POST"])
def new_crawl(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _show(request, CrawlForm())
    form, verb = CrawlForm(request.POST).refilled(), request.POST.get("verb")
    if verb == "options":
        if request.POST.get("existing") == (form.existing.pk if form.existing else ""):
            return HttpResponse(status=204)  # The page shows the right options already.
        return _show(request, form if form.urls or "existing" in request.POST else CrawlForm())
    if form.is_valid():
        try:
            return _act(request, form, verb)
        except Refused as error:
            add_refusal(form, error)
    if verb == "preview":
        return editor.show_preview_error(request, _first_error(form))
    return _show(request, form)


def _act(request: HttpRequest, form: CrawlForm, verb: str | None) -> HttpResponse:
    asked, trusted = (form.urls, form.options(), editing.BROWSER), access.is_trusted(request.user)
    if verb == "preview":
        proposal = start.propose(*asked, trusted=trusted)
        return editor.show_preview(request, proposal.parsed, proposal.trusted)
    if verb == "edit":
        proposal = start.propose(*asked, trusted=trusted)
        return editor.show(request, proposal.parsed.toml, proposal.existing)
    job, proposal = start.save_and_start(*asked, trusted=trusted)
    for change in proposal.changes:
        messages.success(request, f"Changed {change}.")
    return redirect("job", job.pk)


def _show(request: HttpRequest, form: CrawlForm) -> HttpResponse:
    context = {"form": form, "warning": access.trust_warning(request.user, form.existing)}
    return render(request, "dashboard/crawl.html", context)


def _first_error(form: CrawlForm) -> str:
    name, errors = next(iter(form.errors.items()))
    return f"{form[name].label}: {errors[0]}" if name in form.fields else str(errors[0])


def _field_values(definition: JobDefinition | None) -> dict[str, Any]:
    keys = start.keys_of(definition.spec) if definition else {}
    if not keys:
        return dict.fromkeys(CrawlForm.OPTIONS, "") | {"scope": "folder", "render": "auto"}
    return {name: keys.get(name) for name in CrawlForm.OPTIONS} | {
        "scope": keys.get("scope") or ("host" if keys["include_patterns"] else "folder"),
        "max_depth": max(keys["max_depth"], 1) if keys["max_depth"] >= 0 else "",
        "render": keys.get("render", "auto"),
        "tags": ", ".join(keys["tags"]),
        "include_patterns": "\n".join(keys["include_patterns"]),
        "exclude_patterns": "\n".join(keys["exclude_patterns"]),
    }

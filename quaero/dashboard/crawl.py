"""The short way to a crawl: paste a URL, and perhaps set a few options."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from crawler import start
from jobs import lifecycle
from jobs.definitions.parsing import Parsed
from jobs.errors import Refused
from jobs.models import JobDefinition
from jobs.utils.values import split_commas
from quaero import editing
from quaero.dashboard import editor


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
    """Its fields are the keys of a flat definition, which is what validates them."""

    start_urls = _text(
        "Start URLs", "https://docs.example.com/guide/", 2, required=True, help_text="One a line."
    )
    scope = forms.ChoiceField(
        label="Stay within",
        choices=[("", "The folder of each URL"), ("host", "The whole host")],
        required=False,
    )
    schedule = forms.ChoiceField(
        label="Recrawl",
        choices=[
            ("", "Only when asked"),
            ("0 * * * *", "Every hour"),
            ("0 3 * * *", "Every day at 03:00 UTC"),
            ("0 3 * * 1", "Every Monday at 03:00 UTC"),
        ],
        required=False,
    )
    max_pages = _number("Most pages", "10000", "0 is no limit.", min_value=0)
    max_depth = _number("Greatest depth", "No limit", "A start page has depth 1.", min_value=1)
    rate_limit = _text("Delay between requests", "1s", help_text="Such as 500ms or 2s.")
    tags = _text("Tags", help_text="Separated by commas. Copied to every document.")
    include_patterns = _text("Only URLs matching", rows=2, help_text="Regexes, one a line.")
    exclude_patterns = _text("Never URLs matching", rows=2, help_text="Regexes, one a line.")
    name = _text("Name", "From the URL")
    id = _text("Id", "From the URL")

    def options(self) -> dict[str, Any]:
        given = {key: value for key, value in self.cleaned_data.items() if value not in ("", None)}
        for key in {"include_patterns", "exclude_patterns"} & given.keys():
            given[key] = [line.strip() for line in given[key].splitlines() if line.strip()]
        if "tags" in given:
            given["tags"] = split_commas(given["tags"])
        del given["start_urls"]
        return given

    def parsed(self) -> Parsed:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise Refused(f"{self.fields[name].label}: {errors[0]}")
        return start.describe(self.cleaned_data["start_urls"].split(), self.options())


@require_http_methods(["GET", "HEAD", "POST"])
def new_crawl(request: HttpRequest) -> HttpResponse:
    if request.method != "POST" or request.POST.get("verb") == "options":
        form = CrawlForm(initial={"start_urls": request.POST.get("start_urls")})
        return render(request, "dashboard/crawl.html", {"form": form})
    form = CrawlForm(request.POST)
    if request.POST.get("verb") == "preview":
        return editor.preview_of(request, form.parsed)
    try:
        parsed = form.parsed()
        if request.POST.get("verb") == "edit":
            return editor.show_new(request, parsed.toml)
        definition = JobDefinition.objects.filter(pk=parsed.definition.id).first()
        # Pasting a known URL runs its definition as it is, and never undoes edits made to it.
        if not definition or (form.options() and definition.spec != parsed.definition.as_json()):
            definition = editing.save(request.user, parsed.toml)
        return redirect("job", lifecycle.start_or_resume(definition).pk)
    except Refused as error:
        return render(request, "dashboard/crawl.html", {"form": form, "error": error})

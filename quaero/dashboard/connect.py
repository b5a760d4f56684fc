"""Connect: tokens, and the lines to paste into an agent or a Firecrawl client."""

import json
import sys
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from crawler.documents import queries
from jobs.errors import Refused
from jobs.models import JobDefinition
from quaero import tokens
from quaero.models import Token


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Who or what will use it, such as my-laptop.")
    access = forms.ChoiceField(
        label="It may",
        choices={"read": "Read", "change": "Read, crawl and change anything"},
        help_text="Firecrawl's API needs a token that may crawl.",
    )
    definitions = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        names = {pk: pk for pk in queries.count_by("definition_id")}
        names |= JobDefinition.objects.filter(pk__in=names).values_list("pk", "name")
        choices = sorted(names.items(), key=lambda choice: choice[1].casefold())
        self.fields["definitions"].choices = choices  # type: ignore[attr-defined]

    def clean(self) -> None:
        if self.cleaned_data.get("definitions") and self.cleaned_data.get("access") == "change":
            self.add_error("access", "A token that is limited to definitions can only read.")


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def connect(request: HttpRequest) -> HttpResponse:
    """A new token is shown in the answer to the form, so that no session or cookie holds it."""
    form, token = TokenForm(request.POST if request.method == "POST" else None), ""
    if form.is_valid():
        name, access, definitions = (form.cleaned_data[key] for key in form.fields)
        try:
            token = tokens.create(name, viewer=access == "read", definitions=definitions)
            form = TokenForm(None)
        except Refused as error:
            form.add_error("name", str(error))
    context = {
        "form": form,
        "token": token,
        "tokens": Token.objects.order_by("name"),
        "stdio": json.dumps({"mcpServers": {"quaero": _command()}}),
        "url": settings.QUAERO.public_url or request.build_absolute_uri("/").rstrip("/"),
    }
    return render(request, "dashboard/connect.html", context)


@require_POST
def revoke(request: HttpRequest) -> HttpResponse:
    name = request.POST.get("name", "")
    tokens.revoke(name)
    messages.success(request, f"The token {name} is revoked.")
    return redirect("connect")


def _command() -> dict[str, Any]:
    """Spelled out, as a desktop program has neither the shell's PATH nor its variables."""
    program = Path(sys.executable).with_name("quaero")
    data_dir = {"QUAERO_DATA_DIR": str(settings.DATA_DIR)}
    return {"command": str(program), "args": ["mcp"], "env": data_dir}

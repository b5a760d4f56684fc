"""The edits across all sites, and watches on them."""

from itertools import groupby
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import slugify
from django.views.decorators.http import require_http_methods, require_safe

from crawler.documents import changes, comparing
from crawler.models import Edit
from crawler.search.filters import Filters
from jobs.errors import NotFound, Refused
from jobs.utils.text import number
from quaero import access
from quaero.dashboard.documents import filter_choices
from quaero.dashboard.pages import paginate
from quaero.models import Event
from quaero.webhooks import store

ROWS_A_PAGE = 30
LAST_PAGE = 100_000
PERIODS = {"1d": "Last day", "7d": "Last 7 days", "30d": "Last 30 days"}


class WatchForm(forms.Form):
    name = forms.CharField(help_text="Letters, digits, hyphens and underscores.")
    url = forms.CharField(
        label="Webhook URL",
        help_text="An incoming webhook of Slack or Mattermost, or a receiver of your own.",
    )
    matching = forms.CharField(
        label="Words",
        required=False,
        help_text="All must be in the lines that were added or removed. Empty, any edit counts.",
    )
    definition = forms.CharField(required=False, help_text="An id. Empty, every site counts.")
    tag = forms.CharField(required=False, help_text="Only documents with this tag.")


@require_safe
def change_list(request: HttpRequest) -> HttpResponse:
    page = min(max(number(request.GET.get("page")), 1), LAST_PAGE)
    context: dict[str, Any] = {"periods": PERIODS, "number": page}
    try:
        # One more than is shown tells whether there is a next page, without counting them all.
        offset, limit = (page - 1) * ROWS_A_PAGE, ROWS_A_PAGE + 1
        groups = changes.grouped(*_asked(request), limit=limit, offset=offset, seconds=0.02)
    except Refused as error:
        context["error"] = error
    else:
        context |= {"rows": _rows(groups[:ROWS_A_PAGE]), "has_next": len(groups) > ROWS_A_PAGE}
    context["waiting"] = comparing.waiting().count()
    return render(request, "dashboard/changes.html", context | filter_choices())


@require_safe
def pages_of_edit(request: HttpRequest, pk: int) -> HttpResponse:
    edit = Edit.objects.filter(pk=number(pk)).first()
    if edit is None:
        raise NotFound("That change is no longer kept")
    chosen = changes.Selection(*_asked(request)).edits()
    alike = chosen.filter(signature=edit.signature).select_related("change")
    page = paginate(request, alike.defer("terms", "hunks").order_by("-pk"))
    return render(request, "dashboard/change_pages.html", {"edit": edit, "page": page})


@require_http_methods(["GET", "HEAD", "POST"])
def watch(request: HttpRequest) -> HttpResponse:
    access.check_method(request.user, "POST")
    name = slugify(f"watch {request.GET.get('matching', '')}")[:60].rstrip("-")
    form = WatchForm(request.POST or None, initial=request.GET.dict() | {"name": name})
    if form.is_valid():
        name, url, matching, definition, tag = (form.cleaned_data[key] for key in form.fields)
        events, trusted = [Event.DOCUMENT_CHANGED], access.is_trusted(request.user)
        try:
            Filters(definition).check()
            webhook = store.create(name, url, events, definition, matching, tag, trusted=trusted)
        except Refused as error:
            form.add_error(None, str(error))
        else:
            messages.success(
                request,
                f"The watch {name} is saved. Test or change it in the admin, under Webhooks. "
                f"Its signing secret is not shown again: {webhook.secret}",
            )
            asked = {"matching": matching, "definition": definition, "tag": tag}
            return redirect(reverse("changes", query=asked))
    return render(request, "dashboard/watch.html", {"form": form})


def _asked(request: HttpRequest) -> tuple[Filters, str]:
    definition, tag, since = (request.GET.get(key, "") for key in ("definition", "tag", "since"))
    return Filters(definition, tag, since), request.GET.get("matching", "")


def _rows(groups: list[changes.Group]) -> list[dict[str, Any]]:
    """An edit on many pages has a row to itself. Those that one page alone has share its row."""
    rows = []
    for _, run in groupby(groups, lambda group: group.edit.change_id):
        of_page = list(run)[::-1]
        if own := [group for group in of_page if group.pages == 1]:
            hunks = [hunk for group in own for hunk in group.hunks]
            rows.append({"edit": own[0].edit, "pages": 1, "hunks": hunks})
        for group in of_page:
            if group.pages > 1:
                rows.append({"edit": group.edit, "pages": group.pages, "hunks": group.hunks[:1]})
    return rows

"""What the screens share."""

from typing import Any

from django.conf import settings
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme

PAGE_SIZE = 50


def paginate(request: HttpRequest, rows: Any, size: int = PAGE_SIZE) -> Page[Any]:
    """The page that `?page=` names. Pass it to `dashboard/_paging.html` as `page`."""
    return Paginator(rows, size).get_page(request.GET.get("page"))


def go_back(request: HttpRequest, default: str = "/") -> HttpResponse:
    """To the page that the request came from, with its filters."""
    referer = request.headers.get("Referer", "")
    ours = url_has_allowed_host_and_scheme(referer, own_hosts(request))
    return redirect(referer if ours else default)


def own_hosts(request: HttpRequest) -> set[str]:
    return {request.get_host(), settings.QUAERO.public_host} - {""}

"""What the screens share."""

import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django.conf import settings
from django.core.cache import cache
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme

from jobs.errors import Refused
from jobs.utils.text import number

T = TypeVar("T")
PAGE_SIZE = 50
SLOW = 0.1  # Seconds.


def paginate(
    request: HttpRequest, rows: Any, size: int = PAGE_SIZE, count: int | None = None
) -> Page[Any]:
    """The page that `?page=` names. Pass it to `dashboard/_paging.html` as `page`."""
    paginator = Paginator(rows, size)
    if count is not None:  # The caller has counted them already.
        paginator.count = count
    return paginator.get_page(request.GET.get("page"))


def go_back(request: HttpRequest, default: str = "/") -> HttpResponse:
    """To the page that the request came from, with its filters."""
    referer = request.headers.get("Referer", "")
    hosts = {request.get_host(), settings.QUAERO.public_host}
    ours = referer.startswith("http") and url_has_allowed_host_and_scheme(referer, hosts)
    return redirect(referer if ours else default)


def ticked(request: HttpRequest) -> list[int]:
    """The ids of the rows whose boxes were ticked."""
    if ids := request.POST.getlist("id"):
        return list(map(number, ids))
    raise Refused("Tick at least one row first")


def download(content: Iterable[bytes | str], name: str, kind: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": str(content_disposition_header(True, name))}
    return StreamingHttpResponse(content, content_type=kind, headers=headers)


def kept_if_slow(key: str, compute: Callable[[], T]) -> T:
    """For sums over whole tables: always fresh on a small install, a minute old on a huge one."""
    value: T | None = cache.get(key)
    if value is None:
        started = time.monotonic()
        value = compute()
        if time.monotonic() - started > SLOW:
            cache.set(key, value, 60)
    return value

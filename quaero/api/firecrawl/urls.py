"""The routes below /v2."""

import json
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Query
from ninja.errors import AuthenticationError, HttpError

from crawler.pages.scrape import visitor_for
from jobs import lifecycle
from quaero.api import errors, inputs
from quaero.api.access import TokenOrSession
from quaero.api.firecrawl import crawls, handover, options

api = NinjaAPI(
    urls_namespace="firecrawl",
    auth=TokenOrSession(),
    parser=inputs.StrictParser(),
    openapi_url=None,
)


def refuse(request: HttpRequest, error: Exception) -> HttpResponse:
    """As the rest of the API does, with the `success` that the SDKs look at."""
    reply = errors.answer(request, error)
    reply.content = json.dumps({"success": False} | json.loads(reply.content))
    return reply


errors.install(api, refuse)


@api.post("/scrape")
def scrape(request: HttpRequest, asked: options.Scrape) -> HttpResponse:
    visitor_for([asked.url], asked.crawl_keys(), trusted=False)  # Refuses a bad URL or selector.
    return handover.ask_worker("scrape", asked)


@api.post("/map")
def map_site(request: HttpRequest, asked: options.Map) -> HttpResponse:
    crawls.sort_urls([asked.url], strict=True)
    return handover.ask_worker("map", asked)


@api.post("/crawl")
def start_crawl(request: HttpRequest, asked: options.Crawl) -> dict[str, Any]:
    urls, _ = crawls.sort_urls([asked.url], strict=True)
    return _start(request, urls, asked.crawl_keys(), asked.scrape_options.formats)


@api.post("/batch/scrape")
def start_batch(request: HttpRequest, asked: options.Batch) -> dict[str, Any]:
    urls, invalid = crawls.sort_urls(asked.urls, strict=not asked.ignore_invalid_urls)
    return _start(request, urls, asked.crawl_keys(), asked.formats) | {"invalidURLs": invalid}


def _start(
    request: HttpRequest, urls: list[str], keys: dict[str, Any], formats: list[str]
) -> dict[str, Any]:
    uuid = crawls.start(urls, keys, formats, request.headers.get("X-Idempotency-Key", ""))
    return {
        "success": True,
        "id": uuid,
        "url": request.build_absolute_uri(f"{request.path}/{uuid}"),
    }


@api.get("/crawl/active")
def list_active(request: HttpRequest) -> dict[str, Any]:
    return {"success": True, "crawls": list(crawls.active())}


def show_status(
    request: HttpRequest, crawl_id: str, paging: Query[options.Paging]
) -> dict[str, Any]:
    url = request.build_absolute_uri(request.path)
    return {"success": True} | crawls.status(crawls.find(crawl_id), paging.skip, url)


def list_errors(request: HttpRequest, crawl_id: str) -> dict[str, Any]:
    return {"success": True} | crawls.errors(crawls.find(crawl_id))


def cancel(request: HttpRequest, crawl_id: str) -> dict[str, Any]:
    return {"success": True, "status": lifecycle.cancel(crawls.find(crawl_id)).status}


for prefix in ("/crawl", "/batch/scrape"):
    api.get(prefix + "/{crawl_id}")(show_status)
    api.delete(prefix + "/{crawl_id}")(cancel)
    api.get(prefix + "/{crawl_id}/errors")(list_errors)


@csrf_exempt
@login_not_required
def no_such_route(request: HttpRequest) -> HttpResponse:
    if not TokenOrSession().token(request):
        return refuse(request, AuthenticationError())
    offered = "Of Firecrawl's v2 API, Quaero has scrape, map, crawl and batch scrape"
    return refuse(request, HttpError(404, offered))


urlpatterns = [
    path("v2/", include((errors.routes_of(api), "firecrawl"))),
    re_path("^v2/", no_such_route),
]

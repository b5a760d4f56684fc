from functools import cache
from importlib.metadata import version
from typing import Any

from django.http import HttpRequest
from django.urls import include, path, re_path
from django.views.generic import TemplateView
from ninja import NinjaAPI

from quaero.api import errors, inputs, monitoring
from quaero.api.access import TokenOrSession

# Each module's `router` spells out its paths below /api, without a trailing slash.
SUBJECTS = [
    "jobs",
    "logs",
    "queue",
    "definitions",
    "documents",
    "places",
    "search",
    "sources",
    "source_jobs",
    "webhooks",
    "changes",
    "cookies",
]

api = NinjaAPI(
    title="Quaero",
    version=version("quaero"),
    urls_namespace="api",
    auth=TokenOrSession(),
    parser=inputs.StrictParser(),
    openapi_url=None,
)
errors.install(api, errors.answer)
api.add_decorator(inputs.only_known_parameters)


@api.get("/openapi.json", include_in_schema=False)
def openapi(request: HttpRequest) -> Any:
    return schema()


@cache
def schema() -> dict[str, Any]:
    return api.get_openapi_schema(path_prefix="/api/")


for subject in SUBJECTS:
    api.add_router("", f"quaero.api.{subject}.router")

urlpatterns = [
    path("api/docs", TemplateView.as_view(template_name="api/docs.html"), name="api-docs"),
    path("api/", include((errors.routes_of(api), "api"))),
    re_path("^api/", errors.no_such_route),
    path("healthz", monitoring.healthz, name="healthz"),
    path("metrics", monitoring.metrics, name="metrics"),
]

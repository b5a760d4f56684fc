from functools import cache
from importlib.metadata import version
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest
from django.urls import URLPattern, include, path, re_path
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
errors.install(api)
api.add_decorator(inputs.only_known_parameters)


@api.get("/openapi.json", include_in_schema=False)
def openapi(request: HttpRequest) -> Any:
    return schema()


@cache
def schema() -> dict[str, Any]:
    return api.get_openapi_schema(path_prefix="/api/")


for subject in SUBJECTS:
    api.add_router("", f"quaero.api.{subject}.router")

routes = [r for r in api.urls[0] if isinstance(r, URLPattern) and r.name != "api-root"]
for route in routes:
    # The API asks for credentials itself, and answers 401 where a page would redirect.
    route.callback = login_not_required(errors.wrong_method_in_json(route.callback))

urlpatterns = [
    path("api/docs", TemplateView.as_view(template_name="api/docs.html"), name="api-docs"),
    path("api/", include((routes, "api"))),
    re_path("^api/", errors.no_such_route),
    path("healthz", monitoring.healthz, name="healthz"),
    path("metrics", monitoring.metrics, name="metrics"),
]
